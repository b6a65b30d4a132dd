"""HBase as a target, against a mock of its REST protocol."""

import copy
import itertools
import ssl
import subprocess

import pytest

import faults
import servers
import support
from connect import swap
from connect.hbase import mock

SHOP = """
    CREATE TABLE "all orders"(id INTEGER PRIMARY KEY, note TEXT);
    CREATE TABLE lines(id INTEGER PRIMARY KEY, o INT NOT NULL REFERENCES "all orders", "a:b" TEXT);
    CREATE TABLE vacant(id INTEGER PRIMARY KEY);
    INSERT INTO "all orders" VALUES (7, 'café "x"' || char(0, 10)), (10, NULL), (11, '');
    INSERT INTO lines VALUES (1, 7, 'p'), (2, 7, NULL), (3, 10, 'q');
"""


@pytest.fixture
def hbase():
    with mock.serving() as server:
        yield server


def test_tables_hold_what_the_columns_format_does(transvase, hbase):
    transvase.sqlite(SHOP)
    transvase("migrate", "shop.db", "out", "--format", "columns")
    transvase("migrate", "shop.db", hbase.url, "--verify")
    assert hbase.tables.keys() == {"shop:_transvase", "shop:all_orders", "shop:vacant"}
    assert hbase.tables["shop:all_orders"] == {
        row.pop("rowkey"): {f"{family}:{name}": value
                            for family, cells in row.items() for name, value in cells.items()}
        for row in transvase.documents("out/all_orders.jsonl")}
    for hbase.most_cells in (1, 1000):
        transvase("verify", "shop.db", hbase.url)
    assert hbase.scanners == {}
    hbase.tables["shop:all_orders"]["7"]["all_orders:note"] = "changed"
    assert "changed" in transvase("verify", "shop.db", hbase.url, status=1).stdout


def test_an_existing_table_is_refused_even_with_replace(transvase, hbase):
    swap.make_sources(transvase)
    hbase.create("kept", ["mine"])
    url = hbase.url.replace("shop", "default")
    message = transvase.error("migrate", "new.db", url, "--replace")
    assert "kept" in message and "even --replace" in message
    assert hbase.families == {"kept": ["mine"]}
    transvase("migrate", "new.db", hbase.url)
    before = copy.deepcopy(hbase.tables)
    transvase.error("migrate", "old.db", hbase.url, "--replace")
    assert hbase.tables == before


@pytest.mark.parametrize("row, cause", [
    ("hex(zeroblob(16384)), 'v'", "32768 bytes"), ("'k', hex(zeroblob(5 << 20))", "10 MiB")])
def test_a_key_or_cell_past_the_limit_leaves_nothing(transvase, hbase, row, cause):
    transvase.sqlite(f"CREATE TABLE t(k TEXT PRIMARY KEY, v TEXT); INSERT INTO t VALUES ({row})")
    assert cause in transvase.error("migrate", "shop.db", hbase.url)
    assert hbase.tables == {} and "shop" not in hbase.namespaces


def test_a_server_that_goes_down_leaves_the_incomplete_tables_named(transvase, hbase):
    swap.make_sources(transvase)
    for last in itertools.count():
        hbase.tables.clear()
        requests = itertools.count()
        hbase.fails = lambda method, path: next(requests) >= last
        result = transvase("migrate", "new.db", hbase.url, "--verify", status=None)
        hbase.fails = lambda method, path: False
        if result.status == 0:
            break
        assert result.status == 3
        if left := hbase.tables.keys() - {"shop:_transvase"}:
            for message in (result.stderr, transvase.error("verify", "new.db", hbase.url)):
                assert "incomplete" in message and all(table in message for table in left)
    assert last > 10
    transvase("verify", "new.db", hbase.url)


def test_a_refused_write_is_undone(transvase, hbase):
    swap.make_sources(transvase)
    hbase.fails = lambda method, path: path == "/shop:kept/rows"
    assert "503" in transvase.error("migrate", "new.db", hbase.url, status=3)
    assert hbase.tables == {}


def test_of_two_runs_that_start_together_one_is_refused(transvase, hbase):
    swap.make_sources(transvase)
    with faults.paused(transvase, "migrate", "old.db", hbase.url, match="check=put") as late:
        transvase("migrate", "new.db", hbase.url)
    assert late.returncode == 3 and "another run" in late.message
    transvase("verify", "new.db", hbase.url)


def test_tls_and_passwords(transvase, tmp_path):
    swap.make_sources(transvase)
    subprocess.run([support.tool("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes",
                    "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-keyout", "key.pem", "-out", "cert.pem"], cwd=tmp_path, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with mock.serving(tls) as hbase:
        hbase.authorization = "Basic " + mock.encode("ana:" + servers.PASSWORD)
        url = hbase.url.replace("//", "//ana:${SECRET}@")
        right, wrong = {"SECRET": servers.PASSWORD}, {"SECRET": "s3cret"}
        assert "cacert" in transvase.error("migrate", "new.db", url, env=right, status=3)
        url += "?cacert=cert.pem"
        message = transvase.error("migrate", "new.db", url, env=wrong, status=3)
        assert "401" in message and "s3cret" not in message
        transvase("migrate", "new.db", url, env=right)
        assert "s3cret" not in str(hbase.tables)


def test_wrong_places_are_named(transvase):
    swap.make_sources(transvase)
    nobody = f"hbase+http://{servers.HOST}:{servers.free_port()}"
    assert "could not reach" in transvase.error("migrate", "new.db", nobody + "/shop", status=3)
    assert "namespace" in transvase.error("migrate", "new.db", nobody + "/a-b")
    assert "cacert" in transvase.error("migrate", "new.db", nobody + "/shop?tls=no")
