"""Every schema and query of the thesis's Tables 8.2 and 8.9, proved on the DVD shop."""

import contextlib
import csv
import json
import sqlite3
import subprocess
import sys

import pytest

import support

EXPERIMENTS = json.loads((support.ROOT / "tests/cases/metrics.json").read_text())["experiments"]


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "csv"
    subprocess.run([sys.executable, support.ROOT / "bench/gen_dvd.py", "--out", folder,
                    "--orders", "400"], check=True)
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript((folder / "schema.sql").read_text())
        for path in folder.glob("*.csv"):
            header, *rows = csv.reader(path.read_text().splitlines())
            marks = ", ".join("?" * len(header))
            connection.executemany(f"INSERT INTO {path.stem} VALUES ({marks})",
                                   [[cell or None for cell in row] for row in rows])
        connection.commit()


def prove_all(transvase, mongo):
    """Returns the stages of each query under each schema, and the thesis's total."""
    ours, theirs = {}, 0
    for name, experiment in EXPERIMENTS.items():
        transvase.write("queries.sql", "\n".join(experiment["queries"].values()))
        transvase.project(sources={"shop": "shop.db"}, workload="queries.sql",
                          schemas=experiment["schemas"], migrate={"to": mongo.url})
        for schema, expected in experiment["expected"].items():
            transvase("migrate", "--schema", schema, "--replace")
            results = transvase.json("translate", "--schema", schema, "--prove")["queries"]
            assert all(result["proved"] for result in results.values()), schema
            if name != "table_7_1":
                ours[schema] = [len(result["pipeline"]) for result in results.values()]
                theirs += sum(query["stages"] for query in expected["queries"].values())
    return ours, theirs


def test_all_pairs_are_proved_in_fewer_stages_than_by_hand(transvase, mongo, shop):
    ours, theirs = prove_all(transvase, mongo)
    assert theirs == 124 + 139
    assert sum(map(sum, ours.values())) <= theirs * 2 / 3, ours


def test_all_pairs_are_proved_with_orphans_and_empty_parents(transvase, mongo, shop, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.executescript("""
            DELETE FROM customers WHERE id_customer % 5 = 0;
            DELETE FROM orders WHERE id_order % 3 = 1;
            DELETE FROM orderlines WHERE orderid % 4 = 2;
            DELETE FROM products WHERE id_prod % 7 = 0;
            DELETE FROM inventory WHERE prod_id % 4 = 0;
            UPDATE orders SET orderdate = '2009-01-01' WHERE id_order % 5 < 2;
            UPDATE orderlines SET orderdate = '2009-01-01' WHERE orderlineid % 5 = 0;""")
    prove_all(transvase, mongo)
