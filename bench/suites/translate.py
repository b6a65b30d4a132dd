"""The thesis's workload on MongoDB under each schema that `design` weighs, with its indexes."""

import argparse
import json
import statistics
import time
from typing import Any

import pymongo
import shop
from bson import json_util
from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument
from suites.design import result_of
from timing import ROOT, ram_folder, servers


def seconds_of(database: Any, query: dict[str, Any]) -> float:
    """Every document is fetched, but none is decoded."""
    pipeline = json_util.loads(json.dumps(query["pipeline"]))
    collection = database.get_collection(query["collection"], CodecOptions(RawBSONDocument))
    started = time.perf_counter()
    for _ in collection.aggregate(pipeline, batchSize=1_000_000):
        pass
    return time.perf_counter() - started


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench/run translate", description=__doc__)
    parser.add_argument("--orders", type=int, default=12000, help="in the DVD shop")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args(arguments)
    cases = json.loads((ROOT / "tests/cases/metrics.json").read_text())
    source = shop.sqlite_file(shop.csv_folder(options.orders))
    with ram_folder() as scratch, servers() as new_database:
        workload = scratch / "shop.sql"
        workload.write_text("\n".join(cases["experiments"]["table_8_2"]["queries"].values()))
        design = result_of("design", source, "--workload", workload)
        totals = {}
        for name, schema in design["schemas"].items():
            url = new_database("mongo")
            result_of("migrate", source, url, "--workload", workload, "--schema", name)
            queries = result_of("translate", source, url, "--workload", workload)
            with pymongo.MongoClient(url) as client:
                times = [statistics.median(seconds_of(client.get_database(), query)
                                           for _ in range(options.rounds))
                         for query in queries["queries"].values()]
            totals[name] = sum(times)
            print(f"{name}{'' if schema['fits'] else ' (over budget)'}"
                  f" | {totals[name] * 1000:.1f} ms | cost {schema['cost']:.1f} | "
                  + " ".join(f"{seconds * 1000:.1f}" for seconds in times), flush=True)
    best = totals[design["best"]]
    fastest = min(total for name, total in totals.items() if design["schemas"][name]["fits"])
    print(f"first choice: {design['best']} | {best / fastest:.2f}x the time of the fastest that"
          f" fits | {totals['flat'] / best:.2f}x as fast as flat")
