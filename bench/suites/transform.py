"""Maps of a census-like CSV file of 82 columns, and reduces and queries of the DVD shop's CSV
files, beside psql's \\copy and DuckDB."""
import argparse
import json
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import shop
from timing import CACHE, PEERS, PROGRAM, Cost, compare, measure, ram_folder, servers, tool

ROWS = 1_000_000
CASTS = ("int", "text", "decimal(12,2)", "text", "int", "date")
EXPRESSIONS = ("{} + 1", "upper({})", "{} * 2", "coalesce({}, 'none')",
               "CASE WHEN {} < 50 THEN 1 ELSE 2 END", "extract(year FROM {})")
COLUMNS = [("id", "int"), *((f"c{i}", CASTS[i % 6]) for i in range(81))]
TOTALS = {"sales": "count(*)", "total": "sum(totalamount)", "latest": "max(orderdate)"}
QUERIES = {
    "a scan": "SELECT count(*), sum(quantity) FROM orderlines WHERE prod_id % 7 = 0",
    "few groups": "SELECT orderdate, sum(quantity) FROM orderlines GROUP BY 1 ORDER BY 1",
    "many groups": "SELECT orderid, sum(quantity) FROM orderlines GROUP BY 1"
                   " ORDER BY 2 DESC, 1 LIMIT 10",
    "the top ten": "SELECT * FROM orders ORDER BY totalamount DESC, id_order LIMIT 10",
    "a join of four tables":
        "SELECT country, category, sum(quantity * price) FROM orderlines"
        " JOIN orders ON id_order = orderid JOIN customers ON id_customer = customerid"
        " JOIN products ON id_prod = prod_id GROUP BY 1, 2 ORDER BY 1, 2",
    "a window": "SELECT max(n) FROM (SELECT row_number() OVER (PARTITION BY customerid"
                " ORDER BY orderdate) AS n FROM orders) AS numbered"}


def wide_sql(*arguments: str) -> str:
    return subprocess.check_output([sys.executable, PEERS / "wide_csv.py", *arguments], text=True)


def ours(work: Path, source: Path, mappings: list[dict[str, str]], to: str, *options: str) -> Cost:
    transform = {"from": "wide", "steps": [{"map": mappings}], "to": {"at": to, "table": "mapped"}}
    (work / "out.csv").unlink(missing_ok=True)
    (work / "transvase.yaml").write_text(json.dumps(
        {"version": 1, "sources": {"census": str(source)}, "transforms": {"mapped": transform}}))
    return measure([PROGRAM, "transform", *options], work)


def casts() -> list[dict[str, str]]:
    return [{"from": name, "to": name, "cast": cast} for name, cast in COLUMNS]


def to_postgres(work: Path, source: Path, rounds: int) -> None:
    with servers() as new_database:
        url = new_database("postgres")
        psql = [tool("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", url]

        def afresh(cost: Cost, table: str) -> Cost:
            count = subprocess.check_output([*psql, "-Atc", f"SELECT count(*) FROM {table}",
                                             "-c", f"DROP TABLE {table}", "-c", "CHECKPOINT"])
            if int(count) != ROWS:
                sys.exit(f"{table} has {int(count)} rows")
            return cost

        copy = [*psql, "-c", wide_sql("ddl"), "-c", f"\\copy wide FROM '{source}' CSV HEADER"]
        compare("82 casts, CSV to PostgreSQL", rounds,
                lambda: afresh(ours(work, source, casts(), url), "mapped"),
                copy=lambda: afresh(measure(copy), "wide"))


def duckdb(work: Path, source: Path, outputs: list[str]) -> Cost:
    (work / "out.csv").unlink(missing_ok=True)
    types = ", ".join(f"'{name}': '{cast}'" for name, cast in COLUMNS)
    rows = f"read_csv('{source}', header = true, auto_detect = false, columns = {{{types}}})"
    return measure([tool("duckdb"), "-c",
                    f"COPY (SELECT {', '.join(outputs)} FROM {rows}) TO 'out.csv'"], work)


def to_csv(work: Path, source: Path, rounds: int) -> None:
    compare("82 casts, CSV to CSV", rounds, lambda: ours(work, source, casts(), "out.csv"),
            DuckDB=lambda: duckdb(work, source, ["*"]))
    sql = {"id": "id", **{f"c{i}": EXPRESSIONS[i % 6].format(f"c{i}") for i in range(81)}}
    mappings = [{"to": name, "sql": text} for name, text in sql.items()]
    compare("82 SQL expressions, CSV to CSV", rounds,
            lambda: ours(work, source, mappings, "out.csv"),
            DuckDB=lambda: duckdb(work, source, [f"{e} AS {name}" for name, e in sql.items()]))


def javascript(work: Path, source: Path, rounds: int) -> None:
    mappings = [{"from": "id"},
                {"from": "c4", "to": "band", "js": "return {band: row.c4 < 50 ? 'low' : 'high'};"}]
    runs: dict[str, list[str]] = {"every core": [], "one thread": ["--threads", "1"]}
    for label, options in runs.items():
        seconds = statistics.median(
            ours(work, source, mappings, "out.csv", *options).seconds for _ in range(rounds))
        print(f"JavaScript, {label} | {seconds:.3f} s | {ROWS / seconds:,.0f} rows/s", flush=True)


def duckdb_on_shop(folder: Path, statement: str) -> Cost:
    """DuckDB is told the types, as schema.sql tells Transvase."""
    return measure([tool("duckdb"), ":memory:", f".read {PEERS}/duckdb_source_csv.sql",
                    f".read {PEERS}/duckdb_customers_csv.sql", statement],
                   folder)


def reduces(work: Path, folder: Path, rounds: int) -> None:
    mappings = [{"to": name, "sql": text} for name, text in TOTALS.items()]
    outputs = ", ".join(f"{text} AS {name}" for name, text in TOTALS.items())
    for label, by in {"few groups": "orderdate", "many groups": "customerid"}.items():
        transform = {"from": "orders", "steps": [{"reduce": {"by": by, "map": mappings}}],
                     "to": {"at": "ours.csv", "mode": "replace"}}
        (work / "transvase.yaml").write_text(json.dumps(
            {"version": 1, "sources": {"shop": str(folder)}, "transforms": {"totals": transform}}))
        copy = f"COPY (SELECT {by}, {outputs} FROM orders GROUP BY 1 ORDER BY 1) TO '{work}/d.csv'"
        compare(f"reduce, {label}", rounds, partial(measure, [PROGRAM, "transform"], work),
                DuckDB=partial(duckdb_on_shop, folder, copy))


def queries(work: Path, folder: Path, rounds: int) -> None:
    for label, query in QUERIES.items():
        compare(f"sql, {label}", rounds, partial(measure, [PROGRAM, "sql", folder, query], work),
                DuckDB=partial(duckdb_on_shop, folder, query))


def wide_file(folder: Path) -> Path:
    if not (folder / "wide.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        measure([tool("duckdb"), "-c", wide_sql()], folder)
    return folder.resolve() / "wide.csv"


def main(arguments: list[str]) -> None:
    on_census = {"postgres": to_postgres, "csv": to_csv, "javascript": javascript}
    parts = on_census | {"reduce": reduces, "sql": queries}
    parser = argparse.ArgumentParser(prog="bench/run transform", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--orders", type=int, default=1_200_000, help="the size of the shop")
    parser.add_argument("--data", type=Path, default=CACHE / "wide", help="where wide.csv is kept")
    options = parser.parse_args(arguments)
    for part in options.only:
        source = wide_file(options.data) if part in on_census else shop.csv_folder(options.orders)
        with ram_folder() as work:
            parts[part](work, source, options.rounds)
