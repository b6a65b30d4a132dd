"""A folder as a target: its files, what it refuses, and the tools that load it."""

import json
import subprocess

import pytest

import support
from connect import swap

SHOP = """
    CREATE TABLE users(id INTEGER PRIMARY KEY, email TEXT UNIQUE, born DATE, paid DECIMAL(6,2));
    INSERT INTO users VALUES (1, 'a@example.org', '2001-02-03', 1.25), (2, NULL, NULL, NULL),
                             (3, NULL, NULL, NULL);
    CREATE TABLE "c++ 100%"(id INTEGER PRIMARY KEY); INSERT INTO "c++ 100%" VALUES (1);
    CREATE TABLE vacant(id INTEGER PRIMARY KEY);
"""


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_manifest(transvase, **stored):
    path = transvase.folder / "out/_transvase.json"
    manifest = json.loads(path.read_text())
    manifest["stored"].update(stored)
    path.write_text(json.dumps(manifest))


@pytest.mark.parametrize("name", ["kept.jsonl", "kept.schema.json"])
def test_a_name_in_the_way_is_refused_until_replace(transvase, name):
    swap.make_sources(transvase)
    path = transvase.write(f"out/{name}", "mine")
    path.chmod(0o600)
    message = transvase.error("migrate", "new.db", "out")
    assert name in message and "--replace" in message
    assert listing(path.parent) == {name: b"mine"}
    transvase("migrate", "new.db", "out", "--replace")
    assert path.read_text() != "mine" and path.stat().st_mode & 0o777 == 0o600


def test_replace_removes_what_the_old_manifest_names_and_no_more(transvase, tmp_path):
    swap.make_sources(transvase)
    transvase.write("out/mine.jsonl", "{}\n")
    transvase("migrate", "old.db", "out", "--format", "bson")
    transvase("migrate", "new.db", "out", "--replace")
    assert set(listing(tmp_path / "out")) == {
        "_transvase.json", "mine.jsonl", "kept.jsonl", "kept.schema.json", "added.jsonl",
        "added.schema.json"}


def test_places_that_cannot_take_the_files(transvase, tmp_path):
    swap.make_sources(transvase)
    transvase.write("file", "mine")
    transvase.write("out/kept.jsonl/mine", "mine")
    assert "not a folder" in transvase.error("migrate", "new.db", "file")
    assert "not a folder" in transvase.error("migrate", "new.db", "file/below")
    assert "not an ordinary file" in transvase.error("migrate", "new.db", "out", "--replace")
    assert "cannot hold documents" in transvase.error("migrate", "new.db", "old.db")
    assert "jsonl" in transvase.error("migrate", "new.db", "other", "--format", "json")
    assert "no manifest" in transvase.error("verify", "new.db", "out")
    assert "does not exist" in transvase.error("verify", "new.db", "other")
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize("stored, cause", [
    ({"version": 2}, "newer"), ({"entries": ["../old.db"]}, "damaged"), ({"format": 1}, "damaged")])
def test_a_manifest_that_cannot_be_trusted_removes_nothing(transvase, tmp_path, stored, cause):
    swap.make_sources(transvase)
    transvase("migrate", "old.db", "out")
    edit_manifest(transvase, **stored)
    before = listing(tmp_path / "out")
    assert cause in transvase.error("migrate", "new.db", "out", "--replace")
    assert listing(tmp_path / "out") == before and (tmp_path / "old.db").exists()


@pytest.mark.parametrize("format", ["jsonl", "bson"])
def test_documents_of_any_size_are_read_back(transvase, tmp_path, format):
    transvase.sqlite("""
        CREATE TABLE t(id INTEGER PRIMARY KEY, v TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
        INSERT INTO t SELECT i, hex(zeroblob(iif(i % 1000 = 0, 700000, i % 700))) FROM n""")
    transvase("migrate", "shop.db", "out", "--format", format, "--verify", "--threads", 3)
    path = tmp_path / f"out/t.{format}"
    assert [document["id"] for document in transvase.documents(path)] == list(range(1, 3001))
    path.write_bytes(path.read_bytes()[:-1])
    transvase("verify", "shop.db", "out", status=0 if format == "jsonl" else 1)


def test_mongorestore_loads_data_indexes_and_validators(transvase, tmp_path, mongo):
    transvase.sqlite(SHOP)
    report = transvase.json("migrate", "shop.db", "out", "--format", "bson", "--validator")
    subprocess.run([support.tool("mongorestore"), "--port", str(mongo.server.port), "--stopOnError",
                    "-d", mongo.name, tmp_path / "out"], check=True)
    database = mongo.connection
    assert {name: database[name].count_documents({}) for name in database.list_collection_names()} \
        == {name: counts["documents"] for name, counts in report["collections"].items()}
    assert list(database.users.find().sort("_id")) == transvase.documents("out/users.bson")
    assert database.users.index_information()["email_1_unique"]["unique"]
    assert database.users.options()["validator"] \
        == json.loads((tmp_path / "out/users.schema.json").read_text())


def test_mongoimport_loads_ejson_as_the_same_documents(transvase, tmp_path, mongo):
    transvase.sqlite(SHOP)
    transvase("migrate", "shop.db", "out", "--format", "ejson")
    transvase("migrate", "shop.db", "dump", "--format", "bson")
    subprocess.run([support.tool("mongoimport"), "--port", str(mongo.server.port), "--stopOnError",
                    "-d", mongo.name, tmp_path / "out/users.jsonl"], check=True)
    assert list(mongo.connection.users.find().sort("_id")) == transvase.documents("dump/users.bson")


@pytest.mark.parametrize("name", ["out.json", "a/out.JSONL", "out.csv", "out.bson", "out.parquet"])
def test_a_target_that_is_named_like_a_file_is_refused(transvase, tmp_path, name):
    transvase.write("t.csv", "n\n1\n")
    assert "--format" in transvase.error("migrate", "t.csv", name)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    transvase("migrate", "t.csv", name + "/")
    transvase("migrate", "t.csv", name, "--replace")
