"""From a source to a schema: on the DVD shop as its rows grow, and on 5 to 500 linked tables."""

from collections.abc import Iterator

import shop
import tangle
from scenarios import Stage, Step


def more_rows(stage: Stage) -> Iterator[Step]:
    files = shop.csv_folder(1200 * stage.scale, shuffled=True)
    database = shop.sqlite_file(files)
    workload = shop.workload(stage.folder)
    yield "`inspect`, CSV files", stage.run("inspect", files)
    yield "`inspect`, SQLite", stage.run("inspect", database)
    yield "`init`", stage.run("init", database)
    yield "`design`, 7 queries", stage.run("design", "--workload", workload)
    yield "`score`, 7 queries", stage.run("score", "--workload", workload)
    yield "`migrate SOURCE TARGET`", stage.run("migrate", database, "out")
    yield "`migrate`, the same trees from a project file", stage.run("migrate", "--replace")
    yield "`migrate SOURCE TARGET --workload`", stage.run(
        "migrate", database, "out", "--workload", workload, "--replace")


def more_tables(stage: Stage) -> Iterator[Step]:
    database, workload = tangle.files(5 * stage.scale, 5 * stage.scale)
    unlinked, _ = tangle.files(5 * stage.scale, 0, declared=False)
    project = "--project=tables.yaml"
    yield "many tables: `inspect`", stage.run("inspect", database)
    yield "many tables: `inspect`, finding the links", stage.run("inspect", unlinked)
    yield "many tables: `init`", stage.run("init", database, project)
    yield "many tables: `design --save`, a query for each", stage.run(
        "design", project, "--workload", workload, "--save", "best")
    yield "many tables: `score`", stage.run("score", project, "--workload", workload)
    yield "many tables: `migrate --dry-run`", stage.run("migrate", project, "--dry-run")
    yield "many tables: `migrate`, the saved design", stage.run("migrate", project, "--replace")


def play(stage: Stage) -> Iterator[Step]:
    yield from more_rows(stage)
    yield from more_tables(stage)
