"""ODBC as a source, through the SQLite and PostgreSQL drivers."""

import base64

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
                                    ["text:2.5", None, None]]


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
