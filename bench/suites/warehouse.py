"""A type 2 dimension's second load, and a first load of facts, beside SQL in the same database."""

import argparse
import json
import shutil
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import shop
from timing import PEERS, PROGRAM, Cost, compare, measure, ram_folder, servers, tool

ATTRIBUTES = "firstname lastname address1 city state zip country email phone age income gender"
PRODUCT = {"identity": "id_prod", "attributes": ["category", "title", "actor", "price", "special"],
           "from": [{"name": "products", "table": "products.products", "key": "id_prod"}]}
SALES = {
    "references": {"customer": {"dimension": "customer", "keys_of": "customers"},
                   "product": {"dimension": "product", "keys_of": "products"}, "sold_on": "date"},
    "measures": ["quantity", "amount"],
    "from": [{"table": "sales.sales", "key": "orderlineid",
              "fields": {"customer": "customerid", "product": "prod_id", "sold_on": "orderdate"}}]}


def write_inputs(folder: Path, csv: Path) -> None:
    """Two snapshots of the customers, the products, the sales, and DuckDB's warehouse."""
    for table in ("customers", "products", "orders", "orderlines"):
        (folder / f"{table}.csv").symlink_to(csv.resolve() / f"{table}.csv")
    measure([tool("duckdb"), "yesterday.duckdb", f".read {PEERS}/duckdb_warehouse_setup.sql"],
            folder)


@dataclass
class Bench:
    """Each step takes the place of the warehouse that it works on."""

    kind: str
    inputs: Path
    scratch: Path
    new_database: Callable[[str], str]

    def new_place(self) -> str:
        if self.kind == "postgres":
            return self.new_database("postgres")
        return str(self.scratch / f"{uuid.uuid4()}.db")

    def sql(self, place: str, *commands: str) -> Cost:
        if self.kind == "postgres":
            return measure(shop.psql(place, *commands), self.inputs)
        return measure([tool("sqlite3"), "-bail", place, *commands], self.inputs)

    def script(self, place: str, name: str) -> Cost:
        verb = "\\i" if self.kind == "postgres" else ".read"
        return self.sql(place, f"{verb} {PEERS}/{self.kind}_warehouse_{name}.sql")

    def settle(self, place: str) -> None:
        if self.kind == "postgres":
            self.sql(place, "VACUUM ANALYZE", "CHECKPOINT")

    def load(self, place: str, day: str, *more: str) -> Cost:
        """Loads the customers of the "old" or "new" day, and any of "product" and "sales"."""
        customer = {
            "identity": "id_customer", "attributes": dict.fromkeys(ATTRIBUTES.split(), 2),
            "from": [{"name": "customers", "table": f"customers_{day}", "key": "id_customer"}]}
        project = self.scratch / "transvase.yaml"
        project.write_text(json.dumps({
            "version": 1,
            "sources": {name: str(self.inputs / f"{name}.csv")
                        for name in (f"customers_{day}", "products", "sales")},
            "warehouse": {
                "to": place,
                "dimensions": {"customer": customer} | ({"product": PRODUCT} if more else {}),
                "facts": {"sales": SALES} if "sales" in more else {}}}))
        return measure([PROGRAM, "warehouse", "load", "-p", project, "--memory", "512M",
                        "--at", "2008-01-01" if day == "old" else "2009-01-01"])

    def our_yesterday(self) -> str:
        place = self.new_place()
        self.load(place, "old", "product")
        self.settle(place)
        return place

    def their_yesterday(self) -> str:
        place = self.new_place()
        self.script(place, "setup")
        self.settle(place)
        return place

    def export_facts(self, place: str) -> str:
        """Returns the command that inserts the finished rows into an empty table `bare`."""
        rows = self.scratch / "facts"
        if self.kind == "postgres":
            self.sql(place, f"\\copy fact_sales TO {rows} BINARY", "CHECKPOINT")
            return f"\\copy bare FROM {rows} BINARY"
        self.sql(place, ".mode csv", f".once {rows}", "SELECT * FROM fact_sales")
        return f".import --csv {rows} bare"

    def bare(self, place: str, insert: str) -> Cost:
        return self.sql(place, "BEGIN", "CREATE TABLE bare AS SELECT * FROM fact_sales LIMIT 0",
                        insert, "COMMIT")

    def duckdb(self, name: str) -> Cost:
        database = self.scratch / "warehouse.duckdb"
        shutil.copy(self.inputs / "yesterday.duckdb", database)
        return measure([tool("duckdb"), database, f".read {PEERS}/duckdb_warehouse_{name}.sql"],
                       self.inputs)


def run(bench: Bench, rounds: int, with_facts: bool) -> None:
    ours = [bench.our_yesterday() for _ in range(rounds)]
    theirs = [bench.their_yesterday() for _ in range(rounds)]
    our, their = iter(ours * 2), iter(theirs * 2)
    compare(f"{bench.kind}, dimension", rounds, lambda: bench.load(next(our), "new"),
            its_own_SQL=lambda: bench.script(next(their), "scd2"),
            DuckDB=lambda: bench.duckdb("scd2"))
    if not with_facts:
        return
    loaded = iter(ours)

    def bare() -> Cost:
        place = next(loaded)
        return bench.bare(place, bench.export_facts(place))

    compare(f"{bench.kind}, facts", rounds,
            lambda: bench.load(next(our), "new", "product", "sales"),
            its_own_SQL=lambda: bench.script(next(their), "facts"), bare_inserts=bare,
            DuckDB=lambda: bench.duckdb("facts"))
    compare(f"{bench.kind}, no changes", rounds,
            lambda: bench.load(ours[0], "new", "product", "sales"))


def main(arguments: list[str]) -> None:
    kinds = ["sqlite", "postgres"]
    parser = argparse.ArgumentParser(prog="bench/run warehouse", description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--orders", type=int, default=1_200_000)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--no-facts", action="store_true", help="stop after the dimension")
    options = parser.parse_args(arguments)
    csv = shop.csv_folder(options.orders)
    folder = shop.made_once(f"warehouse-{csv.name}", lambda new: write_inputs(new, csv))
    for kind in options.databases:
        with servers() as new_database, ram_folder() as scratch:
            run(Bench(kind, folder, scratch, new_database), options.rounds, not options.no_facts)
