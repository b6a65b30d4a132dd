"""MongoDB as a target: documents, indexes, what a replaced collection keeps, and connecting."""

import datetime
from pathlib import Path

import pymongo
import pytest

import faults
import servers
from connect import swap


def names(mongo):
    return sorted(mongo.connection.list_collection_names())


def test_many_batches_and_an_empty_collection_arrive(transvase, mongo):
    transvase.sqlite("""
        CREATE TABLE vacant(id INTEGER PRIMARY KEY); CREATE TABLE t(id INTEGER PRIMARY KEY, v TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
        INSERT INTO t SELECT i, hex(zeroblob(iif(i = 7, 7000000, i))) FROM n""")
    transvase("migrate", "shop.db", mongo.url + "?w=0", "--verify")
    assert names(mongo) == ["_transvase", "t", "vacant"]
    assert {(found["_id"], len(found["v"])) for found in mongo.connection.t.find()} \
        == {(i, 14000000 if i == 7 else 2 * i) for i in range(1, 2001)}
    transvase("verify", "shop.db", mongo.url)
    mongo.connection.t.delete_one({"_id": 9})
    transvase("verify", "shop.db", mongo.url, status=1)


@pytest.mark.parametrize("memory", ["1G", "1M"])
def test_shuffled_keys_of_each_kind_reach_their_own_collections(transvase, mongo, memory):
    keys = {"numbers": "i * 7919 % 5003 - 2500, 0", "words": "'k' || (i * 7919 % 5003), 0",
            "blobs": "CAST(i * 7919 % 5003 AS BLOB), 0", "pairs": "i % 7, i * 7919 % 5003"}
    transvase.sqlite("".join(f"""
        CREATE TABLE {name}(a, b, PRIMARY KEY ({'a, b' if name == 'pairs' else 'a'}));
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
        INSERT INTO {name} SELECT {key} FROM n;""" for name, key in keys.items()))
    transvase("migrate", "shop.db", mongo.url, "--memory", memory)
    for name in keys:
        assert sorted((found["a"], found["b"]) for found in mongo.connection[name].find()) \
            == sorted(transvase.query(f"SELECT a, b FROM {name}"))


def test_unique_indexes_exempt_null_and_serve_queries(transvase, mongo):
    values = {"t": "a", "i": -5, "d": datetime.datetime(1900, 1, 2), "b": b"\0", "f": True}
    transvase.sqlite("""
        CREATE TABLE u(id INTEGER PRIMARY KEY, t TEXT, i INT, d DATE, b BLOB, f BOOLEAN);
        INSERT INTO u VALUES (1, 'a', -5, '1900-01-02', x'00', 1); INSERT INTO u(id) VALUES (2), (3)
        """)
    indexes = [{"columns": [field], "unique": True} for field in values]
    transvase.project(sources={"shop": "shop.db"},
                      schemas={"flat": [{"table": "u", "indexes": indexes}]})
    transvase("migrate", "--to", mongo.url)
    for field, value in values.items():
        with pytest.raises(pymongo.errors.DuplicateKeyError):
            mongo.connection.u.insert_one({field: value})
        plan = mongo.connection.u.find({field: value}).explain()["queryPlanner"]["winningPlan"]
        assert f"{field}_1_unique" in str(plan)


def test_a_replaced_collection_keeps_its_indexes_validator_and_options(transvase, mongo):
    swap.make_sources(transvase)
    kept = mongo.connection.create_collection(
        "kept", validator={"v": {"$type": "string"}}, validationLevel="moderate",
        collation={"locale": "fr"})
    kept.create_index([("v", -1)], name="mine", unique=True)
    kept.create_index([("v", "text")], collation={"locale": "simple"})
    mongo.connection.other.insert_one({"_id": "mine"})
    before = kept.options(), kept.index_information()

    message = transvase.error("migrate", "new.db", mongo.url)
    assert "kept" in message and "--replace" in message
    assert names(mongo) == ["kept", "other"]
    transvase("migrate", "new.db", mongo.url, "--replace")
    assert (kept.options(), kept.index_information()) == before
    assert list(kept.find()) == swap.NEW["kept"]
    assert list(mongo.connection.other.find()) == [{"_id": "mine"}]


@pytest.mark.parametrize("prepare, status, cause", [
    (lambda db: db.create_collection("t", validator={"id": 0}), 2, "validation"),
    (lambda db: db.t.create_index("v", unique=True), 2, "duplicate key"),
    (lambda db: db.create_collection("t", capped=True, size=4096, max=1), 3, "kept 1 of the 2"),
    (lambda db: db.command("create", "t", viewOn="other", pipeline=[]), 2, "not an ordinary")])
def test_documents_that_the_old_rules_would_lose_stop_the_run(transvase, mongo, prepare, status,
                                                              cause):
    transvase.sqlite("CREATE TABLE t(id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1,0), (2,0)")
    prepare(mongo.connection)
    before = names(mongo)
    assert cause in transvase.error("migrate", "shop.db", mongo.url, "--replace", status=status)
    assert names(mongo) == before and mongo.connection.t.count_documents({}) == 0


def test_the_schema_becomes_the_validator_on_request(transvase, mongo):
    swap.make_sources(transvase)
    kept = mongo.connection.create_collection("kept", validator={"v": "old"})
    transvase("migrate", "new.db", mongo.url, "--replace", "--validator")
    assert kept.count_documents(kept.options()["validator"]) == 1
    with pytest.raises(pymongo.errors.WriteError):
        kept.insert_one({"_id": 5, "id": "five", "v": "old"})


def test_logging_in(transvase, mongo):
    swap.make_sources(transvase)
    login = mongo.login()
    message = transvase.error("migrate", "new.db", login.wrong_url, status=3)
    assert "Authentication failed" in message and "s3cret" not in message
    result = transvase("migrate", "new.db", login.url + "?tsl=true")
    assert "tsl" in result.stdout + result.stderr
    assert "s3cret" not in result.stdout + result.stderr + str(
        list(mongo.connection["_transvase"].find()))


def test_wrong_places_are_named(transvase, mongo):
    swap.make_sources(transvase)
    nobody = f"mongodb://{servers.HOST}:{servers.free_port()}"
    assert "refused" in transvase.error("migrate", "new.db", nobody + "/shop", status=3)
    assert "names no database" in transvase.error("migrate", "new.db", nobody)
    assert "tlsCAFile" in transvase.error("migrate", "new.db", mongo.url + "?tls=true", status=3)
    assert "only the format" in transvase.error("migrate", "new.db", mongo.url, "--format", "jsonl")
    assert "no manifest" in transvase.error("verify", "new.db", mongo.url)
    assert names(mongo) == []


def test_the_driver_keeps_no_counters_that_a_killed_run_would_leave(transvase):
    swap.make_sources(transvase)
    with faults.paused(transvase, "migrate", "new.db", "out", match="kept.jsonl") as run:
        assert not Path(f"/dev/shm/mongoc-{run.pid}").exists()


def test_a_manifest_larger_than_a_document(transvase, mongo):
    transvase.sqlite("".join(
        f"CREATE TABLE t{table} ({', '.join(f'c{i}_' + 'é' * 5000 for i in range(300))});"
        for table in range(3)))
    transvase("migrate", "shop.db", mongo.url)
    assert transvase.json("verify", "shop.db", mongo.url)["equal"]
