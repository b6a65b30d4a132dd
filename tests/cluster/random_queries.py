"""Seeded tables and queries that are hard to spread, in SQL that all three databases take."""

import decimal
import math
import random

# `hot` is skewed, and NULL in places. `tiny` has fewer rows than there are ranks; `void` has none.
COLUMNS = ("id INTEGER PRIMARY KEY, hot INTEGER, link INTEGER, ratio DOUBLE PRECISION, "
           "word VARCHAR(20){}, price DECIMAL(9,2), day DATE")
SIZES = {"big": 160, "mid": 40, "tiny": 2, "void": 0}
WORDS = ["ant", "Ant", "ANT", "bee", "Bee", "cat", "7", "07", "it's", ""]
KEYS = ["id", "hot", "link", "ratio"]
LAYOUTS = {
    "together": {table: {"hash": "link"} for table in SIZES},
    "apart": {"big": {"hash": ["hot", "word"]}, "mid": {"hash": "ratio"}, "tiny": {"hash": "word"},
              "void": {"hash": "id"}},
    "ranged": {"big": {"range": "hot"}, "mid": {"range": "word"}, "tiny": {"range": "id"},
               "void": {"range": "day"}},
    "dealt": {table: "round_robin" for table in SIZES},
    "copied": {"big": {"hash": "word"}, "mid": "replicate", "tiny": "round_robin",
               "void": "replicate"},
}


def tables(seed, collation=""):
    """The statements that make and fill them."""
    draw = random.Random(seed)

    def maybe(value):
        return "NULL" if draw.random() < 0.12 else value

    def row(number):
        word = draw.choice(WORDS).replace("'", "''")
        values = [number, maybe(draw.choice([3] * 12 + list(range(8)))), maybe(draw.randrange(45)),
                  maybe(draw.randrange(30) / 2), maybe(f"'{word}'"),
                  maybe(draw.randrange(-500, 9000) / 100),
                  maybe(f"'2024-01-0{draw.randint(1, 5)}'")]
        return f"({', '.join(map(str, values))})"

    for table, size in SIZES.items():
        yield f"CREATE TABLE {table} ({COLUMNS.format(collation)})"
        if size:
            yield f"INSERT INTO {table} VALUES {', '.join(map(row, range(size)))}"


class Queries:
    def __init__(self, seed, dialect):
        self.draw = random.Random(seed)
        self.pick = self.draw.choice
        self.dialect = dialect
        self.aliases = 0

    def alias(self):
        self.aliases += 1
        return f"a{self.aliases}"

    def table(self, depth):
        name = self.pick(["big", "mid", "mid", "mid", "tiny", "void"] if depth else
                         ["big", "big", "mid", "mid", "tiny", "void"])
        key = self.pick(KEYS[1:3])
        return self.pick([name] * 6 + [
            f"(SELECT * FROM {name} WHERE hot <> 3)",
            f"(SELECT * FROM {name} ORDER BY id DESC LIMIT 9)",
            f"(SELECT * FROM {name} UNION ALL SELECT * FROM tiny)",
            f"(SELECT min(id) AS id, {key}, count(*) AS {'link' if key == 'hot' else 'hot'}, "
            f"max(ratio) AS ratio, min(lower(word)) AS word, sum(price) AS price, max(day) AS day "
            f"FROM {name} GROUP BY {key})"])

    def equality(self, left, right):
        pairs = [(self.pick(KEYS), self.pick(KEYS))] * 3 + [("link", "link"), ("link", "id"),
                                                            ("word", "word"), ("day", "day")]
        if self.dialect == "sqlite":
            pairs.append(("word", "hot"))
        one, other = self.pick(pairs)
        return self.pick([f"{left}.{one} = {right}.{other}"] * 6 + [
            f"{left}.{one} = {right}.{other} AND {left}.hot = {right}.hot",
            f"coalesce({left}.link, 0) + 1 = coalesce({right}.link, 1)"])

    def condition(self, names):
        one, inner = self.pick(names), self.alias()
        return self.pick([
            f"{one}.hot = 3", f"{one}.link IS NULL", f"{one}.price > 20.5", f"{one}.word = 'ant'",
            f"({one}.hot > 2 OR {self.pick(names)}.link < 20)", f"{one}.day >= '2024-01-03'",
            f"coalesce({one}.hot, 9) > 3", "1 = 0", f"{one}.link < {self.pick(names)}.id",
            f"{one}.link {self.pick(['IN', 'NOT IN'])} (SELECT id FROM {self.pick(list(SIZES))})",
            f"{one}.ratio > (SELECT avg(hot) FROM big)",
            f"{self.pick(['', 'NOT'])} EXISTS (SELECT 1 FROM mid {inner} WHERE "
            f"{self.equality(one, inner)})",
            f"(SELECT count(*) FROM mid {inner} WHERE {inner}.hot = {one}.hot) > 2"])

    def source(self):
        names = [self.alias()]
        text = f"{self.table(0)} {names[0]}"
        kinds = ["JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN"]
        for depth in range(1, self.pick([1, 2, 2, 2, 3])):
            name = self.alias()
            kind = self.pick(kinds + ["FULL JOIN"] * (self.dialect != "mysql"))
            on = self.equality(self.pick(names), name)
            names.append(name)
            if kind != "FULL JOIN" or self.dialect == "sqlite":
                on = self.pick([on] * 4 + [f"{on} AND {self.pick(names)}.hot < 4",
                                           f"{names[0]}.id + 35 < {name}.id"])
            text += f" {kind} {self.table(depth)} {name} ON {on}"
        conditions = [self.condition(names) for _ in range(self.pick([0, 0, 1, 1, 2]))]
        return names, text + (" WHERE " + " AND ".join(conditions) if conditions else "")

    def grouped(self, names, source):
        keys = [f"{self.pick(names)}.{self.pick(KEYS + ['word', 'day'])}"
                for _ in range(self.pick([0, 1, 1, 1, 2]))]
        one = self.pick(names)
        aggregates = self.draw.sample([
            "count(*)", f"count({one}.link)", f"sum({one}.hot)", f"sum({one}.price)",
            f"avg({one}.link)", f"avg({one}.price)", f"min({one}.day)", f"max({one}.ratio)",
            f"lower(max({one}.word))", f"count(DISTINCT {one}.link)", f"count(DISTINCT {one}.word)",
            f"sum(DISTINCT {one}.hot)", f"avg(DISTINCT {one}.ratio)", f"sum({one}.hot) / 4",
            f"sum({one}.price * {one}.hot) - count(*)"], self.pick([1, 2, 3]))
        # Which spelling stands for a group of words is the database's own choice.
        shown = [f"lower({key})" if key.endswith("word") else key for key in keys]
        tail = f" GROUP BY {', '.join(keys)}" if keys else ""
        return shown + aggregates, source + tail + self.pick(["", "", " HAVING count(*) > 1"])

    def query(self):
        names, source = self.source()
        outputs = [f"{self.pick(names)}.{self.pick(KEYS + ['price', 'day'])}" for _ in range(2)]
        words = self.pick(["SELECT", "SELECT", "SELECT DISTINCT"])
        if self.draw.random() < 0.6:
            outputs, source = self.grouped(names, source)
        elif self.draw.random() < 0.15:
            outputs.append(f"rank() OVER (PARTITION BY {outputs[0]} ORDER BY {outputs[1]})")
        elif self.draw.random() < 0.2:
            operation = self.pick(["UNION", "UNION ALL", "EXCEPT", "INTERSECT"])
            return f"SELECT {names[0]}.link FROM {source} {operation} SELECT hot FROM mid"
        text = f"{words} {', '.join(outputs)} FROM {source}"
        if self.draw.random() < 0.35 and "price" not in "".join(outputs):
            order = ", ".join(f"{i + 1}{self.pick(['', ' DESC'])}" for i in range(len(outputs)))
            text += f" ORDER BY {order}" + self.pick(["", " LIMIT 5", " LIMIT 4 OFFSET 3"])
        return text


def queries(seed, dialect, count):
    maker = Queries(seed, dialect)
    return [maker.query() for _ in range(count)]


def same_rows(sql, found, expected):
    """Numbers may differ in their last digits, as a float's sum does with the order."""
    def plain(value):
        if isinstance(value, (int, float, decimal.Decimal)):
            return (1, round(float(value), 7), "")
        return (0, 0, "") if value is None else (2, 0, str(value))

    one, other = ([[plain(value) for value in row] for row in rows] for rows in (found, expected))
    if " ORDER BY 1" not in sql:
        one, other = sorted(one), sorted(other)
    return len(one) == len(other) and all(
        a[::2] == b[::2] and math.isclose(a[1], b[1], abs_tol=2e-7)
        for left, right in zip(one, other) for a, b in zip(left, right))
