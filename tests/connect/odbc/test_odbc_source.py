"""ODBC as a source, through the SQLite and PostgreSQL drivers."""

import base64
import sqlite3

import pytest

from connect.probe import DriverError, Probe, postgres_over_odbc


def test_postgres_values_are_exact(postgres):
    postgres.execute(f"""
        CREATE SCHEMA other; CREATE TABLE other.t (n int);
        CREATE TABLE t (d numeric, r real, f float8, z timestamptz, e date, c time, b bool, u uuid,
                        j jsonb, s text, big bytea);
        CREATE TABLE heir () INHERITS (t); INSERT INTO heir (d) VALUES (1);
        INSERT INTO t VALUES ({'9' * 40}.{'1' * 20}, 0.1, 0.30000000000000004,
            '2023-11-05 01:30:00.000001-05', 'infinity', '13:05:00.25', true,
            '00112233-4455-6677-8899-aabbccddeeff', '[1]', repeat(E'😀\\n', 9000),
            decode(repeat('000000', 9000), 'hex'))""")
    with Probe(postgres_over_odbc(postgres), env={"TZ": "Asia/Tokyo"}) as source:
        assert sorted(source.tables) == ["heir", "other.t", "t"]
        assert source.rows("t") == [[
            f"decimal:{'9' * 40}.{'1' * 20}", "float:0.1", "float:0.30000000000000004",
            "timestamptz:2023-11-05T06:30:00.000001Z", "text:infinity", "time:13:05:00.25",
            "boolean:true", "uuid:00112233-4455-6677-8899-aabbccddeeff", "json:[1]",
            "text:" + "😀\n" * 9000, "binary:" + "AAAA" * 9000]]


def test_values_on_both_sides_of_a_slots_size(postgres):
    postgres.execute("""CREATE TABLE t AS SELECT n, repeat('é', n % 600) AS s,
        decode(repeat('ff', nullif(n % 601, 0)), 'hex') AS b FROM generate_series(1, 4100) n""")
    with Probe(postgres_over_odbc(postgres)) as source:
        assert source.rows("t") == [
            [f"integer:{n}", "text:" + "é" * (n % 600),
             "binary:" + base64.b64encode(b"\xff" * (n % 601)).decode() if n % 601 else None]
            for n in range(1, 4101)]


def test_a_failure_among_later_rows_is_an_error(transvase, postgres):
    postgres.execute("CREATE VIEW v AS SELECT 1 / (5000 - n) AS n FROM generate_series(1, 6000) n")
    file = transvase.sqlite("""CREATE VIEW v AS
        WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 6000)
        SELECT json(iif(n = 5000, 'broken', n)) AS n FROM r""")
    for place in (postgres_over_odbc(postgres), f"odbc:Driver=SQLite3;Database={file}"):
        with Probe(place) as source, pytest.raises(DriverError, match="by zero|malformed"):
            source.rows("v")


def test_sqlite_misfits_and_digits(transvase, tmp_path):
    transvase.sqlite("CREATE TABLE t (n INTEGER, f REAL, s VARCHAR(2));"
                     "INSERT INTO t VALUES ('n/a', 0.1 + 0.2, 'longer'), (2.5, NULL, NULL)")
    with Probe(f"odbc:Driver=SQLite3;Database={tmp_path}/shop.db") as source:
        assert source.rows("t") == [["text:n/a", "float:0.30000000000000004", "text:longer"],
                                    ["float:2.5", None, None]]


def test_sqlite_gives_any_value_in_any_column_as_the_native_driver_does(transvase):
    types = ["", "INTEGER", "REAL", "TEXT", "BLOB", "DECIMAL(9,2)", "BOOLEAN", "DATE", "DATETIME",
             "JSON", "UUID"]
    values = ["NULL", "1", "-9223372036854775808", "0.1 + 0.2", "5e-324", "9e999", "''", "'é😀'",
              "'X''41'''", "x''", "x'00ff41'", "zeroblob(16)", "'a' || char(0) || 'b'",
              "CAST(x'ff41' AS TEXT)", "'2024-01-31'", "'2024-01-31T10:00:00+02:00'", "'[1]'",
              "printf('%.5000c', 'x') || char(0)"]
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(types))
    file = transvase.sqlite(f"CREATE TABLE t ({columns});" + "".join(
        f"INSERT INTO t VALUES ({', '.join([value] * len(types))});" for value in values))
    with Probe(f"odbc:Driver=SQLite3;Database={file}") as source, Probe(str(file)) as native:
        rows = source.rows("t")
        assert rows == native.rows("t")
    assert [rows[10][3], rows[12][3], rows[8][4]] == ["binary:AP9B", "text:a\0b", "text:X'41'"]


def test_utf16_text_with_a_nul_is_refused(tmp_path):
    database = sqlite3.connect(tmp_path / "wide.db")
    database.executescript("""PRAGMA encoding = 'UTF-16'; CREATE TABLE t AS SELECT 'é' AS s;
                              CREATE TABLE cut AS SELECT 'a' || char(0) || 'b' AS s""")
    database.close()
    with Probe(f"odbc:Driver=SQLite3;Database={tmp_path}/wide.db") as source:
        assert source.rows("t") == [["text:é"]]
        with pytest.raises(DriverError, match="holds a NUL"):
            source.rows("cut")


def test_postgres_types_that_odbc_has_no_code_for(postgres):
    postgres.execute("""
        CREATE DOMAIN moment AS timestamptz; CREATE DOMAIN later AS moment;
        CREATE TYPE _mood AS ENUM ('ok');
        CREATE TABLE t (m money, i interval, b bit(1), a int[], z later, e _mood);
        INSERT INTO t VALUES (-1234.56, '1 year -3 days 4.5 seconds', '1', '{1,NULL}',
                              '2024-01-01 10:00+02', 'ok')""")
    with Probe(postgres_over_odbc(postgres)) as source:
        assert source.rows("t") == [[
            "decimal:-1234.56", "interval:P1Y-3DT4.5S", "text:1", "json:[1,null]",
            "timestamptz:2024-01-01T08:00:00Z", "text:ok"]]


def test_postgres_keys_and_links_are_those_of_the_native_driver(postgres):
    postgres.execute("""
        CREATE SCHEMA other;
        CREATE TABLE other.p (a int, b int, c int, d int, e text, PRIMARY KEY (b, a) INCLUDE (d),
                              UNIQUE (c) INCLUDE (e));
        CREATE UNIQUE INDEX ON other.p (d) WHERE d > 0;
        CREATE UNIQUE INDEX ON other.p (d, lower(e));
        CREATE TABLE p (w int, x int, y int, z int REFERENCES other.p (c),
                        FOREIGN KEY (x, w) REFERENCES other.p,
                        FOREIGN KEY (y, z) REFERENCES other.p)""")
    with Probe(postgres_over_odbc(postgres)) as source, Probe(postgres.url) as native:
        assert len(source.tables["p"]["links"]) == 3
        for name in ("p", "other.p"):
            for part in ("key", "unique", "links"):
                assert source.tables[name][part] == native.tables[name][part]


def test_a_data_source_name_gives_what_the_native_driver_gives(transvase, tmp_path, chinook_sqlite):
    transvase.write("odbc.ini", f"[erp]\nDriver = SQLite3\nDatabase = {chinook_sqlite}\n")
    # libodbcinst caches the file for good. Unloaded with the driver, that would look like our leak.
    env = {"ODBCINI": str(tmp_path / "odbc.ini"), "LD_PRELOAD": "libodbcinst.so.2",
           "ASAN_OPTIONS": "verify_asan_link_order=0"}
    collections = transvase.json("migrate", "odbc:DSN=erp", "odbc/", env=env)["collections"]
    assert collections == transvase.json("migrate", chinook_sqlite, "native/")["collections"]
    for name in collections:
        assert sorted((tmp_path / f"odbc/{name}.jsonl").read_bytes().splitlines()) == sorted(
            (tmp_path / f"native/{name}.jsonl").read_bytes().splitlines())
    assert transvase.json("verify", "odbc:DSN=erp", "odbc/", env=env)["equal"]


def test_wrong_places(transvase, tmp_path):
    message = transvase.error("inspect", "odbc:DSN=nowhere;PWD=s3cret")
    assert "odbcinst" in message and "s3cret" not in message
    transvase.error("inspect", f"odbc:Driver=SQLite3;Database={tmp_path}/missing.db", status=3)
    assert not (tmp_path / "missing.db").exists()
