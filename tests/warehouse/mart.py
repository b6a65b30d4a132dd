"""A small warehouse for tests: sources `a` and `b` in SQLite, a dimension and a fact."""

import copy

import pytest

TABLES = """
    CREATE TABLE book (id INTEGER, isbn TEXT, title TEXT, note TEXT, at DATETIME);
    CREATE TABLE sale (id INTEGER, book INTEGER, day DATE, amount INTEGER);
"""
BOOK = {"identity": "isbn", "attributes": {"title": 2, "note": 1},
        "from": [{"table": f"{source}.book", "key": "id", "changed_at": "at"} for source in "ab"]}
SALES = {"references": {"book": "book", "day": "date"}, "measures": ["amount"],
         "from": [{"table": "a.sale", "key": "id"}]}


class Mart:
    def __init__(self, transvase, server=None):
        self.transvase = transvase
        self.server = server
        self.book, self.sales = copy.deepcopy(BOOK), copy.deepcopy(SALES)
        self.assertions = {}
        self.day = 0
        self.a(TABLES)
        self.b(TABLES)

    def a(self, sql):
        self.transvase.sqlite(sql, "a.db")

    def b(self, sql):
        self.transvase.sqlite(sql, "b.db")

    def add_books(self, *rows, source="a"):
        """Each row is SQL for the first few of id, isbn, title, note and at."""
        for row in rows:
            padding = ", NULL" * (4 - row.count(","))
            getattr(self, source)(f"INSERT INTO book VALUES ({row}{padding})")

    def add_sales(self, *rows):
        self.a("".join(f"INSERT INTO sale VALUES ({row});" for row in rows))

    def declare(self):
        self.transvase.project(sources={"a": "a.db", "b": "b.db"}, warehouse={
            "to": self.server.url if self.server else "dw.db", "dimensions": {"book": self.book},
            "facts": {"sales": self.sales}, "assert": self.assertions})

    def run(self, *options, **settings):
        """Load N is on day N of June 2024."""
        self.declare()
        self.day += 1
        return self.transvase("warehouse", "load", "--at", f"2024-06-{self.day:02}", *options,
                              **settings)

    def load(self, *options):
        result = self.run("--json", *options).json
        assert result["read"] == sum(result[name] for name in
                                     ("unchanged", "loaded", "quarantined", "discarded"))
        return result

    def query(self, sql):
        rows = self.server.execute(sql) if self.server else self.transvase.query(sql, "dw.db")
        return [tuple(row) for row in rows]

    def titles(self):
        return self.query("SELECT isbn, title FROM dim_book WHERE is_current ORDER BY 1")

    def versions(self, isbn="x"):
        """Titles, with the month and day of each bound."""
        rows = self.query("SELECT title, valid_from, valid_to FROM dim_book"
                          f" WHERE isbn = '{isbn}' ORDER BY book_key")
        return [(title, str(start)[5:10], end and str(end)[5:10]) for title, start, end in rows]

    def sold(self):
        return self.query("SELECT source_key, isbn, title, amount FROM fact_sales"
                          " LEFT JOIN dim_book USING (book_key) ORDER BY 1")

    def quarantined(self, name):
        return self.query(f"SELECT source_key, reason FROM quarantine_{name} ORDER BY 1, 2")

    def contents(self):
        """Everything but the audit."""
        return [sorted(map(repr, self.query(f"SELECT {columns} FROM {table}")))
                for columns, table in (
                    ("*", "dim_book"), ("*", "dim_date"), ("*", "fact_sales"),
                    ("*", "quarantine_book"), ("*", "quarantine_sales"),
                    ("*", "transvase_warehouse"), ("store, block, checksum", "transvase_state"))]


on_every_database = pytest.mark.parametrize("mart", ["sqlite", "postgres", "mysql"], indirect=True)
