"""The sample databases migrate and verify from each kind of source to each kind of target."""

import pytest

from connect.hbase import mock

CHINOOK = [
    {"table": "artist", "embed": [{"table": "album", "embed": [
        {"table": "track", "embed": [{"table": "genre"}]}]}]},
    {"table": "customer", "embed": [{"table": "invoice"}, {"table": "employee"}]},
]
SAKILA = [
    {"table": "film", "embed": [
        {"table": "actor", "through": "film_actor"},
        {"table": "film_category", "value": "category_id"},
        {"table": "language", "via": ["language_id"]}]},
    {"table": "customer", "embed": [{"table": "payment"}, {"table": "address", "embed": [
        {"table": "city", "embed": [{"table": "country"}]}]}]},
]
SOURCES = ["chinook_sqlite", "chinook_mysql", "chinook_postgres", "sakila_sqlite", "sakila_mysql"]


@pytest.fixture(params=["jsonl", "ejson", "bson", "columns", "mongodb", "hbase"])
def target(request):
    """The place, and the options that choose its format."""
    if request.param == "hbase":
        with mock.serving() as hbase:
            hbase.most_cells = 100_000
            yield hbase.url, []
    elif request.param == "mongodb":
        yield request.getfixturevalue("mongo").url, []
    else:
        yield "out", ["--format", request.param]


def place_of(request, name):
    source = request.getfixturevalue(name)
    return getattr(source, "url", source)


@pytest.mark.parametrize("name", SOURCES)
def test_to_every_target(transvase, request, name, target):
    place, options = target
    is_chinook = name.startswith("chinook")
    transvase.project(sources={"sample": place_of(request, name)},
                      schemas={"nested": CHINOOK if is_chinook else SAKILA})
    migrated = transvase.json("migrate", "--to", place, *options)
    verified = transvase.json("verify", "--to", place)["verified"]
    counts = {name.lower(): each["documents"] for name, each in verified.items()}
    assert counts == {name.lower(): each["documents"]
                      for name, each in migrated["collections"].items()}
    assert counts["customer"] == (59 if is_chinook else 599)


@pytest.mark.parametrize("name", [*SOURCES, "northwind_sqlite"])
def test_with_no_project_file(transvase, request, name):
    transvase("migrate", place_of(request, name), "out", "--format", "bson")
    assert transvase.json("verify", place_of(request, name), "out")["equal"]


def test_a_changed_cell_in_hbase(transvase):
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY, n); INSERT INTO t VALUES (1, 20)")
    with mock.serving() as hbase:
        transvase("migrate", "shop.db", hbase.url)
        hbase.tables["shop:t"]["1"]["t:n"] = "21"
        [found] = transvase.json("verify", "shop.db", hbase.url, status=1)["differences"]
    assert found["message"] == 't 1, n: the source has "20", the target has "21"'
