"""Shapes of data that nothing was tuned to, at two sizes, beside DuckDB and in every format."""

import argparse
import json
from pathlib import Path

import shapes
from timing import PROGRAM, Cost, compare, empty, measure, ram_folder, tool

FORMATS = ["jsonl", "ejson", "bson", "columns"]


def time_shape(name: str, tables: list[shapes.Table], scratch: Path,
               options: argparse.Namespace) -> None:
    csv = shapes.csv_folder(name, tables)
    project = scratch / "transvase.yaml"
    out = scratch / "out"
    project.write_text(json.dumps({"version": 1, "sources": {"data": str(csv)},
                                   "schemas": {"tree": [shapes.tree(tables)]},
                                   "migrate": {"to": "out/"}}))

    def migrate(to_format: str = "jsonl") -> Cost:
        empty(out)
        return measure([PROGRAM, "migrate", "-p", project, "--format", to_format])

    def duckdb() -> Cost:
        empty(out)
        return measure([tool("duckdb"), "-c", shapes.duckdb_script(tables, out / "peer")], csv)

    compare(f"{name}, {tables[-1].rows:,} rows", options.rounds, migrate, DuckDB=duckdb)
    for to_format in options.formats:
        written = migrate(to_format)
        verified = measure([PROGRAM, "verify", "-p", project])
        print(f"  {to_format}: migrate {written.seconds:.3f} s, verify {verified.seconds:.3f} s")


def main(arguments: list[str]) -> None:
    names = list(shapes.shapes(1 << 10))
    parser = argparse.ArgumentParser(prog="bench/run shapes", description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=names, default=names)
    parser.add_argument("--rows", nargs="+", type=int, default=[300_000, 3_000_000])
    parser.add_argument("--formats", nargs="*", choices=FORMATS, default=FORMATS)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)
    with ram_folder() as scratch:
        for name in options.shapes:
            for rows in options.rows:
                time_shape(name, shapes.shapes(rows)[name], scratch, options)
