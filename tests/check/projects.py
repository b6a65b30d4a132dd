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


def example(transvase, name, **scripts):
    folder = support.ROOT / "examples" / name
    transvase.write("transvase.yaml", (folder / "transvase.yaml").read_text())
    for database, script in scripts.items():
        transvase.sqlite((folder / script).read_text(), f"{database}.db")


def bookshop(transvase):
    example(transvase, "bookshop", sakila="sakila-1.sql", ebooks="ebooks-1.sql")


def mistakes(transvase):
    example(transvase, "mistakes", shop="shop.sql")
