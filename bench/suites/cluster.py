"""The paper's stock-loss query on several ranks, and how well the cost model predicts."""

import argparse
import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import shop
from timing import PROGRAM, ROOT, measure, ram_folder, tool

EXAMPLE = ROOT / "examples/stock-loss"
PAPER = {2: 1.6, 4: 3.8, 6: 5.4, 8: 7.2}
LAYOUTS = {
    "by_order": {"orders": {"hash": "id_order"}, "orderlines": {"hash": "orderid"},
                 "customers": {"hash": "id_customer"}, "products": "replicate"},
    "by_product": {"orders": {"hash": "id_order"}, "orderlines": {"hash": "prod_id"},
                   "customers": "round_robin", "products": {"hash": "id_prod"}},
    "by_customer": {"orders": {"hash": "customerid"}, "orderlines": {"range": "orderdate"},
                    "customers": {"hash": "id_customer"}, "products": "replicate"},
    "in_turn": {table: "round_robin"
                for table in ["orders", "orderlines", "customers", "products"]},
}
LINES = "orderlines l JOIN orders o ON id_order = orderid"
QUERIES = [
    "SELECT prod_id, sum(quantity) FROM orderlines GROUP BY prod_id ORDER BY 2 DESC, 1 LIMIT 10",
    "SELECT category, count(*), avg(quantity) FROM orderlines JOIN products ON id_prod = prod_id "
    "GROUP BY category",
    f"SELECT customerid, sum(quantity) FROM {LINES} GROUP BY customerid HAVING sum(quantity) > 50",
    "SELECT country, sum(totalamount) FROM orders JOIN customers ON id_customer = customerid "
    "GROUP BY country",
    "SELECT orderdate, count(DISTINCT prod_id) FROM orderlines GROUP BY orderdate",
    "SELECT count(*), max(quantity) FROM orderlines WHERE prod_id % 7 = 3 AND quantity > 1",
    f"SELECT gender, category, count(*) FROM {LINES} JOIN customers ON id_customer = customerid "
    "JOIN products ON id_prod = prod_id WHERE age < 40 GROUP BY gender, category",
    "SELECT n, count(*) FROM (SELECT orderid, count(*) AS n FROM orderlines GROUP BY orderid) t "
    "GROUP BY n",
    "SELECT count(*) FROM customers LEFT JOIN orders ON id_customer = customerid "
    "WHERE id_order IS NULL",
    f"SELECT orderid, prod_id, customerid FROM {LINES} WHERE quantity = 3 AND totalamount > 400",
]


def write_project(folder: Path, source: Path, layouts: Any, queries: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "queries.sql").write_text(queries)
    (folder / "transvase.yaml").write_text(json.dumps({
        "version": 1, "sources": {"data": str(source)}, "workload": "queries.sql",
        "cluster": {"layouts": layouts}}))
    return folder


def cluster(folder: Path, command: str, ranks: int, *options: str) -> Any:
    return json.loads(subprocess.check_output(
        [PROGRAM, "cluster", command, "-n", str(ranks), "--json", "--quiet", *options], cwd=folder))


def stock_file(sales: int) -> Path:
    """The example's data, with one product for every 200 sales."""
    path = shop.DATA / f"stock-{sales}.db"
    if not path.exists():
        shop.DATA.mkdir(parents=True, exist_ok=True)
        script = (EXAMPLE / "stock.sql").read_text().replace("n < 200000", f"n < {sales}")
        partial = path.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        measure([tool("sqlite3"), partial, "PRAGMA journal_mode = off", "PRAGMA synchronous = off",
                 "\n" + script.replace("x % 2000", f"x % {sales // 200}")])
        partial.rename(path)
    return path


def stock_nodes(sales: int, ranks: int) -> Path:
    """The paper's layout, which is built once."""
    folder = shop.DATA / f"stock-{sales}-on-{ranks}"
    layout = {"products": {"hash": "code"}, "inventory": {"hash": "code"}, "sales": "round_robin"}
    write_project(folder, stock_file(sales), {"paper": layout},
                  (EXAMPLE / "queries.sql").read_text())
    if not (folder / "built").exists():
        cluster(folder, "distribute", ranks)
        (folder / "built").touch()
    return folder


def stock_loss(folder: Path, ranks: int) -> Any:
    started = time.perf_counter()
    result = cluster(folder, "query", ranks)["queries"]["stock_loss"]
    return result | {"start_up": time.perf_counter() - started - result["seconds"]}


def speed_up(options: argparse.Namespace) -> None:
    """The one database has the nodes' settings."""
    folder = stock_nodes(options.sales, 2)
    for _ in range(options.rounds):
        started = time.perf_counter()
        rows = subprocess.check_output(
            [tool("sqlite3"), stock_file(options.sales), "PRAGMA cache_size = -1000",
             "PRAGMA mmap_size = 2000000000", f".read {EXAMPLE / 'queries.sql'}"], text=True)
        alone = time.perf_counter() - started
        result = stock_loss(folder, 2)
        if rows.splitlines()[1:] != ["|".join(map(str, row)) for row in result["rows"]]:
            raise SystemExit("the ranks' rows are not those of one database")
        print(f"{options.sales:,} sales | one database: {alone:.2f} s | 2 ranks: "
              f"{result['seconds']:.2f} s, {alone / result['seconds']:.2f}x | start-up: "
              f"{result['start_up']:.2f} s | the paper: {PAPER[2]}x", flush=True)


def busiest_cpu(options: argparse.Namespace) -> None:
    """With more ranks than cores wall time says nothing, so this sums CPU time over supersteps."""
    def seconds(ranks: int) -> float:
        folder = stock_nodes(options.sales, ranks)
        return float(statistics.median(
            sum(step["busiest_cpu_seconds"] for step in stock_loss(folder, ranks)["supersteps"])
            for _ in range(options.rounds)))

    alone = seconds(1)
    for ranks in (4, 6, 8):
        busiest = seconds(ranks)
        print(f"{ranks} ranks | busiest rank's CPU time: {busiest:.2f} s against {alone:.2f} s, "
              f"{alone / busiest:.1f}x | the paper's wall time: {PAPER[ranks]}x", flush=True)


def time_layouts(folder: Path, names: list[str], rounds: int) -> dict[str, list[Any]]:
    """Builds them all and times them in turn, since a machine's speed drifts."""
    for name in names:
        shutil.copytree(folder, folder.with_name(name), ignore=shutil.ignore_patterns("nodes"))
        cluster(folder.with_name(name), "distribute", 2, "--layout", name)
    runs = [{name: list(cluster(folder.with_name(name), "query", 2, "--layout", name)["queries"]
                        .values()) for name in names} for _ in range(rounds)]
    return {name: [first | {"seconds": statistics.median(run[name][i]["seconds"] for run in runs)}
                   for i, first in enumerate(runs[0][name])] for name in names}


def model(options: argparse.Namespace) -> None:
    """Calibration sees only its own made-up tables."""
    source = shop.sqlite_file(shop.csv_folder(options.orders))
    with ram_folder() as scratch:
        folder = write_project(scratch / "project", source, LAYOUTS, ";\n".join(QUERIES))
        cluster(folder, "calibrate", 2)
        advice = cluster(folder, "advise", 2, "--save", "best")
        results = time_layouts(folder, [*LAYOUTS, "best"], options.rounds)
    totals = {name: sum(run["seconds"] for run in runs) for name, runs in results.items()}
    for name, runs in results.items():
        each = " ".join(f"{run['predicted_seconds'] / run['seconds']:.2f}" for run in runs)
        print(f"{name} | {totals[name]:.3f} s | predicted "
              f"{sum(run['predicted_seconds'] for run in runs):.3f} s | predicted/measured: {each}")
    for label, member in [("our model", "predicted_seconds"), ("simple model", "simple_seconds")]:
        errors = [abs(run[member] / run["seconds"] - 1)
                  for name in LAYOUTS for run in results[name]]
        print(f"{label} | median error over {len(errors)}: {statistics.median(errors):.0%}")
    _, simplest = min((sum(run["simple_seconds"] for run in results[name]), name)
                      for name in LAYOUTS)
    print(f"advised ({advice['best']}) | {totals['best'] / min(totals.values()):.2f} times the "
          f"fastest | the simple model's choice ({simplest}): "
          f"{totals[simplest] / min(totals.values()):.2f}")


PARTS = {"speed-up": speed_up, "cpu": busiest_cpu, "model": model}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench/run cluster", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sales", type=int, default=20_000_000)
    parser.add_argument("--orders", type=int, default=120_000, help="of the shop, for the model")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)
    for part in options.parts:
        PARTS[part](options)
