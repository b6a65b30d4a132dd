"""What is particular to reading SQLite."""

import contextlib
import os
import sqlite3
import tempfile
from pathlib import Path

import pytest

from connect.probe import DriverError, Probe


def series(count):
    return f"WITH RECURSIVE g(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM g WHERE i < {count})"


VALUES = [
    ("INTEGER", "bigint", {"1": "integer:1", "'n/a'": "text:n/a", "2.5": "float:2.5",
                           "''": "text:", "x'00'": "binary:AA=="}),
    ("TINYINT", "bigint", {"5000000000": "integer:5000000000"}),
    ("UNSIGNED BIG INT", "bigint", {"1": "integer:1"}),
    ("BIGINT UNSIGNED", "bigint", {"1": "integer:1"}),
    ("NUMERIC(12,2)", "decimal(12,2)", {"2.0": "decimal:2",
                                        "0.1 + 0.2": "decimal:0.30000000000000004",
                                        "1e-7": "decimal:0.0000001", "9e999": "float:Infinity",
                                        "'free'": "text:free"}),
    ("DOUBLE", "float", {"2": "float:2.0", "-9e999": "float:-Infinity"}),
    ("BOOLEAN", "boolean", {"1": "boolean:true", "0": "boolean:false", "7": "integer:7",
                            "-1": "integer:-1", "'yes'": "text:yes"}),
    ("DATE", "date", {"'0007-05-06'": "date:0007-05-06", "'2021-02-30'": "text:2021-02-30",
                      "'2021-01-02 00:00:00'": "date:2021-01-02", "2459216.5": "float:2459216.5",
                      "'2021-01-02 10:00'": "text:2021-01-02 10:00"}),
    ("DATETIME", "timestamp", {
        "'2021-01-02 03:04:05'": "timestamp:2021-01-02T03:04:05",
        "1609556645000": "integer:1609556645000",
        "'2021-01-02 03:04:05+02:00'": "text:2021-01-02 03:04:05+02:00",
        "'2021-01-02 03:04:05.123456789'": "text:2021-01-02 03:04:05.123456789"}),
    ("DATETIME", "timestamptz", {"'2021-01-02T03:04:05+02:00'": "timestamptz:2021-01-02T01:04:05Z",
                                 "'2021-01-02 03:04:05'": "text:2021-01-02 03:04:05"}),
    ("TIME", "time", {"'13:05:00'": "time:13:05:00", "'noon'": "text:noon"}),
    ("VARCHAR(3)", "text", {"7": "text:7", "'a' || char(0) || 'b'": "text:a\0b",
                            "CAST(x'e9' AS TEXT)": "binary:6Q==", "x'41'": "binary:QQ=="}),
    ("BLOB SUB_TYPE TEXT", "text", {"'a'": "text:a"}),
    ("JSON", "json", {"'{\"a\": [1]}'": 'json:{"a": [1]}', "'12'": "json:12", "'{a'": "text:{a",
                      "''": "text:", "'[]' || char(0)": "text:[]\0"}),
    ("UUID", "uuid", {"'00112233-4455-6677-8899-aabbccddeeff'":
                      "uuid:00112233-4455-6677-8899-aabbccddeeff", "'none'": "text:none",
                      "zeroblob(16)": "uuid:00000000-0000-0000-0000-000000000000"}),
    ("", "any", {"1": "integer:1", "1.0": "float:1.0", "'1'": "text:1", "x''": "binary:"}),
    ("GEOMETRY", "any", {"x'01'": "binary:AQ=="}),
]


def test_values_take_their_type_or_stay_as_stored(transvase):
    path = transvase.sqlite("".join(
        f"CREATE TABLE t{i} (v {declared}); CREATE VIEW v{i} AS SELECT v FROM t{i};"
        f"INSERT INTO t{i} VALUES {', '.join(f'({sql})' for sql in values)};"
        for i, (declared, _, values) in enumerate(VALUES)))
    with Probe(path) as source:
        for i, (_, kind, values) in enumerate(VALUES):
            assert source.types(f"t{i}") == {"v": kind}
            assert source.column(f"t{i}", "v") == list(values.values())
            assert source.column(f"v{i}", "v") == list(values.values())
            assert source.query(f"SELECT v FROM t{i}") == source.rows(f"t{i}")


@pytest.mark.parametrize("encoding", ["UTF-16le", "UTF-16be"])
def test_utf16(transvase, encoding):
    path = transvase.sqlite(f"PRAGMA encoding = '{encoding}'; CREATE TABLE é (ü TEXT, d DATE);"
                            "INSERT INTO é VALUES ('😀ß', '2020-01-01'), ('', NULL)")
    with Probe(path) as source:
        assert source.rows("é", "ü", "d") == [["text:😀ß", "date:2020-01-01"], ["text:", None]]


@pytest.mark.parametrize("rowid", [
    "i - 20000", "i * 1000003", "9223372036854775807 - 40000 + i",
    "iif(i = 1, -9223372036854775808, iif(i = 40000, 9223372036854775807, i))"])
def test_parts_are_even_whatever_the_rowids(transvase, rowid):
    path = transvase.sqlite(f"CREATE TABLE t (rowid TEXT, n INT); CREATE INDEX down ON t (n DESC);"
                            f"{series(40000)} INSERT INTO t (_rowid_, n) SELECT {rowid}, i FROM g")
    with Probe(path) as source:
        parts = source.parts("t", "n")
        assert source.tables["t"]["rows"] == 40000
    assert [len(part) for part in parts] == [16384, 16384, 7232]
    assert sum(parts, []) == [[f"integer:{n + 1}"] for n in range(40000)]


@pytest.mark.parametrize("column, key, splits", [
    ("k", "k, n", True), ("k TEXT COLLATE NOCASE", "k, n DESC", True), ("k", "k DESC, n", False),
    ("k", "k COLLATE NOCASE, n", False)])
def test_tables_without_rowids_come_in_key_order(transvase, column, key, splits):
    path = transvase.sqlite(f"""
        CREATE TABLE t ({column}, n INT UNIQUE, PRIMARY KEY ({key})) WITHOUT ROWID;
        {series(36000)} INSERT INTO t SELECT CASE i % 4 WHEN 0 THEN i % 7 WHEN 1 THEN 'a' || i % 9
            WHEN 2 THEN 'A' || i % 9 ELSE CAST(i AS BLOB) END, i FROM g""")
    with Probe(path) as source:
        parts = source.parts("t", "n")
    assert (len(parts) > 1) == splits
    assert sum(parts, []) == [
        [f"integer:{n}"] for n, in transvase.query(f"SELECT n FROM t ORDER BY {key}")]


def test_unusual_tables(transvase):
    wide = [f"c{i}" for i in range(300)]
    path = transvase.sqlite(f"""
        CREATE TABLE clustered (k TEXT PRIMARY KEY, v INT UNIQUE, pad TEXT) WITHOUT ROWID;
        INSERT INTO clustered VALUES ('b', 1, ''), ('a', 2, '');
        CREATE TABLE hidden (rowid, _rowid_, oid);
        INSERT INTO hidden VALUES (3, 2, 1);
        CREATE TABLE made (a INT, b INT AS (a * 2), c TEXT AS (a || '!') STORED);
        INSERT INTO made VALUES (2);
        CREATE TABLE grown (id INTEGER PRIMARY KEY AUTOINCREMENT);
        INSERT INTO grown VALUES (1);
        ALTER TABLE grown ADD COLUMN w TEXT DEFAULT 'n';
        CREATE TABLE wide ({', '.join(wide)});
        INSERT INTO wide (c299) VALUES (1);
        CREATE VIRTUAL TABLE words USING fts5 (body);
        INSERT INTO words VALUES ('some words');
        CREATE VIEW broken AS SELECT * FROM gone""")
    with Probe(path) as source:
        assert source.column("clustered", "v") == ["integer:2", "integer:1"]
        assert source.rows("hidden") == [["integer:3", "integer:2", "integer:1"]]
        assert source.rows("made") == [["integer:2", "integer:4", "text:2!"]]
        assert source.rows("grown") == [["integer:1", "text:n"]]
        assert source.rows("wide") == [[None] * 299 + ["integer:1"]]
        assert source.rows("words") == [["text:some words"]]
        assert {name for name, table in source.tables.items() if not table["system"]} == {
            "clustered", "hidden", "made", "grown", "wide", "words"}
        assert source.tables["words_content"]["system"]
        assert source.notes == [
            'view "broken" cannot be read and is left out: no such table: main.gone']


def test_which_keys_are_enforced(transvase):
    enforced = {"(k INTEGER PRIMARY KEY)": True, "(k INT PRIMARY KEY)": False,
                "(k INTEGER PRIMARY KEY DESC)": False, "(k TEXT PRIMARY KEY)": False,
                "(k TEXT NOT NULL PRIMARY KEY)": True, "(k TEXT PRIMARY KEY) WITHOUT ROWID": True,
                "(k DATETIME NOT NULL PRIMARY KEY)": False, "(k)": False,
                "(a INT NOT NULL, b INT, PRIMARY KEY (a, b))": False}
    path = transvase.sqlite("".join(f'CREATE TABLE "{body}" {body};' for body in enforced))
    with Probe(path) as source:
        assert {name: table["key_enforced"] for name, table in source.tables.items()} == enforced


def test_only_whole_unique_indexes_are_keys(transvase):
    path = transvase.sqlite("""
        CREATE TABLE t (a, b, c, d COLLATE NOCASE);
        CREATE UNIQUE INDEX whole ON t (b, a);
        CREATE UNIQUE INDEX partial ON t (c) WHERE a > 0;
        CREATE UNIQUE INDEX computed ON t (a, lower(c));
        CREATE UNIQUE INDEX finer ON t (d COLLATE BINARY);
        CREATE INDEX plain ON t (a)""")
    with Probe(path) as source:
        assert source.tables["t"]["unique"] == [["b", "a"]]


def test_implicit_and_broken_foreign_keys(transvase):
    path = transvase.sqlite("""
        CREATE TABLE Parent (a INT, b INT, c INT, PRIMARY KEY (b, a));
        CREATE TABLE child (x, y, z REFERENCES gone, u REFERENCES parent (nope),
                            v REFERENCES parent, w REFERENCES parent (c),
                            FOREIGN KEY (X, y) REFERENCES PARENT)""")
    with Probe(path) as source:
        assert source.tables["child"]["links"] == [[["x", "y"], "Parent", ["b", "a"]]]
        assert len(source.notes) == 4
        assert 'child(z) is not used as a link: "gone" does not exist' in source.notes[0]


@pytest.mark.parametrize("declared", ["TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM", "TEXT",
                                      "INT COLLATE nocase", "COLLATE NOCASE", "REAL"])
def test_keys_join_as_foreign_keys_do(transvase, declared):
    path = transvase.sqlite(f"""
        CREATE TABLE p (k {declared} PRIMARY KEY);
        INSERT INTO p VALUES ('abc'), ('é'), (1), (2.5), (x'6162');
        CREATE TABLE c (k REFERENCES p);
        INSERT INTO c VALUES ('ABC'), ('abc  '), (' abc'), ('abc'), ('É'), (1), ('1'), ('01'),
                             (' 1'), (1.0), (2.5), ('2.50'), (x'6162'), (x'4142'), ('ab')""")
    orphans = {row[1] for row in transvase.query("PRAGMA foreign_key_check")}
    with Probe(path) as source:
        matches = source.matches("c", "k", "p", "k")
    assert {i + 1 for i, match in enumerate(matches) if match is None} == orphans


def test_an_applications_own_collation_and_function(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as application:
        application.create_collation("LOCALIZED", lambda a, b: (a > b) - (a < b))
        application.create_function("own", 1, str, deterministic=True)
        application.executescript(f"""
            CREATE TABLE t (k TEXT COLLATE LOCALIZED PRIMARY KEY, pad TEXT);
            {series(2)} INSERT INTO t SELECT i, '' FROM g;
            CREATE TABLE computed (a, b AS (own(a)));
            INSERT INTO computed VALUES (1)""")
    with Probe(tmp_path / "shop.db") as source:
        assert source.tables["t"]["rows"] == 2
        assert source.column("t", "k") == ["text:1", "text:2"]
        assert source.column("computed", "a") == ["integer:1"]
        with pytest.raises(DriverError, match='table "computed".*own'):
            source.rows("computed")


def test_workers_share_a_connection_where_they_cannot_open_their_own(transvase):
    path = transvase.sqlite(f"PRAGMA journal_mode = WAL; CREATE TABLE t (n);"
                            f"{series(50000)} INSERT INTO t SELECT i FROM g")
    with Probe(path, threads=32, launcher=["prlimit", "--nofile=24"]) as source:
        assert source.column("t", "n") == [f"integer:{n + 1}" for n in range(50000)]


@pytest.mark.parametrize("content, cause", [
    (None, "no such file"), (b"id,name\n" * 100, "not a SQLite database"), ("pipe", "not a file")])
def test_what_is_no_database(tmp_path, content, cause):
    path = tmp_path / "shop.db"
    if content == "pipe":
        os.mkfifo(path)
    elif content:
        path.write_bytes(content)
    with pytest.raises(DriverError, match=f"shop.db: .*{cause}") as failure:
        Probe(path)
    assert failure.value.code == "input"
    assert list(tmp_path.iterdir()) == ([path] if content else [])


def test_a_damaged_table_is_an_error(transvase):
    path = transvase.sqlite(f"CREATE TABLE t (v); {series(5000)} INSERT INTO t SELECT i FROM g")
    with open(path, "r+b") as file:
        file.seek(4096 * 5)
        file.write(b"\xff" * 4096)
    with Probe(path) as source, pytest.raises(DriverError, match='table "t".*malformed'):
        source.rows("t")


def test_a_path_is_never_a_uri(transvase):
    path = transvase.sqlite("CREATE TABLE t (a)", name="a%20b?mode=rwc#é.db")
    with Probe(path) as source:
        assert list(source.tables) == ["t"]


def test_a_rollback_journal_keeps_writers_out_until_the_end(transvase):
    path = transvase.sqlite(f"CREATE TABLE t (v); {series(70000)} INSERT INTO t SELECT 1 FROM g")
    with contextlib.closing(sqlite3.connect(path, timeout=0)) as writer:
        with Probe(path) as source:
            writer.execute("UPDATE t SET v = 2 WHERE rowid % 9000 = 0")
            with pytest.raises(sqlite3.OperationalError, match="locked"):
                writer.commit()
            # The waiting writer now bars new readers, but must not bar ours.
            assert source.column("t", "v") == ["integer:1"] * 70000
        writer.commit()


def test_a_file_swapped_in_later_is_not_read(transvase):
    script = f"CREATE TABLE t (v); {series(70000)} INSERT INTO t SELECT %d FROM g"
    path = transvase.sqlite(script % 2)
    with Probe(path) as source:
        transvase.sqlite(script % 3, name="new.db").replace(path)
        assert source.column("t", "v") == ["integer:2"] * 70000


def test_wal_in_a_folder_that_cannot_be_written():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "shop.db"
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1")
        os.chmod(folder, 0o555)
        unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        with Probe(path, launcher=unprivileged) as source:
            assert source.rows("t") == [["integer:1"]]
            assert os.listdir(folder) == ["shop.db"]
            os.utime(path, (0, 0))
            with pytest.raises(DriverError, match="changed while it was read"):
                source.rows("t")


def test_one_long_value_does_not_swell_the_estimate(transvase):
    path = transvase.sqlite("""
        CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (0, zeroblob(2000000));
        WITH RECURSIVE g(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM g WHERE i < 20000)
        INSERT INTO t SELECT i, i FROM g;""")
    with Probe(path) as source:
        assert source.tables["t"]["bytes"] < 4e6
