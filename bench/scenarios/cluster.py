"""Two ranks on a shuffled DVD shop, and advice for workloads of 5 to 500 queries."""

from collections.abc import Iterator

import shop
from scenarios import Stage, Step
from suites.cluster import QUERIES
from suites.migrate import TREES


def play(stage: Stage) -> Iterator[Step]:
    source = shop.sqlite_file(shop.csv_folder(1200 * stage.scale, shuffled=True))
    (stage.folder / "queries.sql").write_text(";\n".join(QUERIES))
    (stage.folder / "many.sql").write_text(";\n".join(
        QUERIES[number % len(QUERIES)] for number in range(5 * stage.scale)))
    stage.project(sources={"shop": str(source)}, workload="queries.sql",
                  schemas={"tree": [{"table": "orders", "embed": TREES["orders"]}]})

    def step(label: str, command: str, *arguments: str, ranks: int = 2) -> Step:
        return label, stage.run("cluster", command, "-n", str(ranks), *arguments)

    yield step("`cluster calibrate`, 1,000 trial rows a scale", "calibrate",
               f"--trial-rows={1000 * stage.scale}")
    yield step("`cluster advise`, 5 queries a scale", "advise", "--workload=many.sql")
    yield step("`cluster advise --save`, 10 queries", "advise", "--save=best")
    yield step("`cluster predict`, 10 queries on 1,000 ranks", "predict", ranks=1000)
    yield step("`cluster distribute -n 2`", "distribute")
    yield step("`cluster query -n 2`, one row", "query", "SELECT * FROM orders WHERE id_order = 7")
    yield step("`cluster query -n 2`, a whole table", "query", "SELECT * FROM orders", "--json")
    yield step("`cluster query -n 2`, 10 queries", "query")
    yield "`migrate`, one process", stage.run("migrate", "--to", "one")
    yield "`migrate -n 2`", stage.run("migrate", "--to", "two", "-n", "2")
