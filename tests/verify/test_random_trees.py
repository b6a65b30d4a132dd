"""On random databases and trees the verifier agrees with the nesting engine, and finds a changed
cell of the source. TRANSVASE_SEEDS runs more of them."""

import os
import random

import pytest

from nest import random_shop


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRANSVASE_SEEDS", 32))))
def test_random_tree(transvase, tmp_path, seed):
    chance = random.Random(-seed)
    tables = random_shop.make_database(chance, tmp_path / "shop.db", 300 if seed % 7 == 0 else 14)
    roots = random_shop.make_trees(chance, tables)
    transvase.project(sources={"shop": "shop.db"}, schemas={"s": [root.spec for root in roots]})
    form = ["jsonl", "ejson", "bson", "columns"][seed % 4]
    assert transvase.json("migrate", "--to", "out", "--format", form, "--verify")["equal"]
    limits = ["--threads", 3, "--memory", "64K"]
    assert transvase.json("verify", "--to", "out", *limits)["equal"]

    # A change shows in a second migration exactly if it is in something that the target holds.
    table = chance.choice(tables).name
    column = chance.choice(["n", "s", "r"])
    transvase.sqlite(f"UPDATE {table} SET {column} = 77 WHERE rowid % 5 = 0")
    transvase("migrate", "--to", "again", "--format", form)
    contents = [{path.name: path.read_bytes() for path in (tmp_path / folder).glob("[!_]*")
                 if path.suffix != ".json"} for folder in ("out", "again")]
    is_same = contents[0] == contents[1]
    result = transvase.json("verify", "--to", "out", *limits, status=0 if is_same else 1)
    assert not any("read again" in each["message"] for each in result["differences"])
