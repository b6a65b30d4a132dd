"""The requests of the page's views: on the DVD shop as its rows grow, and on 5 to 500 tables.

The other views' requests are commands, which other scenarios time.
"""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shop
import tangle
from scenarios import Stage, Step
from timing import PROGRAM, Cost

LINES = {"table": "orderlines", "embed": [{"table": "products"}]}
CUSTOMERS = {"table": "customers", "embed": [{"table": "orders", "embed": [LINES]}]}


class Page:
    def __init__(self, url: str, process: Path) -> None:
        self.url, self.process = url, process
        self.answers: dict[str, Any] = {}

    def cpu_seconds(self) -> float:
        user, system = (self.process / "stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def ask(self, name: str, **body: object) -> Cost:
        request = json.dumps(body).encode()
        cpu, started = self.cpu_seconds(), time.perf_counter()
        text = urllib.request.urlopen(f"{self.url}api/{name}", request).read()
        seconds = time.perf_counter() - started
        self.answers[name] = json.loads(text)
        if "error" in self.answers[name]:
            sys.exit(f"{name} failed: {self.answers[name]['error']}")
        [peak] = re.findall(r"VmHWM:\s*(\d+)", (self.process / "status").read_text())
        return Cost(seconds, int(peak) / 1024, self.cpu_seconds() - cpu)

    def pipeline(self, draft: object, query: str) -> Cost:
        return self.ask("translate", draft=draft, options={"query": query})

    def open(self) -> Cost:
        return self.ask("project") + self.ask("study", quick=True)


@contextlib.contextmanager
def serve(stage: Stage) -> Iterator[Page]:
    with subprocess.Popen([PROGRAM, "ui", "--json"], cwd=stage.folder,
                          stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            yield Page(json.loads(server.stdout.readline())["url"], Path(f"/proc/{server.pid}"))
        finally:
            server.terminate()


def more_rows(stage: Stage) -> Iterator[Step]:
    database = shop.sqlite_file(shop.csv_folder(1200 * stage.scale, shuffled=True))
    stage.project(sources={"shop": str(database)}, workload=str(shop.workload(stage.folder)),
                  transforms={"names": {"from": "customers", "steps": [{"map": ["lastname"]}]}})
    draft = {"schema": {"name": "draft", "trees": [CUSTOMERS]}}
    with serve(stage) as page:
        yield "page: open the design view", page.open()
        yield "page: measure the data meanwhile", page.ask("study")
        yield "page: score an edit", page.ask("score", draft=draft)
        yield "page: sample documents, 4 tables deep", page.ask("sample", tree=CUSTOMERS)
        yield "page: a query's pipeline", page.pipeline(draft, "q4")
        yield "page: preview a transform", page.ask("preview", arguments=["names"])
        yield "page: SQL console, 500 rows", page.ask("sql", arguments=["SELECT * FROM orderlines"])


def more_tables(stage: Stage) -> Iterator[Step]:
    database, workload = tangle.files(5 * stage.scale, 5 * stage.scale)
    stage.project(sources={"tangle": str(database)}, workload=str(workload))
    with serve(stage) as page:
        yield "page, many tables: open the design view", page.open()
        yield "page, many tables: measure and design meanwhile", page.ask("study")
        yield "page, many tables: score the generated schemas", page.ask("rivals")
        trees = page.answers["rivals"]["schemas"]["workload"]["trees"]
        draft = {"schema": {"name": "draft", "trees": trees}}
        largest = max(trees, key=lambda tree: len(str(tree)))
        yield "page, many tables: score an edit", page.ask("score", draft=draft)
        yield "page, many tables: a table's links", page.ask("links", table=largest["table"])
        yield "page, many tables: sample documents", page.ask("sample", tree=largest)
        yield "page, many tables: a query's pipeline", page.pipeline(draft, "q4")
        yield "page, many tables: save", page.ask("save", draft=draft)


def play(stage: Stage) -> Iterator[Step]:
    yield from more_rows(stage)
    yield from more_tables(stage)
