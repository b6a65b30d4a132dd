"""Many small tables with random links in SQLite, and a workload on them. Files are made once."""

import contextlib
import random
import sqlite3
from pathlib import Path

from shop import DATA

Links = list[tuple[int, int]]  # a child and its parent


def make_tables(path: Path, count: int, chance: random.Random, declared: bool) -> Links:
    """Each table points to up to three others; one link in twenty may close a cycle."""
    sizes = [chance.randint(100, 2000) for _ in range(count)]
    links = []
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for table, size in enumerate(sizes):
            parents = sorted({chance.randrange(table if table and chance.random() < 0.95 else count)
                              for _ in range(chance.randint(1, 3))})
            links += [(table, parent) for parent in parents]
            columns = "".join(f", t{parent}_id INTEGER" + declared * f" REFERENCES t{parent}"
                              for parent in parents)
            database.execute(
                f"CREATE TABLE t{table} (id INTEGER PRIMARY KEY, name TEXT, n INTEGER{columns})")
            database.executemany(
                f"INSERT INTO t{table} VALUES (?, ?, ?{', ?' * len(parents)})",
                ((row, f"name {row}", chance.randrange(1000),
                  *(chance.randrange(sizes[parent]) for parent in parents)) for row in range(size)))
    return links


def make_query(links: Links, chance: random.Random) -> str:
    tables = [chance.choice(links)[0]]
    if chance.random() < 0.1:
        return f"UPDATE t{tables[0]} SET n = ? WHERE id = ?"
    sql = f"SELECT * FROM t{tables[0]}"
    for _ in range(chance.randint(0, 5)):
        onward = [link for link in links if (link[0] in tables) != (link[1] in tables)]
        if not onward:
            break
        child, parent = chance.choice(onward)
        tables.append(parent if child in tables else child)
        sql += f" JOIN t{tables[-1]} ON t{child}.t{parent}_id = t{parent}.id"
    return f"{sql} WHERE t{chance.choice(tables)}.{chance.choice(['id = ?', 'n < 20', 'name = ?'])}"


def files(tables: int, queries: int, declared: bool = True) -> tuple[Path, Path]:
    """The database, whose links may be left for `inspect` to find, and the workload."""
    database = DATA / f"tangle-{tables}-{queries}{'' if declared else '-undeclared'}.db"
    workload = database.with_suffix(".sql")
    if not workload.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        database.unlink(missing_ok=True)
        chance = random.Random(1)
        links = make_tables(database, tables, chance, declared)
        workload.write_text("".join(
            f"-- weight: {chance.randint(1, 100)}\n{make_query(links, chance)};\n"
            for _ in range(queries)))
    return database, workload
