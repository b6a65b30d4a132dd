"""Projects to check and to export."""

import support

LIBRARY_TABLES = """
    CREATE TABLE "copy list" (shelf TEXT, slot INTEGER, series TEXT, volume INTEGER, title TEXT,
                              state TEXT, price DECIMAL(6,2), PRIMARY KEY (shelf, slot));
    CREATE TABLE loan (id INTEGER PRIMARY KEY, shelf TEXT, slot INTEGER, member TEXT NOT NULL,
                       taken DATE, due DATE, fee INTEGER);
    CREATE TABLE fine (id INTEGER PRIMARY KEY, series TEXT, volume INTEGER, day DATE, sum INTEGER);
"""

# All that the bookshop lacks: types 3 and 4, keys and identities of two columns, a reference by
# identity, a table that two feeds read, each way with edits and deletes, and awkward names.
LIBRARY = {
    "to": "dw.db",
    "dimensions": {
        "work": {"identity": ["series", "volume"],
                 "attributes": {"title": 3, "state": 4, "price": 2},
                 "rules": {"known state": "state in ('new', 'worn', 'lost')"},
                 "from": [{"table": "a.copy list", "name": "copies <\"é\"> & co"}]},
        "one": {"identity": "member", "rules": {"card": "member ~ '^M[0-9]{4}$'"},
                "from": [{"table": "a.loan", "key": "member"}]},
    },
    "facts": {
        "loans": {"references": {"work": "work", "member": "one", "taken": "date", "due": "date"},
                  "as_of": "taken", "measures": ["fee"], "on_change": "history",
                  "rules": {"in_order": "taken < due"},
                  "from": [{"table": "a.loan", "fields": {"work": ["shelf", "slot"]}}]},
        "fines": {"references": {"work": {"dimension": "work", "by": "identity"}, "day": "date"},
                  "measures": ["sum"], "on_change": "quarantine", "on_delete": "remove",
                  "from": [{"table": "a.fine", "fields": {"work": ["series", "volume"]}}]},
    },
}


def library(transvase):
    transvase.sqlite(LIBRARY_TABLES, "a.db")
    transvase.project(sources={"a": "a.db"}, warehouse=LIBRARY)


def order_lines(transvase):
    """A fact with two dimensions, one of which is part of its key."""
    transvase.sqlite("""
        CREATE TABLE p (id INTEGER PRIMARY KEY, name TEXT, colour TEXT, size INTEGER);
        CREATE TABLE c (id INTEGER PRIMARY KEY, city TEXT, tier TEXT);
        CREATE TABLE s (o INTEGER, p INTEGER, c INTEGER, day DATE, q INTEGER, price DECIMAL(6,2),
                        note TEXT, PRIMARY KEY (o, p));""")
    transvase.project(sources={"shop": "shop.db"}, warehouse={
        "dimensions": {
            "p": {"identity": "id", "attributes": {"name": 1, "colour": 1, "size": 1},
                  "from": [{"table": "p"}]},
            "c": {"identity": "id", "attributes": {"city": 1, "tier": 1},
                  "from": [{"table": "c"}]}},
        "facts": {"s": {"references": {"p": "p", "c": "c", "day": "date"}, "keep": ["o", "note"],
                        "measures": ["q", "price"], "from": [{"table": "s"}]}}})


def example(transvase, name, **scripts):
    folder = support.ROOT / "examples" / name
    transvase.write("transvase.yaml", (folder / "transvase.yaml").read_text())
    for database, script in scripts.items():
        transvase.sqlite((folder / script).read_text(), f"{database}.db")


def bookshop(transvase):
    example(transvase, "bookshop", sakila="sakila-1.sql", ebooks="ebooks-1.sql")


def mistakes(transvase):
    example(transvase, "mistakes", shop="shop.sql")
