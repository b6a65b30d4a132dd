"""translate, its proofs, and expressions: on the DVD shop, and on many small tables."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator

import shop
from scenarios import Stage, Step
from timing import ROOT

REPORTS = """
SELECT country, count(*), avg(income) FROM customers WHERE lastname LIKE 'a%' GROUP BY 1;
SELECT strftime('%Y-%m', orderdate), sum(totalamount) FROM orders GROUP BY 1 ORDER BY 1;
SELECT id_order, lastname FROM orders JOIN customers ON id_customer = customerid
WHERE totalamount > 400 ORDER BY totalamount DESC LIMIT 20;
SELECT title FROM products p WHERE price > 29 AND special = 1
AND EXISTS (SELECT 1 FROM reorder r WHERE r.prod_id = p.id_prod);
"""
FIELDS = {
    "name": "initcap(firstname || ' ' || lastname)",
    "band": "CASE WHEN age < 30 THEN 'young' WHEN age < 60 THEN 'middle' ELSE 'old' END",
    "monthly": "round(income / 12.0, 2)",
    "domain": "regexp_replace(lower(email), '^.*@', '')",
}


def play_shop(stage: Stage) -> Iterator[Step]:
    files = shop.csv_folder(1200 * stage.scale)
    database = shop.sqlite_file(files)
    cases = json.loads((ROOT / "tests/cases/metrics.json").read_text())["experiments"]["table_8_2"]
    (stage.folder / "joins.sql").write_text("\n".join(cases["queries"].values()))
    (stage.folder / "reports.sql").write_text(REPORTS)
    flat = ("--schema", "flat")
    yield "translate 7 joins, from SQLite", stage.run(
        "translate", database, "--workload", "joins.sql", *flat)
    yield "translate 7 joins, from CSV", stage.run(
        "translate", files, "--workload", "joins.sql", *flat)
    yield "translate 4 reports, designing the schema", stage.run(
        "translate", database, "--workload", "reports.sql")

    stage.project(sources={"shop": str(database)}, workload="reports.sql", migrate={
        "to": stage.new_database("mongo"), "schema": "flat", "skip": ["orderlines", "inventory"]})
    stage.run("migrate")
    yield "translate --prove 4 reports", stage.run("translate", "--prove")

    for label, tree in {
        "where": {"table": "orderlines",
                  "where": "orderdate >= '2009-03-01' AND quantity * 2 + 1 > 3"},
        "4 fields": {"table": "customers", "fields": FIELDS},
    }.items():
        stage.project(sources={"shop": str(files)}, schemas={"one": [tree]},
                      migrate={"to": "out/", "rest": "drop"})
        yield f"migrate a table with {label}", stage.run("migrate", "--replace")


def make_chain(stage: Stage, tables: int) -> None:
    with contextlib.closing(sqlite3.connect(stage.folder / "chain.db")) as connection:
        for i in range(tables):
            connection.execute(f"CREATE TABLE t{i} (id INTEGER PRIMARY KEY, name TEXT, at DATE,"
                               f" up INT REFERENCES t{max(i - 1, 0)})")
            connection.executemany(f"INSERT INTO t{i} VALUES (?, ?, '2024-01-31', ?)",
                                   [(row, f"nom {row} é", row // 2) for row in range(20)])
        connection.commit()


def play_chain(stage: Stage) -> Iterator[Step]:
    tables = 5 * stage.scale
    make_chain(stage, tables)
    (stage.folder / "many.sql").write_text("".join(
        f"SELECT a.name, count(*) FROM t{i} a JOIN t{i + 1} b ON b.up = a.id"
        f" JOIN t{i + 2} c ON c.up = b.id WHERE c.at > '2024-01-01' AND c.id > {n} GROUP BY 1;\n"
        for n in range(10 * stage.scale) for i in [n % (tables - 2)]))
    stage.project(sources={"chain": "chain.db"}, workload="many.sql",
                  migrate={"to": "out/", "format": "bson", "schema": "flat"})
    yield "translate 10 to 1,000 queries on 5 to 500 tables", stage.run("translate")


def play(stage: Stage) -> Iterator[Step]:
    yield from play_shop(stage)
    yield from play_chain(stage)
