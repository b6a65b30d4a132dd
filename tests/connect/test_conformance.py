"""What every driver must do, on real servers. A new driver adds a class to DRIVERS."""

import contextlib
import sqlite3
import threading

import pytest

from connect.probe import DriverError, Probe, postgres_over_odbc


class System:
    """A place to fill. The defaults suit a database that speaks standard SQL."""

    binary_type = "BLOB"
    timestamp_type = "TIMESTAMP"
    lacks = ()  # of "keys", "views", "snapshot", "binary", "types", "key details"

    def execute(self, sql):
        raise NotImplementedError

    def parameter(self, number):
        return "?"

    def quote(self, name):
        return '"' + name.replace('"', '""') + '"'

    def binary(self, data):
        return f"X'{data.hex()}'"

    def open(self, **options):
        return Probe(self.place, **options)

    def need(self, feature):
        if feature in self.lacks:
            pytest.skip(f"this kind of source has no {feature}")


class Sqlite(System):
    def __init__(self, request):
        self.place = request.getfixturevalue("tmp_path") / "shop.db"
        self.connection = sqlite3.connect(self.place, check_same_thread=False)
        request.addfinalizer(self.connection.close)
        self.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")

    def execute(self, sql):
        self.connection.executescript(sql)


class Postgres(System):
    binary_type = "bytea"

    def __init__(self, request):
        self.database = request.getfixturevalue("postgres")
        self.place = self.database.url
        self.execute = self.database.execute

    def parameter(self, number):
        return f"${number}"

    def binary(self, data):
        return f"'\\x{data.hex()}'"


class CsvFolder(Sqlite):
    """A SQLite file, exported with its schema each time that it is opened."""

    lacks = ("views", "snapshot")

    def open(self, **options):
        folder = self.place.with_suffix("")
        folder.mkdir(exist_ok=True)
        tables = self.connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
        scripts = dict(tables)
        (folder / "schema.sql").write_text(";".join(scripts.values()), encoding="utf-8")
        for name in scripts:
            rows = self.connection.execute(f"SELECT * FROM {self.quote(name)}")
            lines = [[column[0] for column in rows.description], *rows]
            (folder / f"{name}.csv").write_text(
                "".join(",".join(map(self.field, line)) + "\n" for line in lines), encoding="utf-8")
        return Probe(folder, **options)

    def field(self, value):
        if isinstance(value, bytes):
            return "\\x" + value.hex()
        return self.quote(value) if isinstance(value, str) else "" if value is None else str(value)


class Mysql(System):
    timestamp_type = "DATETIME(6)"

    def __init__(self, request):
        self.database = request.getfixturevalue("mysql")
        self.place = self.database.url
        self.execute = self.database.execute

    def quote(self, name):
        return "`" + name.replace("`", "``") + "`"


class SqliteOdbc(Sqlite):
    lacks = ("key details",)

    def __init__(self, request):
        super().__init__(request)
        self.place = f"odbc:Driver=SQLite3;Database={self.place}"


class PostgresOdbc(Postgres):
    def __init__(self, request):
        super().__init__(request)
        self.place = postgres_over_odbc(self.database)


DRIVERS = [
    CsvFolder,
    Sqlite,
    Postgres,
    Mysql,
    SqliteOdbc,
    PostgresOdbc,
]


@pytest.fixture(params=DRIVERS, ids=lambda kind: kind.__name__.lower())
def system(request):
    return request.param(request)


def fill_numbers(system, thousands):
    """Table `numbers` holds n from 0 up, and twice n."""
    system.execute(f"""
        CREATE TABLE thousand (n INTEGER);
        INSERT INTO thousand VALUES {', '.join(f'({n})' for n in range(1000))};
        CREATE TABLE numbers (n INTEGER PRIMARY KEY, twice INTEGER);
        INSERT INTO numbers SELECT a.n * 1000 + b.n, 2 * (a.n * 1000 + b.n)
            FROM thousand a, thousand b WHERE a.n < {thousands} ORDER BY 1""")


def test_keys_and_links(system):
    system.need("keys")
    system.execute("""
        CREATE TABLE head (site VARCHAR(9) NOT NULL, num INTEGER NOT NULL, code VARCHAR(9),
                           PRIMARY KEY (num, site), UNIQUE (code));
        CREATE TABLE line (id INTEGER PRIMARY KEY, site VARCHAR(9), num INTEGER NOT NULL,
                           up INTEGER, FOREIGN KEY (num, site) REFERENCES head (num, site),
                           FOREIGN KEY (up) REFERENCES line (id))""")
    with system.open() as source:
        head, line = source.tables["head"], source.tables["line"]
    if "key details" in system.lacks:
        head["key"].sort()
        line["columns"][0]["not_null"] = True
    assert (head["key"], head["unique"], head["links"]) == (["num", "site"], [["code"]], [])
    assert [(column["name"], column["not_null"]) for column in line["columns"]] == [
        ("id", True), ("site", False), ("num", True), ("up", False)]
    assert sorted(line["links"]) == [[["num", "site"], "head", ["num", "site"]],
                                     [["up"], "line", ["id"]]]


def test_common_values(system):
    system.need("types")
    system.execute(f"""
        CREATE TABLE t (id INTEGER PRIMARY KEY, big BIGINT, price DECIMAL(12, 2),
                        ratio DOUBLE PRECISION, name VARCHAR(40), born DATE,
                        seen {system.timestamp_type});
        INSERT INTO t VALUES
            (1, 9223372036854775807, 1234567890.12, 0.1, 'é "😀" ''', '2024-02-29',
             '2023-03-12 02:30:00.000100'),
            (2, -9223372036854775808, -0.05, -1.5e300, '', '1969-12-31', '1969-12-31 23:59:59'),
            (3, NULL, NULL, NULL, NULL, NULL, NULL)""")
    with system.open(env={"TZ": "America/New_York"}) as source:
        assert source.rows("t") == [
            ["integer:1", "integer:9223372036854775807", "decimal:1234567890.12", "float:0.1",
             "text:é \"😀\" '", "date:2024-02-29", "timestamp:2023-03-12T02:30:00.000100"],
            ["integer:2", "integer:-9223372036854775808", "decimal:-0.05", "float:-1.5e+300",
             "text:", "date:1969-12-31", "timestamp:1969-12-31T23:59:59"],
            ["integer:3"] + [None] * 6]


def test_binary_keeps_every_byte(system):
    system.need("binary")
    system.execute(f"""
        CREATE TABLE t (id INTEGER PRIMARY KEY, data {system.binary_type});
        INSERT INTO t VALUES (1, {system.binary(bytes([0, 0xc3, 0x28, 0xff, 0]))}),
                             (2, {system.binary(b'')}), (3, {system.binary(bytes(16))})""")
    with system.open() as source:
        assert source.column("t", "data") == ["binary:AMMo/wA=", "binary:",
                                              "binary:" + "A" * 22 + "=="]


def test_names_stay_names(system):
    table, column = "Odd \"name\"; -- é`", "select ' \"x\" `?$1%s"
    system.execute(f"CREATE TABLE {system.quote(table)} ({system.quote(column)} INTEGER);"
                   f"INSERT INTO {system.quote(table)} VALUES (7)")
    with system.open() as source:
        assert source.column(table, column) == ["integer:7"]


def test_columns_in_any_order_and_empty_tables(system):
    system.execute("CREATE TABLE t (a INTEGER, b VARCHAR(9)); INSERT INTO t VALUES (1, 'x');"
                   "INSERT INTO t VALUES (1, 'x'); CREATE TABLE bare (a INTEGER)")
    with system.open() as source:
        assert source.rows("t", "b", "a", "b") == [["text:x", "integer:1", "text:x"]] * 2
        assert source.rows("bare") == []


def test_parts_give_each_row_once_in_one_order(system):
    fill_numbers(system, 40)
    expected = [[f"integer:{n}", f"integer:{2 * n}"] for n in range(40000)]
    with system.open(threads=3) as source:
        assert 10000 < source.tables["numbers"]["rows"] < 160000
        source.ask(scan="numbers", abandon=True)
        assert source.rows("numbers") == expected
    with system.open(threads=1) as source:
        assert source.rows("numbers", "twice") == [row[1:] for row in expected]


def test_long_values(system):
    long = "0123456789" * 6000
    system.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, body TEXT);"
                   f"INSERT INTO t VALUES (0, '{long}');" + ";".join(
                       f"INSERT INTO t SELECT id + {2 ** i}, body FROM t" for i in range(5)))
    with system.open() as source:
        assert source.column("t", "body") == ["text:" + long] * 32


def test_views(system):
    system.need("views")
    system.execute("CREATE TABLE t (a INTEGER); INSERT INTO t VALUES (1), (2);"
                   "CREATE VIEW v AS SELECT a AS b FROM t WHERE a > 1")
    with system.open() as source:
        assert (source.tables["t"]["view"], source.tables["v"]["view"]) == (False, True)
        assert source.column("v", "b") == ["integer:2"]


def test_queries(system):
    system.execute("CREATE TABLE t (a INTEGER, b VARCHAR(20), c DATE);"
                   "INSERT INTO t VALUES (1, 'x', '2024-01-01'), (2, 'it''s', '2024-01-02')")
    with system.open() as source:
        if not source.opened["can_query"]:
            pytest.skip("this kind of source takes no queries")
        one, two, three = map(system.parameter, (1, 2, 3))
        sql = f"SELECT c, a FROM t WHERE a > {one} AND b = {two} AND c >= {three}"
        expected = [["date:2024-01-02", "integer:2"]]
        assert source.query(sql, "integer:0", "text:it's", "date:2024-01-02") == expected
        assert source.query(sql, None, "text:x", "date:2024-01-01") == []
        for wrong in ("SELECT missing FROM t", "DELETE FROM t", "COMMIT", "SELECT 1; COMMIT"):
            with pytest.raises(DriverError) as failure:
                source.query(wrong)
            assert failure.value.code == "input"
        assert len(source.rows("t")) == 2


def test_later_changes_are_not_seen(system):
    system.need("snapshot")
    fill_numbers(system, 40)
    with system.open() as source:
        system.execute("DELETE FROM numbers WHERE n > 5; INSERT INTO thousand VALUES (-1)")
        assert len(source.rows("numbers", "n")) == 40000
        assert len(source.rows("thousand")) == 1000
        if source.opened["can_query"]:
            assert source.query("SELECT count(*) FROM thousand") == [["integer:1000"]]


@contextlib.contextmanager
def writing(write):
    """Calls `write` over and over, beside the block."""
    stop = threading.Event()
    failures = []

    def repeat():
        try:
            while not stop.wait(0.0005):
                write()
        except Exception as failure:
            failures.append(failure)

    writer = threading.Thread(target=repeat)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()
    assert not failures


def test_one_snapshot_under_a_live_writer(system):
    system.need("snapshot")
    fill_numbers(system, 34)
    system.execute("CREATE TABLE total (n INTEGER); INSERT INTO total VALUES (0)")
    rows = (0, 17000, 33999)
    transaction = (f"BEGIN; UPDATE numbers SET twice = twice + 1 WHERE n IN {rows};"
                   "UPDATE total SET n = n + 1; COMMIT")
    with writing(lambda: system.execute(transaction)):
        for _ in range(3):
            with system.open() as source:
                twice = [int(value[8:]) for value in source.column("numbers", "twice")]
                commits = int(source.column("total", "n")[0][8:])
            assert len(twice) == 34000
            assert sum(twice) == 34000 * 33999 + commits * len(rows)
