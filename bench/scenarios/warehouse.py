"""Loads of 10,000 rows a scale, with text and composite keys; checks of a growing declaration."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import shop
from scenarios import Stage, Step
from timing import measure, tool

EARLIER_LOADS = 8
# Each day one member in 20 moves, one visit in 100 is edited, and a fiftieth more visits come.
DAY = """
COPY (SELECT 'm-' || hash(i) AS card, 'User' || i || '@Example.org' AS email, 'Name ' || i AS name,
             'City ' || hash(i, (i + {day}) // 20) % 500 AS city, hash(i, 1) % 4 AS tier
      FROM range({members}) AS t(i) ORDER BY hash(i, {day})) TO '{day}/members.csv';
COPY (SELECT 'till-' || i % 97 AS till, i // 97 AS ticket,
             'm-' || hash((hash(i, 2) % {members})::BIGINT) AS card,
             DATE '2024-01-01' + (hash(i, 3) % 300)::INT AS day,
             (hash(i, (i + {day}) // 100) % 9000 / 100)::DECIMAL(6,2) AS spent
      FROM range({visits} + {day} * {visits} // 50) AS t(i)) TO '{day}/visits.csv';
"""
MEMBER = {"identity": "email", "attributes": {"name": 1, "city": 2, "tier": 3},
          "clean": {"email": "lower(email)"}, "from": [{"table": "members", "key": "card"}]}
VISITS = {"references": {"member": "member", "day": "date"}, "measures": ["spent"],
          "from": [{"table": "visits", "key": ["till", "ticket"], "fields": {"member": "card"}}]}


def write_days(folder: Path, rows: int) -> None:
    for day in range(EARLIER_LOADS + 1):
        (folder / str(day)).mkdir()
        script = DAY.format(day=day, members=rows // 5, visits=rows * 4 // 5)
        measure([tool("duckdb"), "-c", script], folder)


def loads(stage: Stage) -> Iterator[Step]:
    rows = 10_000 * stage.scale
    data = shop.made_once(f"visits-{rows}", lambda folder: write_days(folder, rows))

    def load(label: str, day: int, to: str = "dw.db", **rules: str) -> Step:
        stage.project(sources={"club": str(data / str(day))}, warehouse={
            "to": to, "dimensions": {"member": MEMBER},
            "facts": {"visits": VISITS | {"rules": rules}}})
        return f"`warehouse load`, {label}", stage.run(
            "warehouse", "load", "--at", f"2024-{day + 1:02}-01")

    yield load("the first", 0)
    yield load("no changes", 0)
    yield load("3% changed", 1)
    for day in range(2, EARLIER_LOADS):
        load("", day)
    yield load(f"3% changed, after {EARLIER_LOADS} others", EARLIER_LOADS)
    yield "`warehouse status`", stage.run("warehouse", "status")
    server = stage.new_database("postgres")
    yield load("the first, into PostgreSQL", 0, server)
    yield load("3% changed, into PostgreSQL", 1, server)
    yield load("a fifth of the facts quarantined", 0, "strict.db", small="spent < 72")
    yield "`warehouse quarantine`", stage.run("warehouse", "quarantine")
    yield "`warehouse quarantine --json`", stage.run("warehouse", "quarantine", "--json")


def declare(stage: Stage, dimensions: int) -> None:
    """Each dimension has two of three sources, and each pair of dimensions a fact."""
    names = [f"d{number}" for number in range(dimensions)]
    pairs = list(zip(names[::2], names[1::2]))
    schema = "".join(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, code TEXT, title TEXT,"
                     " size INTEGER, at DATETIME);" for name in names)
    schema += "".join(f"CREATE TABLE f{one} (id INTEGER PRIMARY KEY, {one} INTEGER,"
                      f" {other} INTEGER, day DATE, amount INTEGER);" for one, other in pairs)
    measure([tool("sqlite3"), "a.db", schema], stage.folder)
    for source in "bc":
        shutil.copy(stage.folder / "a.db", stage.folder / f"{source}.db")
    stage.project(sources={source: f"{source}.db" for source in "abc"}, warehouse={
        "dimensions": {name: {
            "identity": "code", "attributes": {"title": 2, "size": 1}, "require": ["title"],
            "from": [{"table": f"{source}.{name}", "changed_at": "at"}
                     for source in ("a", "bc"[number % 2])]} for number, name in enumerate(names)},
        "facts": {f"f{one}": {
            "references": {one: one, other: other, "day": "date"}, "measures": ["amount"],
            "rules": {"positive": "amount > 0"}, "from": [f"a.f{one}"]} for one, other in pairs}})


def play(stage: Stage) -> Iterator[Step]:
    yield from loads(stage)
    declare(stage, 2 * stage.scale)
    yield ("`warehouse check --changes 2`, 3 stars a scale",
           stage.run("warehouse", "check", "--changes", "2", "--cells", "1"))
    yield "`warehouse export`, as Alloy", stage.run("warehouse", "export", "--format", "alloy")
