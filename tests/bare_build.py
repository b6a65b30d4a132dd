"""A build with every optional feature switched off. Only `make test-bare` runs these."""

import pytest


@pytest.mark.parametrize("source, target, feature", [
    ("postgresql://u:s3cret@localhost/shop", "out", "postgresql"),
    ("mysql://u:s3cret@localhost/shop", "out", "mysql"),
    ("odbc:DSN=erp;PWD=s3cret", "out", "odbc"),
    ("t.csv", "mongodb://u:s3cret@localhost/shop", "mongodb"),
    ("t.csv", "hbase+http://localhost:8080/shop", "hbase"),
])
def test_a_missing_connector_is_named(transvase, source, target, feature):
    transvase.write("t.csv", "id\n1\n")
    message = transvase.error("migrate", source, target)
    assert f"-D{feature}=enabled" in message and "s3cret" not in message


@pytest.mark.parametrize("form", ["jsonl", "ejson", "bson", "columns"])
def test_sqlite_goes_to_every_kind_of_folder(transvase, form):
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 1.5);")
    transvase("migrate", "shop.db", "out", "--format", form)
    assert transvase.json("verify", "shop.db", "out")["equal"]


def test_the_missing_page_is_named(transvase):
    assert "-Dpage=enabled" in transvase.error("ui")


def test_one_rank_needs_no_mpi(transvase):
    transvase.sqlite("CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2)")
    transvase.project(sources={"shop": "shop.db"})
    assert "-Dmpi=enabled" in transvase.error("cluster", "distribute", "-n", 2)
    transvase("cluster", "distribute", "-n", 1)
    assert transvase.json("cluster", "query", "-n", 1, "SELECT sum(n) FROM t")["rows"] == [[3]]
