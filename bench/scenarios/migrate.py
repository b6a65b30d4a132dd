"""Trees with each option, dirty data, a tight memory limit, and finding a spoilt value."""

import shutil
from collections.abc import Iterator

import shapes
from scenarios import Stage, Step
from timing import PROGRAM, Cost, measure


def play(stage: Stage) -> Iterator[Step]:
    rows = 10_000 * stage.scale
    family = shapes.csv_folder("shuffled", shapes.family(rows))
    texts = shapes.csv_folder("text keys", shapes.shapes(rows)["text keys"])
    orphans = shapes.csv_folder("orphans", shapes.family(rows, parent="hash(i) % (2 * {})"))
    heap = shapes.csv_folder("one parent", shapes.family(rows, parent="0 * {}"))

    def migrate(source: object, trees: object, *options: str) -> Cost:
        shutil.rmtree(stage.folder / "out", ignore_errors=True)
        stage.project(sources={"data": source}, schemas={"s": trees}, migrate={"to": "out/"})
        return stage.run("migrate", *options)

    def nest(**options: str) -> object:
        return [{"table": "parents", "embed": [{"table": "children"} | options]}]

    yield "`migrate`, children in arrays", migrate(str(family), nest())
    yield "`verify`", stage.run("verify")
    written = stage.folder / "out/parents.jsonl"
    measure(["sed", "-i", "1~10s/item /item-/", written])
    yield "`verify`, a tenth of the documents spoilt", measure([PROGRAM, "verify"], stage.folder,
                                                               status=1)
    yield "`order_by` a text, descending", migrate(str(family), nest(order_by="label desc"))
    yield "`value`", migrate(str(family), nest(value="amount"))
    yield "half the children unattached", migrate(str(orphans), nest())
    yield "all the children under one parent", migrate(str(heap), nest(order_by="label"))
    yield "a root with no key", migrate(str(family / "children.csv"), [{"table": "children"}])
    yield "text keys, `--memory 32M`", migrate(str(texts), nest(), "--memory", "32M")
    yield "`verify`, text keys, `--memory 32M`", stage.run("verify", "--memory", "32M")
