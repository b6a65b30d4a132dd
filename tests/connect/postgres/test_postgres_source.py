"""What is particular to reading PostgreSQL."""

import contextlib
import decimal
import os
import random
import socket
import tempfile
import threading
import time

import psycopg2
import pytest

import servers
import support
from connect.probe import DriverError, Probe

VALUES = [
    ("bool", "boolean", {"t": "boolean:true", "f": "boolean:false"}),
    ("int2", "integer", {"-32768": "integer:-32768"}),
    ("int4", "integer", {"-2147483648": "integer:-2147483648"}),
    ("oid", "bigint", {"4294967295": "integer:4294967295"}),
    ("numeric(24,6)", "decimal(24,6)", {
        "123456789012345678.123456": "decimal:123456789012345678.123456", "1": "decimal:1.000000",
        "0": "decimal:0.000000", "NaN": "float:NaN"}),
    ("numeric", "decimal", {"-Infinity": "float:-Infinity", "Infinity": "float:Infinity",
                            "1e40": "decimal:1" + "0" * 40}),
    ("numeric(3,-2)", "decimal", {"1234": "decimal:1200"}),
    ("money", "decimal", {"-1234.5": "decimal:-1234.50"}),
    ("float4", "float", {"0.1": "float:0.1", "NaN": "float:NaN", "-0": "float:-0.0"}),
    ("date", "date", {
        "0007-05-06": "date:0007-05-06", "1969-12-31": "date:1969-12-31",
        "9999-12-31": "date:9999-12-31", "0001-02-29 BC": "date:0000-02-29",
        **{far: "text:" + far for far in ["infinity", "-infinity", "0044-03-15 BC", "10000-01-01",
                                          "4713-01-01 BC", "5874897-12-31"]}}),
    ("timestamp", "timestamp", {
        "1999-12-31 23:59:59.999999": "timestamp:1999-12-31T23:59:59.999999",
        **{far: "text:" + far for far in ["-infinity", "0044-03-15 10:00:00.5 BC",
                                          "294276-12-31 23:59:59.999999"]}}),
    ("timestamptz", "timestamptz", {
        "2024-01-01 12:00:00.0001+02": "timestamptz:2024-01-01T10:00:00.000100Z",
        "infinity": "text:infinity", "20000-01-01 00:00+00": "text:20000-01-01 00:00:00+00"}),
    ("time", "time", {"13:05": "time:13:05:00", "0:0:10.25": "time:00:00:10.25",
                      "24:00": "time:24:00:00"}),
    ("timetz", "time", {"13:05+02": "time:13:05:00+02:00", "1:00-03:30": "time:01:00:00-03:30",
                        "1:00+00:19:32": "time:01:00:00+00:19:32"}),
    ("interval", "interval", {"1 year 2 days 3.5 s": "interval:P1Y2DT3.5S", "0": "interval:PT0S"}),
    ("uuid", "uuid", {"A" * 32: "uuid:aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"}),
    ("json", "json", {'{"b":1,  "b":2}': 'json:{"b":1,  "b":2}'}),
    ("jsonb", "json", {'{"b":1.50}': 'json:{"b": 1.50}', "null": "json:null"}),
    ("char(4)", "text", {"ab": "text:ab  "}),
    ("mood", "text", {"glad": "text:glad"}),
    ("small_price", "decimal(6,2)", {"1.5": "decimal:1.50"}),
    ("int[]", "json", {"{}": "json:[]", "{{1,NULL},{3,4}}": "json:[[1,null],[3,4]]"}),
    ("text[]", "json", {'{"a\\"b",NULL,""}': 'json:["a\\"b",null,""]'}),
    ("timestamptz[]", "json", {'{"2024-01-01 12:00+02"}': 'json:["2024-01-01T10:00:00Z"]'}),
    ("bytea[]", "json", {'{"\\\\x00ff"}': 'json:["AP8="]'}),
    ("small_price[]", "json", {"{1,NaN}": 'json:[1.00,"NaN"]'}),
    ("mood[]", "json", {"{glad}": 'json:["glad"]'}),
    ("interval[]", "json", {"{1 day}": 'json:["P1D"]'}),
    ("jsonb[]", "json", {'{"[1]"}': "json:[[1]]"}),
    ("pair[]", "json", {'{"(1,x)",NULL}': 'json:["(1,x)",null]'}),
    ("list[]", "json", {'{"{1}","{2,3}"}': 'json:["{1}","{2,3}"]'}),
    ("pair", "text", {"(1,x)": "text:(1,x)", "(,)": "text:(,)"}),
    ("tstzrange", "text", {"[2024-01-01 02:00+02,)": 'text:["2024-01-01 00:00:00+00",)'}),
    ("inet", "text", {"10.0.0.1": "text:10.0.0.1", "10.0.0.0/8": "text:10.0.0.0/8"}),
    ("bit(4)", "text", {"0101": "text:0101"}),
    ("point", "text", {"(0.30000000000000004,2)": "text:(0.30000000000000004,2)"}),
    ("tsvector", "text", {"a": "text:'a'"}),
    ("xml", "text", {"<a/>": "text:<a/>"}),
]


def test_every_type_whatever_the_settings(postgres):
    postgres.execute("""
        CREATE TYPE mood AS ENUM ('glad');
        CREATE TYPE pair AS (a int, b text);
        CREATE DOMAIN price AS numeric(6, 2);
        CREATE DOMAIN small_price AS price;
        CREATE DOMAIN list AS int[]""")
    for setting in ["timezone = 'Asia/Tokyo'", "datestyle = 'SQL, DMY'", "extra_float_digits = -3",
                    "intervalstyle = sql_standard", "client_encoding = LATIN1"]:
        postgres.execute(f"ALTER DATABASE {postgres.name} SET {setting}")
    for i, (declared, _, values) in enumerate(VALUES):
        postgres.execute(f"CREATE TABLE t{i} (v {declared});"
                         f"INSERT INTO t{i} VALUES {'(%s), ' * len(values)} (NULL)", list(values))
    with Probe(postgres.url) as source:
        for i, (_, kind, values) in enumerate(VALUES):
            assert source.types(f"t{i}") == {"v": kind}
            assert source.column(f"t{i}", "v") == [*values.values(), None]
            assert source.query(f"SELECT v FROM t{i} ; ") == source.rows(f"t{i}")
        assert source.notes == []
        assert source.query("SELECT '[0:1]={7,8}'::int[]") == [["json:[7,8]"]]
        assert "first index" in source.notes[0]


def test_numerics_have_the_servers_digits(postgres):
    chance = random.Random(1)
    numbers = [decimal.Decimal(chance.randint(-10 ** digits, 10 ** digits)).scaleb(
        chance.randint(-25, 25), decimal.Context(prec=99)) for digits in list(range(40)) * 25]
    postgres.execute("CREATE TABLE t AS SELECT unnest(%s::numeric[]) v", [numbers])
    expected = [text for text, in postgres.execute("SELECT 'decimal:' || v FROM t")]
    with Probe(postgres.url) as source:
        assert source.column("t", "v") == expected


@pytest.mark.parametrize("encoding, value", [("LATIN1", "text:é"), ("SQL_ASCII", "binary:6Q==")])
def test_server_encodings(postgres, encoding, value):
    name = servers.unique_name("encoded")
    postgres.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    with contextlib.closing(servers.Database(postgres.server, name)) as database:
        database.execute(r"CREATE TABLE t (v text); INSERT INTO t VALUES (E'\xe9'), ('a')")
        with Probe(database.url) as source:
            assert source.column("t", "v") == [value, "text:a"]
    postgres.server.drop(name)


def test_schemas_views_and_keys(postgres):
    postgres.execute("""
        CREATE SCHEMA "Other";
        CREATE TABLE "Other".t (gone int, a int, b int, c int, PRIMARY KEY (b, a) INCLUDE (c));
        ALTER TABLE "Other".t DROP COLUMN gone;
        CREATE UNIQUE INDEX ON "Other".t (c) WHERE a > 0;
        CREATE UNIQUE INDEX ON "Other".t (a, abs(c));
        INSERT INTO "Other".t VALUES (1, 2, 3);
        CREATE TABLE t (x int, y int, FOREIGN KEY (y, x) REFERENCES "Other".t);
        CREATE TABLE "Other.t" (z int);
        CREATE TABLE nothing ();
        CREATE TEMPORARY TABLE private (a int);
        CREATE MATERIALIZED VIEW kept AS SELECT c FROM "Other".t;
        CREATE MATERIALIZED VIEW unfilled AS SELECT 1 WITH NO DATA""")
    with Probe(postgres.url) as source:
        assert list(source.tables) == ["Other.t", "kept", "t", "unfilled", "Other.t_"]
        other = source.tables["Other.t_"]
        assert (other["key"], other["unique"]) == (["b", "a"], [])
        assert source.tables["t"]["links"] == [[["y", "x"], "Other.t_", ["b", "a"]]]
        assert source.notes == ['table "nothing" has no columns and is left out']
        with pytest.raises(DriverError, match="has not been populated"):
            source.rows("unfilled")
        assert source.tables["kept"]["view"] and source.rows("kept") == [["integer:3"]]


@pytest.mark.parametrize("through_root", [False, True])
def test_partitions_and_heirs_give_each_row_once(postgres, through_root):
    postgres.execute("""
        CREATE TABLE whole (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE a PARTITION OF whole FOR VALUES FROM (0) TO (10) PARTITION BY HASH (id);
        CREATE TABLE a0 PARTITION OF a FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE TABLE b (v text, id int NOT NULL);
        ALTER TABLE whole ATTACH PARTITION b DEFAULT;
        INSERT INTO whole VALUES (1, 'x'), (11, 'y');
        CREATE TABLE bare (id int) PARTITION BY RANGE (id);
        CREATE TABLE city (id int REFERENCES whole);
        CREATE TABLE capital (state text) INHERITS (city);
        INSERT INTO city VALUES (1);
        INSERT INTO capital VALUES (2, 'z')""")
    login = postgres.login()
    if through_root:
        postgres.execute(f"REVOKE ALL ON b FROM {login.user}")
    with Probe(login.url) as source:
        assert {name: source.rows(name) for name in source.tables} == {
            "whole": [["integer:1", "text:x"], ["integer:11", "text:y"]], "bare": [],
            "city": [["integer:1"]], "capital": [["integer:2", "text:z"]]}
        assert len(source.parts("whole")) == (1 if through_root else 2)
        assert source.tables["city"]["links"] == [[["id"], "whole", ["id"]]]


@pytest.mark.parametrize("parent, child", [
    ("char(5)", "varchar"), ("char(5)", "char(7)"), ("char(5)", "text"), ("text", "char(5)"),
    ("citext", "citext"), ("text COLLATE loose", "text"), ("text", "text COLLATE loose")])
def test_keys_join_as_foreign_keys_do(postgres, parent, child):
    postgres.execute(f"""
        CREATE EXTENSION citext;
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
        CREATE TABLE p (k {parent} PRIMARY KEY);
        INSERT INTO p VALUES ('abc'), ('É');
        CREATE TABLE c (k {child});
        CREATE TABLE checked (k {child} REFERENCES p)""")
    accepted = []
    for value in ["abc", "abc ", " abc", "ABC", "é", "e", "É", "x"]:
        postgres.execute("INSERT INTO c VALUES (%s)", [value])
        accepted.append(False)
        with contextlib.suppress(psycopg2.IntegrityError):
            postgres.execute("INSERT INTO checked VALUES (%s)", [value])
            accepted[-1] = True
    with Probe(postgres.url) as source:
        assert [match is not None for match in source.matches("c", "k", "p", "k")] == accepted


def test_hidden_rows_and_tables_are_errors(postgres):
    postgres.execute("""
        CREATE TABLE open AS SELECT 1 a;
        CREATE TABLE filtered AS SELECT 1 a;
        CREATE TABLE split (a int) PARTITION BY LIST (a);
        CREATE TABLE rest PARTITION OF split DEFAULT;
        ALTER TABLE filtered ENABLE ROW LEVEL SECURITY;
        ALTER TABLE split ENABLE ROW LEVEL SECURITY""")
    login = postgres.login()
    postgres.execute("CREATE TABLE secret (a int); CREATE SCHEMA s; CREATE TABLE s.t (a int)")
    with Probe(login.url) as source:
        for table, cause in [("filtered", "row-level security"), ("split", "row-level security"),
                             ("secret", "permission denied"), ("s.t", "permission denied")]:
            with pytest.raises(DriverError, match=f'table "{table}".*{cause}') as failure:
                source.rows(table)
            assert failure.value.code == "input"
        assert source.rows("open") == [["integer:1"]]


MANY = 30000
EXPECTED = [f"integer:{n + 1}" for n in range(MANY)]


@pytest.fixture
def big(postgres):
    postgres.execute(f"CREATE TABLE t AS SELECT generate_series(1, {MANY}) n, repeat('x', 400) pad")
    return postgres


def sessions(database, condition):
    return database.execute("SELECT pid FROM pg_stat_activity"
                            f" WHERE datname = current_database() AND {condition}")


def test_workers_have_their_own_connections_and_others_share_the_snapshot(big):
    with Probe(big.url) as source:
        assert len(sessions(big, "application_name = 'transvase'")) == 1
        big.execute("DELETE FROM t")
        assert len(source.parts("t", "n")) > 3
        assert len(sessions(big, "application_name = 'transvase'")) > 1
        with Probe(big.url, snapshot=source.opened["snapshot"]) as other:
            assert other.column("t", "n") == EXPECTED


def test_a_waiting_truncate_neither_empties_nor_blocks_the_scan(big):
    with contextlib.closing(big.connect()) as other:
        truncate = threading.Thread(target=other.cursor().execute, args=["TRUNCATE t"])
        with Probe(big.url) as source:
            truncate.start()
            while truncate.is_alive() and not sessions(big, "wait_event_type = 'Lock'"):
                time.sleep(0.01)
            assert source.column("t", "n") == EXPECTED
        truncate.join()


def test_a_strict_role_still_reads_everything(big):
    login = big.login()
    big.execute(f"ALTER ROLE {login.user} CONNECTION LIMIT 1;"
                f"ALTER ROLE {login.user} SET idle_in_transaction_session_timeout = '500ms';"
                f"ALTER ROLE {login.user} SET statement_timeout = '500ms'")
    with Probe(login.url) as source:
        time.sleep(0.55)
        assert source.query("SHOW statement_timeout") == [["text:0"]]
        assert source.column("t", "n") == EXPECTED


def test_a_dropped_connection_or_a_late_error_is_never_a_short_table(big):
    big.execute("CREATE VIEW failing AS SELECT 1 / (20000 - n) a FROM t;"
                "CREATE VIEW fatal AS SELECT n = 20000 AND pg_terminate_backend(pg_backend_pid()) a"
                " FROM t")
    with Probe(big.url, threads=1) as source:
        with pytest.raises(DriverError, match="division by zero"):
            source.rows("failing")
        with pytest.raises(DriverError, match="division by zero"):
            source.query("SELECT * FROM failing")
        for _ in ("in the middle of the rows", "afterwards"):
            with pytest.raises(DriverError, match="connection") as failure:
                source.rows("fatal")
            assert failure.value.code == "system"


def test_failures_to_connect_name_the_cause_and_not_the_password(postgres):
    login = postgres.login("s3cret")
    with socket.socket() as unused:
        unused.bind((servers.HOST, 0))
        refused = login.url.replace(f":{postgres.server.port}/", f":{unused.getsockname()[1]}/")
        for url, code, cause in [
                (login.wrong_url, "input", "password authentication failed"),
                (login.url.replace(":s3cret", ""), "input", "no password supplied"),
                (login.url + "_gone", "input", 'database ".*_gone" does not exist'),
                (login.url + "?sslmode=require", "input", "does not support SSL"),
                (login.url + "?sslmood=require", "input", "sslmood"),
                (login.url + "?password=s3cret%zz", "input", "percent-encoded"),
                (refused, "system", "Connection refused")]:
            with pytest.raises(DriverError, match=cause) as failure:
                Probe(url)
            assert failure.value.code == code
            assert "s3cret" not in str(failure.value)


class TlsPostgres(servers.Postgres):
    """Admits only encrypted connections."""

    def prepare(self, data, identity):
        command = super().prepare(data, identity)
        certify(data / "server", **identity)
        (data / "pg_hba.conf").write_text(f"hostssl all all {servers.HOST}/32 trust\n")
        return [*command, "--ssl=on"]


def certify(stem, **identity):
    servers.run_quietly(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                         "ec_paramgen_curve:prime256v1", "-nodes", "-subj", f"/CN={servers.HOST}",
                         "-keyout", f"{stem}.key", "-out", f"{stem}.crt"], **identity)


def test_tls_options_reach_the_server(tmp_path):
    support.tool("initdb")
    certify(tmp_path / "stranger")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        try:
            server = TlsPostgres(folder)
            url = server.url("postgres") + "?sslmode="
            with Probe(f"{url}verify-full&sslrootcert={server.folder}/data/server.crt") as source:
                assert source.query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()") == [
                    ["boolean:true"]]
            with pytest.raises(DriverError, match="certificate verify failed"):
                Probe(f"{url}verify-full&sslrootcert={tmp_path}/stranger.crt")
            with pytest.raises(DriverError, match="no encryption"):
                Probe(f"{url}disable")
        finally:
            TlsPostgres.stop(folder)
