"""Seeded queries give the rows of one database, however the tables are spread.

TRANSVASE_SEEDS=N tries every layout on every number of ranks, with N seeds."""

import itertools
import os

import pytest

import support
from cluster import jobs, random_queries
from cluster.random_queries import LAYOUTS

SEEDS = int(os.environ.get("TRANSVASE_SEEDS", 0))
CASES = list(itertools.product(range(SEEDS), [1, 2, 3, 8], LAYOUTS)) or [
    (seed, *case) for seed, case in enumerate(
        [(1, "ranged"), *itertools.product([2, 3], LAYOUTS), (8, "apart"), (8, "ranged")])]


def compare(transvase, ranks, queries, answer, *options):
    jobs.run(transvase, ranks, "cluster", "distribute", *options)
    transvase.write("queries.sql", ";\n".join(queries))
    results = jobs.run(transvase, ranks, "cluster", "query", "--workload", "queries.sql",
                       *options).json["queries"]
    assert len(results) == len(queries)
    for sql, result in zip(queries, results.values()):
        assert "rows" in result, (sql, result)
        assert random_queries.same_rows(sql, result["rows"], answer(sql)), (
            sql, [step["sql"] for step in result["supersteps"]])
    return [step for result in results.values() for step in result["supersteps"]]


@pytest.mark.parametrize("seed, ranks, layout", CASES)
def test_sqlite_nodes(transvase, seed, ranks, layout):
    transvase.sqlite(";".join(random_queries.tables(seed, " COLLATE NOCASE" * (seed % 2))))
    transvase.project(sources={"shop": "shop.db"}, cluster={"layouts": {layout: LAYOUTS[layout]}})
    queries = random_queries.queries(f"{seed}{ranks}{layout}", "sqlite", 40 if ranks == 8 else 120)
    steps = compare(transvase, ranks, queries, transvase.query, "--buffer", 200 * ranks)
    assert max(step["rounds"] for step in steps) > 2
    assert ranks == 1 or {"broadcast", "repartition"} <= {step["exchange"] for step in steps}


@pytest.mark.parametrize("seed", range(SEEDS or 1))
@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_server_nodes(transvase, request, kind, seed):
    source = request.getfixturevalue(kind)
    for statement in random_queries.tables(seed):
        source.execute(statement)
    layout = list(LAYOUTS)[(seed + 1) % len(LAYOUTS)]
    transvase.project(sources={"shop": source.url},
                      cluster={"nodes": source.url + "_{rank}", "layouts": {"l": LAYOUTS[layout]}})
    try:
        compare(transvase, 2, random_queries.queries(seed, kind, 60), source.execute)
    finally:
        for rank in range(2):
            support.server(kind).drop(f"{source.name}_{rank}")


def test_a_server_is_the_source_of_sqlite_nodes(transvase, postgres):
    for statement in random_queries.tables(1):
        postgres.execute(statement)
    transvase.project(sources={"shop": postgres.url}, cluster={"layouts": {"l": LAYOUTS["apart"]}})
    # The server's locale orders words otherwise than SQLite does.
    queries = [sql for sql in random_queries.queries(1, "postgres", 150) if "word" not in sql]
    compare(transvase, 2, queries, postgres.execute)
