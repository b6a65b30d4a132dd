"""migrate -n gives what one process does. TRANSVASE_SEEDS runs more random trees."""

import os
import random

import pytest

import faults
from cluster import jobs
from nest import random_shop

SHOP = """
CREATE TABLE films (id INT, title TEXT);
CREATE TABLE actors (id INT PRIMARY KEY, name TEXT);
CREATE TABLE roles (film INT, actor INT REFERENCES actors (id));
CREATE TABLE log (line TEXT);
INSERT INTO films VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
INSERT INTO actors VALUES (1, 'x'), (2, 'y');
INSERT INTO log VALUES ('same'), ('other'), ('same'), ('same');
"""


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!_]*")}


def check_same(transvase, ranks, *options):
    alone = transvase.json("migrate", "--to", "one", *options)
    together = jobs.run(transvase, ranks, "migrate", "--to", "many", "--verify", *options).json
    assert files(transvase.folder / "many") == files(transvase.folder / "one")
    assert together["equal"] and all(
        together[part] == alone[part] for part in ["collections", "tables", "notes"])
    return together


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRANSVASE_SEEDS", 5))))
def test_random_trees_have_the_same_bytes(transvase, seed):
    chance = random.Random(seed)
    tables = random_shop.make_database(chance, transvase.folder / "shop.db", [600, 14][seed % 2])
    trees = [root.spec for root in random_shop.make_trees(chance, tables)]
    transvase.project(sources={"shop": "shop.db"}, schemas={"s": trees})
    check_same(transvase, 2 + seed % 2, "--format", ["jsonl", "ejson", "bson"][seed % 3],
               *["--memory", "64K", "--threads", 2] * (seed % 4 == 0))


@pytest.mark.parametrize("form", ["jsonl", "columns"])
def test_what_no_rank_sees_alone(transvase, form):
    """A key that repeats, and equal rows, on different ranks; a stray on the last rank."""
    transvase.sqlite(SHOP + "INSERT INTO roles VALUES (1, 1), (4, 9), (4, 2), (4, 2), (8, 1);"
                     "CREATE TABLE tags (id INT); INSERT INTO tags VALUES (1), (2), (3), (1)")
    transvase.project(
        sources={"shop": {"at": "shop.db", "keys": {"films": ["id"], "tags": ["id"]},
                          "links": ["roles(film) -> films(id)"]}},
        schemas={"s": [{"table": "films", "embed": [{"table": "actors", "through": "roles"}]}]})
    assert check_same(transvase, 3, "--format", form)["tables"]["roles"]["unattached"] == 2
    assert transvase.json("verify", "--to", "many")["equal"]


def test_postgres_to_mongodb(transvase, postgres, mongo):
    postgres.execute(SHOP + "INSERT INTO roles VALUES (1, 1), (4, 2), (3, NULL)")
    source = postgres.login().url
    result = jobs.run(transvase, 3, "migrate", source, mongo.url).json
    assert result["collections"]["log"]["documents"] == 4
    assert mongo.connection.log.count_documents({}) == 4
    assert transvase.json("verify", source, mongo.url)["equal"]


def test_a_killed_rank_leaves_the_target_whole(transvase):
    transvase.sqlite(SHOP)
    transvase("migrate", "shop.db", "out")
    before = files(transvase.folder / "out")
    transvase.sqlite("UPDATE films SET title = 'new'; UPDATE actors SET name = 'new'")
    # Only a rank other than 0 syncs a staged file before the last one is written.
    fault = faults.Fault(transvase.folder, "kill", at=2, match="fsync")
    result = jobs.run(transvase, 2, "migrate", "shop.db", "out", "--replace", env=fault.env,
                      status=3)
    assert fault.struck and "rank 1" in result.json["error"]
    assert files(transvase.folder / "out") == before
    jobs.run(transvase, 2, "migrate", "shop.db", "out", "--replace")
    assert transvase.json("verify", "shop.db", "out")["equal"]


@pytest.mark.parametrize("tree, source", [
    ({"embed": [{"table": "part"}]}, {"keys": {"v": ["id"]}, "links": ["part(id) -> v(id)"]}),
    ({"exclude": ["id"]}, {}),
    ({"exclude": ["id", "n"], "fields": {"twice": "2 * id"}}, {})])
def test_each_rank_may_get_the_rows_in_another_order(transvase, postgres, tree, source):
    postgres.execute("CREATE TABLE t AS SELECT i AS id, i / 9 AS n FROM generate_series(1, 900) i;"
                     "CREATE TABLE part AS SELECT i AS id FROM generate_series(0, 900, 2) i;"
                     "CREATE VIEW v AS SELECT * FROM t ORDER BY random()")
    transvase.project(sources={"shop": {"at": postgres.url} | source},
                      schemas={"s": [{"table": "v"} | tree]}, migrate={"rest": "drop"})
    transvase("migrate", "--to", "one")
    assert jobs.run(transvase, 3, "migrate", "--to", "many", "--verify").json["equal"]
    one, many = ({name: sorted(text.splitlines())
                  for name, text in files(transvase.folder / folder).items()}
                 for folder in ("one", "many"))
    assert many == one and len(many["v.jsonl"]) == 900


@pytest.mark.parametrize("tree", [{"table": "v"}, {"table": "t", "embed": [{"table": "v"}]}])
def test_ranks_that_read_different_rows_change_nothing(transvase, tree):
    transvase.sqlite("CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (1), (2);"
                     "CREATE VIEW v AS SELECT n, random() AS r FROM t")
    transvase.project(sources={"shop": {"at": "shop.db", "links": ["v(n) -> t(n)"]}},
                      schemas={"s": [tree]})
    result = jobs.run(transvase, 2, "migrate", "--to", "out", status=3)
    assert "read different rows" in result.json["error"]
    assert not (transvase.folder / "out").exists()
