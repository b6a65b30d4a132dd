"""Values and links that other tools have lost, from SQLite and PostgreSQL to documents."""

import datetime
import signal
import time
from decimal import Decimal

import pytest
from bson import Decimal128, Int64


def migrate(transvase, source, format="jsonl", **options):
    return transvase.json("migrate", source, format, "--format", format, "--verify", **options)


def test_decimals_keep_every_digit_however_late_they_come(transvase, postgres):
    postgres.execute("""
        CREATE TABLE t (id int PRIMARY KEY, v numeric(24, 6));
        INSERT INTO t SELECT g, g FROM generate_series(1, 2000) g;
        INSERT INTO t VALUES (2001, 123456789012345678.123456), (2002, -0.000001)""")
    expected = [value for value, in postgres.execute("SELECT v FROM t ORDER BY id")]
    migrate(transvase, postgres.url, "bson")
    assert [row["v"] for row in transvase.documents("bson/t.bson")] == [
        Decimal128(value) for value in expected]
    migrate(transvase, postgres.url)
    assert [row["v"] for row in transvase.documents("jsonl/t.jsonl", exact=True)] == expected
    written = transvase.folder / "jsonl/t.jsonl"
    written.write_text(written.read_text().replace("678.123456", "678.123457"))
    assert not transvase.json("verify", postgres.url, "jsonl", status=1)["equal"]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_early_late_and_fine_moments_come_back_unchanged(transvase, postgres, zone):
    postgres.execute("""
        CREATE TABLE t (id int PRIMARY KEY, d date, at timestamptz);
        INSERT INTO t VALUES (1, '0007-05-06', '2024-01-01 10:00:00.000100+00'),
                             (2, '1969-12-31', '1969-12-31 23:59:59.999900+00'),
                             (3, '9999-12-31', NULL), (4, '0044-03-15 BC', 'infinity')""")
    for format in ("jsonl", "bson"):
        migrate(transvase, postgres.url, format, env={"TZ": zone, "PGTZ": zone})
    assert [(row["d"], row["at"]) for row in transvase.documents("jsonl/t.jsonl")] == [
        ("0007-05-06", "2024-01-01T10:00:00.000100Z"),
        ("1969-12-31", "1969-12-31T23:59:59.999900Z"),
        ("9999-12-31", None), ("0044-03-15 BC", "infinity")]
    moment = datetime.datetime
    assert [(row["d"], row["at"], row.get("at_us"))
            for row in transvase.documents("bson/t.bson")] == [
        (moment(7, 5, 6), moment(2024, 1, 1, 10), 100),
        (moment(1969, 12, 31), moment(1969, 12, 31, 23, 59, 59, 999000), 900),
        (moment(9999, 12, 31), None, None), ("0044-03-15 BC", "infinity", None)]


def test_sqlite_misfits_are_kept_and_reported(transvase):
    transvase.sqlite("""
        CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, n INTEGER, price NUMERIC);
        INSERT INTO t VALUES (1, '2021-01-02 03:04:05', 1, 2), (2, 1609556645000, 'n/a', 0.1),
                             (3, NULL, 2.5, '')""")
    notes = " ".join(migrate(transvase, "shop.db", "bson")["notes"])
    assert "t.at" in notes and "t.n" in notes and "t.price" in notes
    assert [(row["at"], row["n"], row["price"]) for row in transvase.documents("bson/t.bson")] == [
        (datetime.datetime(2021, 1, 2, 3, 4, 5), Int64(1), Decimal128("2")),
        (1609556645000, "n/a", Decimal128(Decimal("0.1"))), (None, 2.5, "")]


def nested_ids(transvase, source):
    transvase.project(sources={"shop": source}, migrate={"to": "out/"},
                      schemas={"s": [{"table": "p", "embed": [{"table": "c"}]}]})
    transvase("migrate", "--verify")
    return [[child["id"] for child in row["c"]] for row in transvase.documents("out/p.jsonl")]


@pytest.mark.parametrize("parent, child, key, matching, other", [
    ("TEXT COLLATE NOCASE", "TEXT", "'abc'", "'ABC'", "'abc '"),
    ("TEXT COLLATE RTRIM", "TEXT", "'abc'", "'abc '", "'ABC'"),
    ("INTEGER", "TEXT", "1", "'01'", "'1x'"), ("INTEGER", "", "1", "'1'", "1.5"),
    ("TEXT", "INTEGER", "'1'", "1", "2"), ("BLOB", "TEXT", "'abcd'", "'abcd'", "'abc'"),
    ("STRING", "INTEGER", "1", "1", "2")])
def test_sqlite_children_sit_where_its_foreign_keys_put_them(transvase, parent, child, key,
                                                             matching, other):
    transvase.sqlite(f"""
        CREATE TABLE p (k {parent} PRIMARY KEY); INSERT INTO p VALUES ({key});
        CREATE TABLE c (id INTEGER PRIMARY KEY, k {child} REFERENCES p);
        INSERT INTO c VALUES (1, {matching}), (2, {other})""")
    assert [row[1] for row in transvase.query("PRAGMA foreign_key_check")] == [2]
    assert nested_ids(transvase, "shop.db") == [[1]]
    assert [row["id"] for row in transvase.documents("out/c_unattached.jsonl")] == [2]


@pytest.mark.parametrize("parent, child, value", [
    ("char(5)", "varchar", "abc"), ("varchar", "char(5)", "abc"), ("citext", "citext", "ABC"),
    ("text COLLATE loose", "text", "ÄBC")])
def test_postgres_children_sit_where_its_foreign_keys_put_them(transvase, postgres, parent, child,
                                                               value):
    postgres.execute(f"""
        CREATE EXTENSION citext;
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
        CREATE TABLE p (k {parent} PRIMARY KEY); INSERT INTO p VALUES ('abc'), ('x');
        CREATE TABLE c (id int PRIMARY KEY, k {child} REFERENCES p);
        INSERT INTO c VALUES (1, '{value}')""")
    assert nested_ids(transvase, postgres.url) == [[1], []]


@pytest.mark.parametrize("key", ["(NULL), (NULL)", "('2021-01-01'), ('2021-01-01 00:00')"])
def test_a_sqlite_key_that_repeats_once_encoded_loses_no_row(transvase, key):
    transvase.sqlite(f"CREATE TABLE t (k DATETIME PRIMARY KEY); INSERT INTO t VALUES {key}")
    migrate(transvase, "shop.db")
    assert len({row["_id"] for row in transvase.documents("jsonl/t.jsonl")} - {None}) == 2


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_an_interrupt_stops_the_servers_work_too(transvase, postgres):
    postgres.execute("CREATE VIEW slow AS SELECT pg_sleep(600)::text a")
    transvase.project(sources={"shop": postgres.url}, schemas={"s": [{"table": "slow"}]})
    sleepers = ("SELECT 1 FROM pg_stat_activity"
                " WHERE datname = current_database() AND wait_event = 'PgSleep'")
    with transvase.start("migrate", "--to", "out/") as run:
        try:
            wait_until(lambda: postgres.execute(sleepers))
            run.send_signal(signal.SIGINT)
            assert run.wait(30) == 3
        finally:
            run.kill()
    wait_until(lambda: not postgres.execute(sleepers))
