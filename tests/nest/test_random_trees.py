"""Random databases and trees, against a naive nester. TRANSVASE_SEEDS runs more of them."""

import json
import os
import random

import pytest

from nest import naive_nester, random_shop

SEEDS = range(int(os.environ.get("TRANSVASE_SEEDS", 60)))


def comparable(documents, expected):
    """As text, so that the order of fields and the types of numbers count."""
    if expected and expected[0]["_id"] == naive_nester.HASHED:
        assert len({document["_id"] for document in documents}) == len(documents)
        documents = [{**document, "_id": naive_nester.HASHED} for document in documents]
    return [json.dumps(document) for document in documents]


@pytest.mark.parametrize("seed", SEEDS)
def test_documents_are_the_naive_ones_at_any_limits(transvase, tmp_path, seed):
    chance = random.Random(seed)
    tables = random_shop.make_database(chance, tmp_path / "shop.db", 600 if seed % 10 == 0 else 14)
    roots = random_shop.make_trees(chance, tables)
    transvase.project(sources={"shop": "shop.db"}, schemas={"s": [root.spec for root in roots]})
    expected = naive_nester.nest(tables, roots)
    form = ["jsonl", "ejson", "bson"][seed % 3]
    suffix = ".bson" if form == "bson" else ".jsonl"

    report = transvase.json("migrate", "--to", "one", "--format", form, "--threads", 1)
    transvase("migrate", "--to", "tight", "--format", form, "--threads", 2 + seed % 3,
              "--memory", "64K")

    assert {path.stem for path in (tmp_path / "one").glob("[!_]*" + suffix)} == set(expected)
    for name, documents in expected.items():
        found = transvase.documents(f"one/{name}{suffix}", extended=form == "ejson")
        assert comparable(found, documents) == [json.dumps(each) for each in documents], name
        assert report["collections"][name]["documents"] == len(documents)
    for path in (tmp_path / "one").glob("[!_]*"):
        assert path.read_bytes() == (tmp_path / "tight" / path.name).read_bytes(), path.name
    for table in tables:
        counts = report["tables"][table.name]
        assert counts["read"] == len(table.rows)
        assert counts["unattached"] == len(expected.get(table.name + "_unattached", []))
    assert transvase.json("verify", "shop.db", "one")["equal"]
