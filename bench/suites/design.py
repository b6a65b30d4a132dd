"""How long `design` takes for many tables and queries, and how near its sizes come."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import shop
import tangle
from timing import PROGRAM, compare, measure, ram_folder


def result_of(*arguments: str | Path) -> Any:
    return json.loads(subprocess.check_output([PROGRAM, *arguments, "--json", "--quiet"]))


def time_many_tables(scratch: Path, options: argparse.Namespace) -> None:
    database, workload = tangle.files(options.tables, options.queries)
    for objective in ("cost", "paths"):
        command: list[str | Path] = [PROGRAM, "design", database, "--workload", workload,
                                     "--objective", objective]
        compare(f"{options.tables} tables, {options.queries} queries, by {objective}",
                options.rounds, lambda: measure(command, scratch))


def check_sizes(scratch: Path, orders: int) -> None:
    source = shop.csv_folder(orders)
    workload: list[str | Path] = ["--workload", shop.workload(scratch)]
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
