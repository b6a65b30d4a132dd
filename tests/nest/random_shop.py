"""Seeded random SQLite databases, and random trees over them."""

import contextlib
import sqlite3
from dataclasses import dataclass, field

KEYS = {"integer": {"id": "INTEGER"}, "text": {"code": "TEXT"},
        "composite": {"site": "TEXT", "no": "INT"}, "none": {}}
WORDS = ["", "a", "B", "ab", "a b", "é", "日本", 'q"\\', "line\nbreak", "x" * 300]


@dataclass(eq=False)
class Table:
    name: str
    key: list
    columns: dict
    links: list = field(default_factory=list)
    rows: list = field(default_factory=list)


@dataclass(eq=False)
class Link:
    table: Table
    columns: list
    target: Table
    unique: bool


@dataclass(eq=False)
class Node:
    """`link` joins it to its parent; with a junction, `onwards` joins that to this."""
    table: Table
    spec: dict
    link: Link = None
    points: bool = False
    onwards: Link = None
    children: list = field(default_factory=list)


def key_value(table, number):
    values = {"id": number * 3 - 7, "code": f"k{number}", "site": "ab"[number % 2],
              "no": number // 2}
    return [values[column] for column in table.key]


def make_tables(random):
    tables = []
    for number in range(random.randint(2, 5)):
        key = KEYS[random.choice(list(KEYS) if number else ["integer", "text", "composite"])]
        tables.append(Table(f"t{number}", list(key), {**key, "n": "INT", "s": "TEXT", "r": "REAL"}))
    for table in tables:
        for number in range(random.randint(0, 3)):
            target = random.choice([other for other in tables if other.key])
            columns = {f"{table.name}_{number}_{name}": target.columns[name] for name in target.key}
            table.columns.update(columns)
            table.links.append(Link(table, list(columns), target, random.random() < 0.15))
    return tables


def link_value(random, link, number, size):
    """Some point nowhere, and some to a row that does not exist."""
    values = key_value(link.target, number if link.unique else random.randrange(size + 2))
    return [None if random.random() < 0.1 else value for value in values]


def fill(random, table, size):
    for number in random.sample(range(size), random.choice([0, size // 2, size, size, size])):
        row = dict(zip(table.key, key_value(table, number)))
        row.update(n=random.choice([None, -1, 0, 1, 2, 3, 2 ** 40]),
                   s=random.choice([None, *WORDS]), r=random.choice([None, 0.1, -2.0, 1e21]))
        for link in table.links:
            row.update(zip(link.columns, link_value(random, link, number, size)))
        may_repeat = not table.key and not any(link.unique for link in table.links)
        table.rows += [dict(row) for _ in range(2 if may_repeat and number % 4 == 0 else 1)]
    if table.key == ["id"]:
        table.rows.sort(key=lambda row: row["id"])


def definition(table):
    parts = [f"{name} {kind}" + (" NOT NULL" if name in table.key else "")
             for name, kind in table.columns.items()]
    parts += [f"PRIMARY KEY ({', '.join(table.key)})"] if table.key else []
    for link in table.links:
        parts.append(f"FOREIGN KEY ({', '.join(link.columns)}) REFERENCES {link.target.name}")
        parts += [f"UNIQUE ({', '.join(link.columns)})"] if link.unique else []
    return f"CREATE TABLE {table.name} ({', '.join(parts)})"


def make_database(random, path, size):
    tables = make_tables(random)
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        for table in tables:
            fill(random, table, size)
            connection.execute(definition(table))
            marks = ", ".join(f":{name}" for name in table.columns)
            connection.executemany(f"INSERT INTO {table.name} VALUES ({marks})", table.rows)
        connection.commit()
    return tables


def routes(tables, parent):
    for link in parent.links:
        via = [f"parent.{column}" for column in link.columns]
        yield Node(link.target, {"via": via}, link)
    for link in (link for table in tables for link in table.links if link.target is parent):
        yield Node(link.table, {"via": link.columns}, link, True)
        for onwards in (other for other in link.table.links if other is not link):
            spec = {"through": link.table.name, "via": link.columns + onwards.columns}
            yield Node(onwards.target, spec, link, True, onwards)


def decorate(random, node):
    spec = node.spec
    if random.random() < 0.2:
        spec["where"] = f"n > {random.randint(-1, 2)}"
    if random.random() < 0.25:
        spec["fields"] = {random.choice(["n", "next"]): "n + 1"}
    if node.link and random.random() < 0.35:
        directions = ["", " desc", " nulls last", " desc nulls first"]
        spec["order_by"] = [column + random.choice(directions)
                            for column in random.sample(["n", "s", "r"], 2)]
    if node.link and random.random() < 0.2:
        spec["value"] = random.choice(list(node.table.columns))
        return
    if random.random() < 0.25:
        spec["rename"] = {"s": "word"}
    if random.random() < 0.25:
        spec["exclude"] = [random.choice([name for name in node.table.columns if name not in "ns"])]


def grow(random, tables, node, name, depth):
    node.spec.update({"table": node.table.name, "as": name})
    decorate(random, node)
    for number in range(0 if "value" in node.spec else random.randint(0, min(depth, 2))):
        choices = list(routes(tables, node.table))
        if choices:
            node.children.append(
                grow(random, tables, random.choice(choices), f"e{number}", depth - 1))
    if node.children:
        node.spec["embed"] = [child.spec for child in node.children]
    return node


def make_trees(random, tables):
    return [grow(random, tables, Node(random.choice(tables), {}), f"c{number}", 3)
            for number in range(random.randint(1, 2))]
