"""The thesis's three trees, from each source, beside tuned DuckDB and PostgreSQL."""

import argparse
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import shop
from timing import PEERS, PROGRAM, Cost, compare, empty, measure, ram_folder, servers, tool

TABLES = ["orders", "orderlines", "products"]
ORDER = {"table": "orders", "as": "order"}
PRODUCT = {"table": "products", "as": "product"}
TREES = {
    "orders": [{"table": "orderlines", "embed": [PRODUCT]}],
    "orderlines": [ORDER, PRODUCT],
    "products": [{"table": "orderlines", "embed": [ORDER]}],
}


@dataclass
class Case:
    tree: str
    csv: Path
    scratch: Path
    rounds: int
    new_database: Callable[[str], str]
    postgres: dict[Path, str]

    def label(self, path: str) -> str:
        return f"{path}, {self.csv.name}, {self.tree}"

    def transvase(self, command: str, source: str | Path, *options: str | Path) -> Cost:
        project = self.scratch / "transvase.yaml"
        project.write_text(json.dumps({
            "version": 1,
            "sources": {"shop": str(source)},
            "schemas": {"tree": [{"table": self.tree, "embed": TREES[self.tree]}]},
            "migrate": {"to": "out/", "rest": "drop"},
        }))
        return measure([PROGRAM, command, "-p", project, *options])

    def migrate(self, source: str | Path, *options: str | Path) -> Cost:
        empty(self.scratch)
        return self.transvase("migrate", source, *options)

    def duckdb(self, export: list[str] | None = None) -> Cost:
        empty(self.scratch)
        exported = measure(export, self.scratch) if export else Cost(0, 0)
        return exported + measure(
            [tool("duckdb"), "-c", f".read {PEERS}/duckdb_source_csv.sql",
             "-c", f".read {PEERS}/duckdb_{self.tree}.sql"],
            self.scratch if export else self.csv, OUT=str(self.scratch / "peer.jsonl"))


def from_csv(case: Case) -> None:
    compare(case.label("csv"), case.rounds, lambda: case.migrate(case.csv), DuckDB=case.duckdb)


def from_sqlite(case: Case) -> None:
    database = shop.sqlite_file(case.csv)
    export = [tool("sqlite3"), "-readonly", "-csv", "-header", str(database)]
    for table in TABLES:
        export += [f".once {table}.csv", f"SELECT * FROM {table}"]
    compare(case.label("sqlite"), case.rounds, lambda: case.migrate(database),
            export_and_DuckDB=lambda: case.duckdb(export))


def from_postgres(case: Case) -> None:
    if case.csv not in case.postgres:
        case.postgres[case.csv] = case.new_database("postgres")
        shop.load_postgres(case.csv, case.postgres[case.csv], TABLES)
    url = case.postgres[case.csv]
    export = shop.psql(url, *(f"\\copy {table} TO {table}.csv CSV HEADER" for table in TABLES))

    def own_sql() -> Cost:
        empty(case.scratch)
        return measure(shop.psql(url, "\\o peer.jsonl", f"\\i {PEERS}/postgres_{case.tree}.sql"),
                       case.scratch)

    compare(case.label("postgres"), case.rounds, lambda: case.migrate(url),
            export_and_DuckDB=lambda: case.duckdb(export), its_own_SQL=own_sql)


def to_mongodb(case: Case) -> None:
    def imported() -> Cost:
        return case.duckdb() + measure(
            [tool("mongoimport"), "--uri", case.new_database("mongo"), "-c", case.tree,
             "--numInsertionWorkers", "2", case.scratch / "peer.jsonl"])

    def restored() -> Cost:
        case.migrate(case.csv, "--format", "bson")
        return measure([tool("mongorestore"), "--uri", case.new_database("mongo"),
                        "--numInsertionWorkersPerCollection", "2", case.scratch / "out"])

    compare(case.label("mongodb"), case.rounds,
            lambda: case.migrate(case.csv, "--to", case.new_database("mongo")),
            DuckDB_and_mongoimport=imported, mongorestore_alone=restored)


def verify(case: Case) -> None:
    def verified(*options: str) -> Cost:
        case.migrate(case.csv)
        return case.transvase("verify", case.csv, *options)

    compare(case.label("verify"), case.rounds, verified, DuckDB_migrating=case.duckdb,
            itself_in_256M=lambda: verified("--memory", "256M"))


def bounded(case: Case) -> None:
    compare(case.label("bounded"), case.rounds, lambda: case.migrate(case.csv),
            itself_in_256M=lambda: case.migrate(case.csv, "--memory", "256M"))


PATHS = {"csv": from_csv, "sqlite": from_sqlite, "postgres": from_postgres, "mongodb": to_mongodb,
         "verify": verify, "bounded": bounded}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench/run migrate", description=__doc__)
    parser.add_argument("--paths", nargs="+", choices=PATHS, default=list(PATHS))
    parser.add_argument("--orders", nargs="+", type=int, default=[120_000, 1_200_000])
    parser.add_argument("--rows", nargs="+", choices=["ordered", "shuffled"],
                        default=["ordered", "shuffled"])
    parser.add_argument("--trees", nargs="+", choices=TREES, default=list(TREES))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)
    for path, orders, rows in itertools.product(options.paths, options.orders, options.rows):
        csv = shop.csv_folder(orders, shuffled=rows == "shuffled")
        with servers() as new_database, ram_folder() as scratch:
            loaded: dict[Path, str] = {}
            for tree in options.trees:
                PATHS[path](Case(tree, csv, scratch, options.rounds, new_database, loaded))
