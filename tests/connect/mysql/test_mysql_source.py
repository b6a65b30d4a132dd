"""MySQL and MariaDB as a source."""

import contextlib
import os
import threading

import pytest

import faults
from connect.probe import DriverError, Probe
from servers import FOLDER_VARIABLE, MYSQLD, Mysql, mysql_numbers

only_mysql = pytest.mark.skipif(not MYSQLD, reason="TRANSVASE_MYSQLD does not name a MySQL server")

# A type, what it is read as, and pairs of a stored value and the value read.
TYPES = [
    ("TINYINT(1)", "integer", [("7", "integer:7"), ("-1", "integer:-1")]),
    ("TINYINT UNSIGNED", "integer", [("255", "integer:255")]),
    ("SMALLINT UNSIGNED", "integer", [("65535", "integer:65535")]),
    ("MEDIUMINT", "integer", [("-8388608", "integer:-8388608")]),
    ("INT UNSIGNED", "bigint", [("4294967295", "integer:4294967295")]),
    ("INT(5) ZEROFILL", "bigint", [("7", "integer:7")]),
    ("BIGINT UNSIGNED", "bigint", [(str(2**63 - 1), f"integer:{2**63 - 1}")]),
    ("BIGINT UNSIGNED", "decimal(20,0)", [(str(2**64 - 1), f"decimal:{2**64 - 1}"),
                                          ("1", "decimal:1")]),
    ("BIT(1)", "boolean", [("1", "boolean:true"), ("0", "boolean:false")]),
    ("BIT(12)", "integer", [("2049", "integer:2049")]),
    ("BIT(64)", "decimal(20,0)", [(str(2**64 - 1), f"decimal:{2**64 - 1}")]),
    ("YEAR", "integer", [("2155", "integer:2155"), ("0", "integer:0")]),
    ("FLOAT", "float", [("16777215", "float:16777215.0"), ("0.1", "float:0.1"),
                        ("1.2345678", "float:1.2345678")]),
    ("DECIMAL(65,30)", "decimal(65,30)", [(f"-{'9' * 35}.{'1' * 30}",
                                           f"decimal:-{'9' * 35}.{'1' * 30}")]),
    ("DECIMAL(6,2) ZEROFILL", "decimal(6,2)", [("0.5", "decimal:0.50"), ("10", "decimal:10.00")]),
    ("DATE", "date", [("'0007-05-06'", "date:0007-05-06"), ("'0000-00-00'", "text:0000-00-00"),
                      ("'2022-00-00'", "text:2022-00-00"), ("'2023-02-30'", "text:2023-02-30")]),
    ("DATETIME", "timestamp", [("'2023-03-12 02:30:00'", "timestamp:2023-03-12T02:30:00"),
                               ("0", "text:0000-00-00 00:00:00")]),
    ("TIMESTAMP(6) NULL", "timestamptz", [
        ("'2023-11-05 01:30:00.000001'", "timestamptz:2023-11-05T06:30:00.000001Z"),
        ("0", "text:0000-00-00 00:00:00.000000")]),
    ("TIME(3)", "time", [("'13:05:00.25'", "time:13:05:00.25"), ("'00:00:00'", "time:00:00:00"),
                         ("'-00:00:01'", "text:-00:00:01"), ("'838:59:59'", "text:838:59:59")]),
    ("ENUM('a', 'b')", "text", [("'b'", "text:b")]),
    ("SET('a', 'b')", "text", [("'b,a'", "text:a,b"), ("''", "text:")]),
    ("JSON", "json", [("'{\"a\": [1.5, \"é😀\"]}'", "json:{\"a\": [1.5, \"é😀\"]}"),
                      ("'null'", "json:null")]),
    ("CHAR(16)", "text", [("'ABCDEFGHIJKLMNOP'", "text:ABCDEFGHIJKLMNOP")]),
    ("VARCHAR(9) CHARSET latin1 COLLATE latin1_bin", "text", [("'é€'", "text:é€")]),
    ("BINARY(16)", "binary", [("X'00FF'", "binary:AP8AAAAAAAAAAAAAAAAAAA==")]),
    ("POINT", "binary", [("POINT(0, 0)", "binary:AAAAAAEB" + "A" * 26 + "==")]),
]
MARIADB_TYPES = [
    ("JSON", "json", [("'{\"a\": 1.10}'", "json:{\"a\": 1.10}")]),
    ("UUID", "uuid", [("'00112233-4455-1677-8899-aabbccddeeff'",
                       "uuid:00112233-4455-1677-8899-aabbccddeeff")]),
    ("INET6", "text", [("'::1'", "text:::1")]),
]
TYPES += [] if MYSQLD else MARIADB_TYPES
OWN_COLLATIONS = (["utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin"] if MYSQLD else
                  ["utf8mb4_nopad_bin", "utf8mb4_general_nopad_ci", "utf8mb4_uca1400_as_cs"])


def test_every_type(mysql):
    mysql.execute("SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '-05:00';" + ";".join(
        f"CREATE TABLE t{i} (v {declared});"
        f"INSERT INTO t{i} VALUES {', '.join(f'({stored})' for stored, _ in values)}, (NULL)"
        for i, (declared, _, values) in enumerate(TYPES)))
    with Probe(mysql.url, env={"TZ": "America/New_York"}) as source:
        assert [(declared, source.types(f"t{i}")["v"], source.column(f"t{i}", "v"))
                for i, (declared, _, _) in enumerate(TYPES)] == [
            (declared, kind, [read for _, read in values] + [None])
            for declared, kind, values in TYPES]


@pytest.mark.parametrize("collation", [
    "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "latin1_german2_ci",
    *OWN_COLLATIONS])
def test_keys_join_as_the_server_joins_them(mysql, collation):
    words = ["abc", "ABC", "abc ", "abc\u00a0", "abc\t", "ábc", "ss", "ß", "", " ", "?", "😀"]
    mysql.execute(f"CREATE TABLE p (id INT PRIMARY KEY, k VARCHAR(9) COLLATE {collation} UNIQUE);"
                  f"CREATE TABLE c (id INT PRIMARY KEY, k VARCHAR(9) COLLATE {collation})")
    for pair in enumerate(words):
        mysql.execute("INSERT IGNORE INTO p VALUES (%s, %s); INSERT IGNORE INTO c VALUES (%s, %s)",
                      pair * 2)
    ids = [key for key, in mysql.execute("SELECT id FROM p ORDER BY id")]
    joined = mysql.execute("SELECT p.id FROM c JOIN p USING (k) ORDER BY c.id")
    with Probe(mysql.url) as source:
        assert source.matches("c", "k", "p", "k") == [ids.index(key) for key, in joined]


@pytest.mark.parametrize("key, value", [
    ("BIGINT", "CAST(seq * seq * 1000 AS SIGNED) - 5000"),
    ("BIGINT UNSIGNED", f"{2**64 - 1} - seq"),
    ("VARCHAR(56)", "IF(seq % 2, SHA2(seq, 224), UPPER(SHA2(seq, 224)))"),
    ("BINARY(28)", "UNHEX(SHA2(seq, 224))")])
def test_any_key_splits_a_table(mysql, key, value):
    mysql.execute(f"CREATE TABLE t (k {key} PRIMARY KEY, n INT) ENGINE = MyISAM;"
                  f"INSERT INTO t SELECT {value}, seq FROM {mysql_numbers(17000)}")
    with Probe(mysql.url) as source:
        parts = source.parts("t", "n")
    assert len(parts) > 1
    assert [row for part in parts for row in part] == [
        [f"integer:{n}"] for n, in mysql.execute("SELECT n FROM t ORDER BY k")]


def test_an_open_writer_costs_only_speed(mysql):
    mysql.execute("CREATE TABLE t (n INT PRIMARY KEY);"
                  f"INSERT INTO t SELECT seq FROM {mysql_numbers(20000)};"
                  "BEGIN; DELETE FROM t WHERE n IN (1, 20000)")
    with Probe(mysql.url) as source:
        mysql.execute("COMMIT")
        assert source.column("t", "n") == [f"integer:{n}" for n in range(1, 20001)]


def test_a_truncated_table_is_an_error(mysql):
    mysql.execute("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    with Probe(mysql.url) as source:
        mysql.execute("TRUNCATE t")
        with pytest.raises(DriverError, match="definition has changed"):
            source.rows("t")


def test_myisam_is_locked_and_waiting_writers_do_not_block(mysql):
    mysql.execute("CREATE TABLE t (n INT PRIMARY KEY) ENGINE = MyISAM; INSERT INTO t VALUES (1)")
    with contextlib.closing(mysql.connect()) as other:
        writer = threading.Thread(target=other.query, args=["UPDATE t SET n = 2"])
        with Probe(mysql.url) as source:
            writer.start()
            writer.join(0.2)
            assert source.column("t", "n") == ["integer:1"]
        writer.join()
    assert mysql.execute("SELECT n FROM t") == [(2,)]


def test_myisam_without_the_right_to_lock(transvase, mysql):
    mysql.execute("CREATE TABLE t (n INT PRIMARY KEY) ENGINE = MyISAM; INSERT INTO t VALUES (1)")
    login = mysql.login()
    mysql.execute(f"REVOKE LOCK TABLES ON {mysql.name}.* FROM {login.user}@'127.0.0.1'")
    assert "--no-lock" in transvase.error("migrate", login.url, "out/")
    assert "read unlocked" in str(transvase.json("migrate", login.url, "out/", "--no-lock"))
    assert transvase.documents("out/t.jsonl") == [{"_id": 1, "n": 1}]


def test_columns_that_are_hidden_from_the_user_get_a_note(mysql):
    mysql.execute("CREATE TABLE t (n INT, secret INT); CREATE TABLE whole (n INT)")
    login = mysql.login()
    user = f"{login.user}@'127.0.0.1'"
    mysql.execute(f"REVOKE ALL ON {mysql.name}.* FROM {user}; GRANT SELECT (n) ON t TO {user};"
                  f"GRANT SELECT ON whole TO {user}")
    with Probe(login.url) as source:
        assert source.notes == ['table "t" has columns that this user may not see']
        assert source.types("t") == {"n": "integer"}


def test_unusual_tables(mysql):
    rest = ("PARTITION BY HASH (n); CREATE INDEX twice ON past ((n * 2))" if MYSQLD else
            "WITH SYSTEM VERSIONING; CREATE SEQUENCE counter")
    mysql.execute(f"""
        CREATE TABLE past (n INT PRIMARY KEY, secret INT INVISIBLE DEFAULT 5) {rest};
        INSERT INTO past VALUES (1); UPDATE past SET n = 2;
        CREATE TABLE gone (n INT); CREATE VIEW broken AS SELECT n FROM gone; DROP TABLE gone""")
    with Probe(mysql.url) as source:
        assert "broken" in str(source.notes) and "broken" not in source.tables
        assert source.tables["past"]["key"] == ["n"]
        assert source.rows("past") == [["integer:2", "integer:5"]]


def test_places(transvase, mysql):
    mysql.execute("CREATE TABLE t (n INT)")
    login = mysql.login()
    for place in (login.url, mysql.url.replace("127.0.0.1", "localhost") + "?ssl_mode=DISABLED",
                  f"mysql://root@/{mysql.name}?socket={mysql.server.folder}/data/socket"):
        transvase("inspect", place)
    message = transvase.error("inspect", login.wrong_url)
    assert "Access denied" in message and "s3cret" not in message
    assert '"ssl-mode"' in transvase.error("inspect", mysql.url + "?sslmod=required")
    for mode in ("required", "verify_identity"):
        message = transvase.error("inspect", f"{mysql.url}?ssl-mode={mode}", status=3)
        assert "TLS" in message or "SSL" in message


@pytest.mark.parametrize("options, status", [
    ("", 0), ("?ssl-mode=disabled", 0), ("?ssl-mode=required", 3), ("?ssl-mode=verify-ca", 3)])
def test_a_password_is_never_sent_in_the_clear(transvase, tmp_path, mysql, options, status):
    login = mysql.login()
    watch = faults.Fault(tmp_path, "fail", match=login.password)
    transvase("inspect", login.url + options, env=watch.env, status=status)
    assert not watch.struck


@pytest.fixture
def own_server():
    folder = os.path.join(os.environ[FOLDER_VARIABLE], "own")
    yield Mysql(folder)
    Mysql.stop(folder)


@only_mysql
def test_tls_and_caching_sha2_password(transvase, own_server):
    mysql = own_server.create()
    mysql.execute("CREATE TABLE t (n INT)")
    trusting = f"?ssl-ca={own_server.offer_tls()}"
    for options in ("", "?ssl-mode=disabled", "?ssl-mode=required", trusting):
        login = mysql.login()  # a first login is the one that sends the password
        assert mysql.execute("SELECT plugin FROM mysql.user WHERE user = %s", [login.user]) == [
            ("caching_sha2_password",)]
        transvase("inspect", login.url + options)
    mysql.execute(f"ALTER USER {login.user}@'127.0.0.1' REQUIRE SSL")
    transvase("inspect", login.url)
    assert "Access denied" in transvase.error("inspect", login.url + "?ssl-mode=disabled")
    misnamed = mysql.url.replace("127.0.0.1", "localhost") + trusting + "&ssl-mode=verify-identity"
    for place in (misnamed, mysql.url + "?ssl-mode=verify-ca"):
        assert "SSL" in transvase.error("inspect", place, status=3)


def copy_json(transvase, mysql, text, **options):
    transvase.write("t.jsonl", f'{{"v": {text}}}')
    transvase.project(sources={"s": "t.jsonl"}, transforms={"copy": {
        "from": "t", "steps": [], "to": {"at": mysql.url, "table": "t", "mode": "append"}}})
    return transvase("transform", **options)


def test_json_that_is_written_comes_back_exactly(transvase, mysql):
    text = '{"b": 0.1234567890123456789012, "a": [1.10]}'
    copy_json(transvase, mysql, text)
    with Probe(mysql.url) as source:
        assert source.column("t", "v") == [f"json:{text}"]


@only_mysql
def test_a_number_that_mysqls_json_would_round_is_refused(transvase, mysql):
    mysql.execute("CREATE TABLE t (v JSON)")
    copy_json(transvase, mysql, '[-9007199254740993, 1.5, "0.1234567890123456789012"]')
    assert "exactly" in copy_json(transvase, mysql, "[0.1234567890123456789012]", status=2).stderr
    assert mysql.execute("SELECT count(*) FROM t") == [(1,)]


def test_sizes_are_not_those_of_an_earlier_look(transvase, mysql):
    mysql.execute("CREATE TABLE t (n INT PRIMARY KEY) ENGINE = MyISAM; SHOW TABLE STATUS;"
                  f"INSERT INTO t SELECT seq FROM {mysql_numbers(500)}")
    with Probe(mysql.url) as source:
        assert source.tables["t"]["rows"] == 500


@pytest.mark.parametrize("sample", ["chinook_mysql", "sakila_mysql"])
def test_samples_migrate_and_verify(transvase, request, sample):
    database = request.getfixturevalue(sample)
    tables = transvase.json("migrate", database.url, "out/", "--format", "bson")["tables"]
    assert {name: table["read"] for name, table in tables.items()} == {
        name: database.execute(f"SELECT count(*) FROM `{name}`")[0][0]
        for name, _ in database.execute("SHOW FULL TABLES WHERE table_type = 'BASE TABLE'")}
    assert transvase.json("verify", database.url, "out/")["equal"]


def test_hard_keys_migrate_and_verify(transvase, mysql):
    mysql.execute(f"""
        CREATE TABLE p (k VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY);
        CREATE TABLE c (id BIGINT UNSIGNED PRIMARY KEY, k VARCHAR(9) COLLATE utf8mb4_general_ci
                        NOT NULL, d DATE NOT NULL, FOREIGN KEY (k) REFERENCES p (k));
        SET sql_mode = ''; INSERT INTO p VALUES ('abc'), ('B'), ('_z');
        INSERT INTO c VALUES ({2**64 - 1}, 'ABC', 0), (2, 'abc ', 0), (3, 'b', '2022-03-04')""")
    assert "c.d" in str(transvase.json("migrate", mysql.url, "out/")["notes"])
    assert {parent["k"]: [(child["id"], child["d"]) for child in parent["c"]]
            for parent in transvase.documents("out/p.jsonl")} == {
        "abc": [(2, "0000-00-00"), (2**64 - 1, "0000-00-00")], "B": [(3, "2022-03-04")], "_z": []}
    assert transvase.json("verify", mysql.url, "out/")["equal"]
