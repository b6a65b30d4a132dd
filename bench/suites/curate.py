"""Resolving large logs, and what corrections add to a migration."""

import argparse
import json
import random
from pathlib import Path

import shop
from suites.migrate import TREES
from timing import PROGRAM, Cost, compare, empty, measure, ram_folder

PEOPLE = 50
Fixes = list[tuple[str, int, str, object, str, object]]


def write_project(folder: Path, source: Path, name: str, log: str) -> Path:
    path = folder / name
    path.write_text(json.dumps({
        "version": 1,
        "sources": {"shop": str(source)},
        "schemas": {"tree": [{"table": "orders", "embed": TREES["orders"]}]},
        "migrate": {"to": "out/", "rest": "drop"},
        "curation": {"log": log},
    }))
    return path


def log_fixes(project: Path, fixes: Fixes, *options: str | Path) -> None:
    path = project.with_name("fixes.csv")
    path.write_text("table,key,column,value,from,from_key\n"
                    + "".join(",".join(map(str, fix)) + "\n" for fix in fixes))
    measure([PROGRAM, "curate", "import", path, "-p", project, *options])


def make_log(folder: Path, operations: int) -> Path:
    """Each person works apart: four edits to each copy, over as many cells as operations."""
    project = write_project(folder, shop.csv_folder(1_200_000), f"{operations}.yaml",
                            f"{operations}.db")
    chance = random.Random(1)
    logs = [folder / f"person-{person}.db" for person in range(PEOPLE)]
    for log in logs:
        fixes: Fixes = []
        for _ in range(operations // PEOPLE):
            key, other = chance.sample(range(1, operations + 1), 2)
            fixes.append(("orders", key, "tax", chance.randrange(4), "", "")
                         if chance.random() < 0.8 else ("orders", key, "tax", "", "orders", other))
        log_fixes(project, fixes, "--log", log, "--user", log.stem)
    measure([PROGRAM, "curate", "merge", *logs, "-p", project])
    for log in logs:
        log.unlink()
    return project


def resolve(options: argparse.Namespace) -> None:
    with ram_folder() as folder:
        small, large = (make_log(folder, options.operations // part) for part in (4, 1))
        for policy in options.policies:
            status = [PROGRAM, "curate", "status", "--policy", policy, "-p"]
            compare(f"status of {options.operations} operations, {policy}", options.rounds,
                    lambda: measure([*status, large]), a_quarter=lambda: measure([*status, small]))


def migrate(options: argparse.Namespace) -> None:
    csv = shop.csv_folder(options.orders)
    cells = {"orders": ("tax", options.orders), "orderlines": ("quantity", 4 * options.orders)}
    for source in csv, shop.sqlite_file(csv):
        for tables in ["orders"], ["orders", "orderlines"]:
            with ram_folder() as folder:
                plain = write_project(folder, source, "plain.yaml", "none.db")
                corrected = write_project(folder, source, "corrected.yaml", "fixes.db")
                log_fixes(corrected, [
                    (table, key, cells[table][0], 9, "", "") for table in tables for key in
                    random.Random(1).sample(range(1, cells[table][1]), 10_000 // len(tables))])

                def run(project: Path) -> Cost:
                    empty(project.with_name("out"))
                    return measure([PROGRAM, "migrate", "-p", project])

                compare(f"migrate {source.name}", options.rounds, lambda: run(plain),
                        **{f"correcting_{'_and_'.join(tables)}": lambda: run(corrected)})


PARTS = {"resolve": resolve, "migrate": migrate}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench/run curate", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--operations", type=int, default=1_000_000)
    parser.add_argument("--orders", type=int, default=1_200_000, help="to migrate; over 10,000")
    parser.add_argument("--policies", nargs="+", default=["timestamp", "remove_all", "reputation"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)
    for part in options.parts:
        PARTS[part](options)
