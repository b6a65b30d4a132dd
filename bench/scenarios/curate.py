"""Correcting a table of 10,000 rows a scale, under a log with a tenth as many operations."""

import json
import random
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import shop
from scenarios import Stage, Step
from timing import PROGRAM, measure, tool

SCHEMA = "CREATE TABLE book (isbn TEXT PRIMARY KEY, title TEXT, pages INTEGER, price NUMERIC)"


def isbn(row: int) -> str:
    return f"978-{row * 2654435761 % 2**32:010}"


def books(rows: int) -> Path:
    """Two lists with text keys in no order, which disagree on one row in a hundred."""
    folder = shop.DATA / f"books-{rows}"
    if folder.exists():
        return folder
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for name, slip in ("book", 0), ("other", 1):
        (partial / f"{name}.csv").write_text("isbn,title,pages,price\n" + "".join(
            f"{isbn(row)},The title of book {row},{row % 900 + slip * (row % 100 == 0)},"
            f"{row % 70}.50\n" for row in range(rows)))
    measure([tool("sqlite3"), "book.db", "PRAGMA cache_size = -500000", SCHEMA,
             ".import --csv --skip 1 book.csv book"], partial)
    return partial.rename(folder)


def write_fixes(path: Path, rows: int, count: int) -> Path:
    chosen = random.Random(path.name).sample(range(rows), count)
    path.write_text("table,key,column,value\n" + "".join(
        f"shop.book,{isbn(row)},pages,{row % 7 + count}\n" for row in chosen))
    return path


def play(stage: Stage) -> Iterator[Step]:
    rows = 10_000 * stage.scale
    data = books(rows)
    stage.project(
        sources={"shop": str(data / "book.db"),
                 "legacy": {"at": str(data / "other.csv"), "keys": {"other": ["isbn"]}}},
        curation={"match": {"book": {"tables": ["shop.book", "legacy.other"], "by": "isbn"}}})
    ours = write_fixes(stage.folder / "ours.csv", rows, rows // 10)
    theirs = write_fixes(stage.folder / "theirs.csv", rows, rows // 20)
    cell = ["shop.book", isbn(100), "pages"]

    def step(label: str, *arguments: str | Path) -> Step:
        return label, stage.run("curate", *arguments, "--user", "ana")

    yield "`curate diff`", measure([PROGRAM, "curate", "diff"], stage.folder, status=1)
    yield step("`curate import`, a tenth of the rows", "import", ours)
    stage.run("curate", "import", theirs, "--user", "rui", "--log", "rui.db")
    yield step("`curate merge`, half as many again", "merge", "rui.db")
    yield step("`curate edit`, in SQLite", "edit", *cell, "7")
    yield step("`curate edit`, in a CSV file", "edit", "legacy.other", isbn(200), "pages", "7")
    yield step("`curate copy`, through a match", "copy", *cell, "--from", "legacy.other")
    yield step("`curate why`", "why", *cell)
    story = json.loads(subprocess.check_output([PROGRAM, "curate", "why", *cell, "--json"],
                                               cwd=stage.folder))
    yield step("`curate undo`", "undo", story["operations"][-1]["id"])
    yield step("`curate insert`", "insert", "shop.book", "isbn=new", "title=Iracema")
    yield step("`curate edit --everywhere`", "edit", "shop.book", isbn(1), "price", "1.25",
               "--everywhere")
    yield step("`curate status`", "status")
    yield step("`curate export`, to CSV", "export", "shop", "fixed/")
    yield step("`curate export`, to SQLite", "export", "shop", "fixed.db")
