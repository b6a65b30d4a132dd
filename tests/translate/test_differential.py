"""Random queries over random schemas, against SQLite. TRANSVASE_SEEDS=100 runs 5,000 of them."""

import collections
import datetime
import json
import os
import random

import pytest
from bson import Decimal128, json_util

from translate import random_queries

# Seeds 4 and 5 are the first whose queries read unattached rows.
SEEDS = range(3, 3 + int(os.environ.get("TRANSVASE_SEEDS", 3)))
QUERIES_A_SEED = 50


def comparable(value):
    if isinstance(value, Decimal128):
        value = value.to_decimal()
    if isinstance(value, datetime.datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return value if value is None or isinstance(value, str) else f"{float(value) + 0:.9g}"


def as_multiset(rows):
    return collections.Counter(tuple(map(comparable, row)) for row in rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_pipelines_give_what_sqlite_does(transvase, mongo, tmp_path, seed):
    chance = random.Random(seed)
    tables = random_queries.make_database(chance, tmp_path / "shop.db", [8, 14, 60][seed % 3],
                                          strict=seed % 2 == 1)
    writer = random_queries.Writer(chance, tables)
    queries = [writer.query() for _ in range(QUERIES_A_SEED)]
    transvase.write("queries.sql", ";\n".join(queries))
    transvase.project(sources={"shop": "shop.db"}, workload="queries.sql",
                      schemas={"s": random_queries.make_schema(chance, tables)},
                      migrate={"to": mongo.url})
    transvase("migrate")

    results = transvase.json("translate", "--prove", status=None)["queries"].values()

    assert len(results) == len(queries)
    faults = [f"{query}\n  {result.get('difference') or result['unsupported']}"
              for query, result in zip(queries, results) if not result.get("proved")]
    assert not faults, "\n".join(faults)
    # The same again without the program's own prover, where the rows are flat and fixed.
    for query, result in zip(queries, results):
        if not query.startswith("SELECT * ") and " LIMIT " not in query:
            pipeline = json_util.loads(json.dumps(result["pipeline"]))
            documents = mongo.connection[result["collection"]].aggregate(pipeline)
            found = as_multiset(document.values() for document in documents)
            assert found == as_multiset(transvase.query(query)), query
