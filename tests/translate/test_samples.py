"""Course, report and ORM queries on the public samples, under the flat and the designed schema."""

import os
from pathlib import Path

import pytest

QUERIES = Path(__file__).parent / "queries"
SAMPLES = {"chinook": "chinook_sqlite", "sakila": "sakila_sqlite", "northwind": "northwind_sqlite",
           "northwind_harder": "northwind_sqlite", "chinook_postgres": "chinook_postgres",
           "sakila_mysql": "sakila_mysql", "chinook_orm": "chinook_sqlite",
           "chinook_postgres_orm": "chinook_postgres", "sakila_mysql_orm": "sakila_mysql"}
# TRANSVASE_SEEDS, which lengthens the random tests, also runs every sample under both schemas.
CASES = [(name, schema) for name in SAMPLES for schema in ("flat", "workload")
         if "TRANSVASE_SEEDS" in os.environ or schema == "flat" and name != "sakila"
         or name == "chinook"]


@pytest.mark.parametrize("name, schema", CASES)
def test_every_query_is_proved(transvase, mongo, request, name, schema):
    sample = request.getfixturevalue(SAMPLES[name])
    places = [getattr(sample, "url", sample), mongo.url, "--workload", QUERIES / f"{name}.sql"]
    transvase("migrate", *places, "--schema", schema)

    results = transvase.json("translate", *places, "--prove", status=None)["queries"]

    faults = [f"{query}: {result.get('difference') or result['unsupported']}"
              for query, result in results.items() if not result.get("proved")]
    assert results and not faults, "\n".join(faults)
