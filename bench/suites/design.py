"""How long `design` takes for many tables and queries, and how near its sizes come."""

import argparse
import contextlib
import json
import random
import sqlite3
import subprocess
from pathlib import Path
from typing import Any

import shop
from timing import PROGRAM, ROOT, compare, measure, ram_folder

Links = list[tuple[int, int]]  # a child and its parent


def make_tables(path: Path, count: int, rows: int, chance: random.Random) -> Links:
    """Each table points to up to three others; one link in twenty may close a cycle."""
    sizes = [chance.randint(rows // 10, 2 * rows) for _ in range(count)]
    links = []
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for table, size in enumerate(sizes):
            parents = sorted({chance.randrange(table if table and chance.random() < 0.95 else count)
                              for _ in range(chance.randint(1, 3))})
            links += [(table, parent) for parent in parents]
            columns = "".join(f", p{parent} INTEGER REFERENCES t{parent}" for parent in parents)
            database.execute(
                f"CREATE TABLE t{table} (id INTEGER PRIMARY KEY, name TEXT, n INTEGER{columns})")
            database.executemany(
                f"INSERT INTO t{table} VALUES (?, ?, ?{', ?' * len(parents)})",
                ((row, f"name {row}", chance.randrange(1000),
                  *(chance.randrange(sizes[parent]) for parent in parents)) for row in range(size)))
    return links


def make_query(links: Links, chance: random.Random) -> str:
    tables = [chance.choice(links)[0]]
    if chance.random() < 0.1:
        return f"UPDATE t{tables[0]} SET n = ? WHERE id = ?"
    sql = f"SELECT * FROM t{tables[0]}"
    for _ in range(chance.randint(0, 5)):
        child, parent = chance.choice([link for link in links
                                       if (link[0] in tables) != (link[1] in tables)])
        tables.append(parent if child in tables else child)
        sql += f" JOIN t{tables[-1]} ON t{child}.p{parent} = t{parent}.id"
    return f"{sql} WHERE t{chance.choice(tables)}.{chance.choice(['id = ?', 'n < 20', 'name = ?'])}"


def result_of(*arguments: str | Path) -> Any:
    return json.loads(subprocess.check_output([PROGRAM, *arguments, "--json", "--quiet"]))


def time_many_tables(scratch: Path, options: argparse.Namespace) -> None:
    chance = random.Random(1)
    links = make_tables(scratch / "many.db", options.tables, 1000, chance)
    (scratch / "many.sql").write_text("".join(
        f"-- weight: {chance.randint(1, 100)}\n{make_query(links, chance)};\n"
        for _ in range(options.queries)))
    for objective in ("cost", "paths"):
        command: list[str | Path] = [PROGRAM, "design", "many.db", "--workload", "many.sql",
                                     "--objective", objective]
        compare(f"{options.tables} tables, {options.queries} queries, by {objective}",
                options.rounds, lambda: measure(command, scratch))


def check_sizes(scratch: Path, orders: int) -> None:
    cases = json.loads((ROOT / "tests/cases/metrics.json").read_text())
    (scratch / "shop.sql").write_text(
        "\n".join(cases["experiments"]["table_8_2"]["queries"].values()))
    source = shop.csv_folder(orders)
    workload: list[str | Path] = ["--workload", scratch / "shop.sql"]
    for name, schema in result_of("design", source, *workload)["schemas"].items():
        migrated = result_of("migrate", source, scratch / "out", *workload, "--schema", name,
                             "--format", "bson", "--replace")
        written = sum(collection["bytes"] for collection in migrated["collections"].values())
        print(f"{source.name}, {name} | {written:,} bytes of BSON"
              f" | estimate {schema['estimated_bytes'] / written - 1:+.1%}", flush=True)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench/run design", description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--orders", type=int, default=30000, help="in the DVD shop")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)
    with ram_folder() as scratch:
        time_many_tables(scratch, options)
        check_sizes(scratch, options.orders)
