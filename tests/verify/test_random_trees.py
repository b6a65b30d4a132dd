"""On random tables and trees, the verifier and the nesting engine agree, and a changed cell of
the source is always found. TRANSVASE_SEEDS asks for a longer run."""

import os
import random

import pytest

TABLES = 4
KEYS = [", PRIMARY KEY (id)", ", PRIMARY KEY (id, v)", ""]


def link(rng):
    return rng.choice(["NULL", 99, *range(1, 7)])


def create_tables(rng):
    """Each table points to the one before it, and a junction joins every two."""
    sql = []
    for t in range(TABLES):
        parent = f"REFERENCES t{t - 1} (id)" if t else ""
        sql.append(f"CREATE TABLE t{t} (id INTEGER UNIQUE NOT NULL, up INTEGER {parent},"
                   f"v INTEGER NOT NULL, note TEXT {rng.choice(KEYS)})")
        sql += [f"INSERT INTO t{t} VALUES ({i}, {link(rng)}, {rng.randrange(4)}, 'n{i}')"
                for i in rng.sample(range(1, 8), 6)]
        for other in range(t):
            sql.append(f"CREATE TABLE j{other}{t} (a INTEGER REFERENCES t{other} (id),"
                       f"b INTEGER REFERENCES t{t} (id))")
            sql += [f"INSERT INTO j{other}{t} VALUES ({link(rng)}, {link(rng)})" for _ in range(9)]
    return f"BEGIN; {'; '.join(sql)}; COMMIT"


def grow(rng, t, depth, names):
    tree = {"table": f"t{t}", "as": f"n{next(names)}", "embed": []}
    if rng.random() < 0.3:
        tree["where"] = f"v <> {rng.randrange(4)}"
    for _ in range(rng.randrange(3) if depth < 3 else 0):
        other = rng.choice([other for other in range(TABLES) if other != t])
        child = grow(rng, other, depth + 1, names)
        if abs(other - t) > 1 or rng.random() < 0.2:
            child["through"] = f"j{min(t, other)}{max(t, other)}"
        if ("through" in child or other > t) and rng.random() < 0.4:
            child["order_by"] = rng.choice(["v desc", "up"])
        if not child["embed"] and rng.random() < 0.3:
            child["value"] = rng.choice(["up", "note"])
        tree["embed"].append(child)
    return tree


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRANSVASE_SEEDS", 24))))
def test_random_tree(transvase, seed):
    rng = random.Random(seed)
    transvase.sqlite(create_tables(rng))
    tree = grow(rng, rng.randrange(TABLES), 0, iter(range(1000)))
    transvase.project(sources={"s": "shop.db"}, schemas={"s": [tree]})
    form = ["jsonl", "ejson", "bson", "columns"][seed % 4]
    assert transvase.json("migrate", "--to", "out", "--format", form, "--verify")["equal"]

    kept = f"SELECT id FROM {tree['table']} WHERE {tree.get('where', 'true')} LIMIT 1"
    transvase.sqlite(f"UPDATE {tree['table']} SET note = 'changed' WHERE id = ({kept})")
    found = transvase.json("verify", "--to", "out", status=1)["differences"]
    assert any(each["table"] == tree["table"] and "changed" in str(each["source"])
               for each in found)
