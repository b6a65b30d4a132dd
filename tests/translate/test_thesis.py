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
MOST_STAGES = 225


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


def test_all_pairs_are_proved_in_fewer_stages_than_by_hand(transvase, mongo, shop):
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

    assert theirs == 124 + 139
    assert sum(map(sum, ours.values())) <= MOST_STAGES, ours
