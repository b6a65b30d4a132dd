"""Course and report queries on the public samples, under the flat schema and the designed one."""

from pathlib import Path

import pytest

QUERIES = Path(__file__).parent / "queries"
SAMPLES = {"chinook": "chinook_sqlite", "sakila": "sakila_sqlite", "northwind": "northwind_sqlite",
           "chinook_postgres": "chinook_postgres", "sakila_mysql": "sakila_mysql"}


@pytest.mark.parametrize("schema", ["flat", "workload"])
@pytest.mark.parametrize("name", SAMPLES)
def test_every_query_is_proved(transvase, mongo, request, name, schema):
    sample = request.getfixturevalue(SAMPLES[name])
    places = [getattr(sample, "url", sample), mongo.url, "--workload", QUERIES / f"{name}.sql"]
    transvase("migrate", *places, "--schema", schema)

    results = transvase.json("translate", *places, "--prove", status=None)["queries"]

    faults = [f"{query}: {result.get('difference') or result['unsupported']}"
              for query, result in results.items() if not result.get("proved")]
    assert results and not faults, "\n".join(faults)
