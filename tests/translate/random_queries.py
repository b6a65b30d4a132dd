"""Seeded random databases, schemas that lose nothing, and SQLite queries with one right answer."""

import contextlib
import sqlite3

from nest import random_shop

VALUES = {
    "n INT": [-1, 0, 1, 2, 3, 7, 2 ** 40],
    "s TEXT": ["", "a", "B", "ab", "a b ", "é", "É%", "$n", "12", "3.5x", "line\nbreak"],
    "r REAL": [0.25, -2.0, 2.5, 1000.125],
    "p NUMERIC(9,2)": [0, 2, 0.25, 1.5, 19.75, -3.5],
    "d DATETIME": ["2020-01-31 00:00:00", "2020-02-29 13:05:09", "2021-12-31 23:59:59"],
    "m INT": [1, 2, 2.5, "n/a", "", "7up"],
    "w TEXT COLLATE NOCASE": ["ant", "Bee", "cat", "Dog_", "é"],
    "b BOOLEAN": [0, 1],
}
MOMENTS = ["'2020-01-31'", "'2020-02-29 13:05:09'", "'2020-02-29'", "'2021'", "'2021-12-31 23:59'"]
OPERATORS = ["=", "=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT"]


def enforce_links(chance, table):
    """Leaves no NULL and no orphan in the links that are free to change."""
    for link in table.links:
        if link.unique or set(link.columns) & set(table.key) or not link.target.rows:
            continue
        for row in table.rows:
            target = chance.choice(link.target.rows)
            row.update(zip(link.columns, (target[name] for name in link.target.key)))
        for name in link.columns:
            table.columns[name] += " NOT NULL"


def make_database(chance, path, size, strict):
    tables = random_shop.make_tables(chance)
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        for table in tables:
            random_shop.fill(chance, table, size)
            if strict:
                enforce_links(chance, table)
            for definition, values in VALUES.items():
                name, table.columns[definition[0]] = definition.split(" ", 1)
                for row in table.rows:
                    row[name] = None if chance.random() < 0.2 else chance.choice(values)
            connection.execute(random_shop.definition(table))
            marks = ", ".join(f":{name}" for name in table.columns)
            connection.executemany(f"INSERT INTO {table.name} VALUES ({marks})", table.rows)
        connection.commit()
    return tables


def grow(chance, tables, node, name, depth):
    spec = node.spec | {"table": node.table.name, "as": name}
    if chance.random() < 0.25:
        spec["rename"] = {"s": "word"}
    if not node.link:
        spec["indexes"] = [link.columns for link in node.table.links if chance.random() < 0.5]
    routes = [route for route in random_shop.routes(tables, node.table) if not route.onwards]
    count = chance.randint(0, min(depth, 2)) if routes else 0
    embed = [grow(chance, tables, chance.choice(routes), f"e{i}", depth - 1) for i in range(count)]
    return spec | {"embed": embed}


def make_schema(chance, tables):
    return [grow(chance, tables, random_shop.Node(chance.choice(tables), {}), f"c{number}", 3)
            for number in range(chance.randint(1, 2))]


class Writer:
    """A scope is a list of (alias, table); a derived table has no table, and only n and s."""

    def __init__(self, chance, tables):
        self.chance, self.tables, self.aliases = chance, tables, 0
        self.pick = chance.choice

    def one_of(self, *makers):
        return self.pick(makers)()

    def column(self, scope, names):
        alias, table = self.pick(scope)
        return f"{alias}.{self.pick(names) if table else 's' if 's' in names else 'n'}"

    def number(self, scope, depth):
        if depth <= 0 or self.chance.random() < 0.4:
            return self.one_of(*[lambda: self.column(scope, "nnrpmb")] * 3,
                               lambda: self.pick(["0", "1", "2", "-3", "1.5", "0.25"]))

        def number():
            return self.number(scope, depth - 1)

        def text():
            return self.text(scope, depth - 1)

        return self.one_of(
            lambda: f"({number()} {self.pick('+-')} {number()})",
            lambda: f"({number()} {self.pick('*/%')} {self.pick(['2', '4', '0', '0.5', '-2'])})",
            lambda: f"{self.pick(['abs', 'round', '-'])}({number()})",
            lambda: f"round({self.column(scope, 'rp')}, 1)",
            lambda: f"{self.pick(['coalesce', 'nullif', 'max', 'min'])}({number()}, {number()})",
            lambda: f"CAST({self.one_of(number, text)} AS {self.pick(['INTEGER', 'REAL'])})",
            lambda: f"length({text()})",
            lambda: f"instr({text()}, {text()})",
            lambda: f"CASE WHEN {self.test(scope, depth - 1)} THEN {number()} END",
            lambda: f"({self.test(scope, depth - 1)})",
            lambda: self.subquery(scope, depth - 1, self.aggregate))

    def text(self, scope, depth):
        if depth <= 0 or self.chance.random() < 0.4:
            return self.one_of(*[lambda: self.column(scope, "s")] * 2,
                               lambda: self.pick(["'a'", "'B'", "'$n'", "''", "'12'", "'é'"]))

        def text():
            return self.text(scope, depth - 1)

        return self.one_of(
            lambda: f"({text()} || {self.one_of(text, lambda: self.column(scope, 'npdm'))})",
            lambda: f"{self.pick(['upper', 'lower', 'trim'])}({text()})",
            lambda: f"substr({text()}, {self.chance.randint(-3, 3)}, {self.chance.randint(-2, 3)})",
            lambda: f"replace({text()}, {text()}, {text()})",
            lambda: f"coalesce({text()}, {text()})",
            lambda: f"CASE WHEN {self.test(scope, depth - 1)} THEN {text()} ELSE {text()} END",
            lambda: self.moment_text(scope))

    def moment_text(self, scope):
        aliases = [alias for alias, table in scope if table]
        change = self.pick(["", ", '+1 month'", ", 'start of year'", ", '-3 days', 'weekday 1'"])
        start = self.pick(["date(", "datetime(", "strftime('%Y/%m %w %W %j', "])
        return f"{start}{self.pick(aliases)}.d{change})" if aliases else "'a'"

    def value(self, scope, depth):
        return self.pick([self.number, self.number, self.text])(scope, depth)

    def test(self, scope, depth):
        negation, operator = self.pick(["", "", "NOT "]), self.pick(OPERATORS)
        maker = self.pick([self.number, self.number, self.text, self.value])

        def value():
            return maker(scope, depth - 1)

        def test():
            return self.test(scope, depth - 1)

        def pattern():
            return self.pick(["'a%'", "'%B'", "'_'", "'%é%'", "'2020-%'", self.column(scope, "s")])

        simple = [lambda: f"{value()} {operator} {value()}"] * 3 + [
            lambda: f"{self.column(scope, 'd')} {operator} {self.pick(MOMENTS)}",
            lambda: f"{self.column(scope, 'w')} {operator} {self.pick([repr('BEE'), repr('c')])}",
            lambda: f"{value()} IS {negation}NULL",
            lambda: f"{value()} {negation}IN ({value()}, {self.pick(['NULL', '2', repr('a')])})",
            lambda: f"{value()} {negation}BETWEEN {value()} AND {value()}",
            lambda: f"{self.column(scope, 'swd')} {negation}LIKE {pattern()}"]
        nested = [
            lambda: f"({test()} AND {test()})", lambda: f"({test()} OR {test()})",
            lambda: f"NOT ({test()})",
            lambda: f"{negation}EXISTS {self.subquery(scope, depth - 1, lambda *_: '*')}",
            lambda: f"{value()} {negation}IN "
                    f"{self.subquery(scope, depth - 1, lambda inner, _: maker(inner, 0))}"]
        return self.one_of(*simple, *(nested if depth > 0 else []))

    def aggregate(self, scope, depth):
        column = self.column(scope, "nrpm")
        return self.one_of(
            lambda: "count(*)",
            lambda: f"count({self.pick(['', 'DISTINCT '])}{self.column(scope, 'nswdp')})",
            lambda: f"{self.pick(['sum', 'min', 'max', 'total'])}({column})",
            lambda: f"sum({column}) FILTER (WHERE {self.test(scope, 0)})")

    def alias(self):
        self.aliases += 1
        return f"a{self.aliases}"

    def neighbour(self, scope):
        """A table, and mostly a condition along one of its links to the scope."""
        alias, (near, table) = self.alias(), self.pick(scope)
        routes = [(link.target, link.target.key, link.columns)
                  for link in (table.links if table else [])]
        routes += [(other, link.columns, table.key) for other in self.tables
                   for link in other.links if link.target is table]
        if not routes or self.chance.random() < 0.15:
            name = self.pick("nsmwpd" if table else "ns")
            routes = [(self.pick(self.tables), [name], [name])]
        other, own, theirs = self.pick(routes)
        terms = [f"{alias}.{left} = {near}.{right}" for left, right in zip(own, theirs)]
        return alias, other, " AND ".join(terms)

    def subquery(self, scope, depth, output):
        alias, table, tie = self.neighbour(scope)
        inner = [(alias, table)]
        tests = [tie] * (self.chance.random() < 0.7)
        tests += [self.test(self.pick([inner, inner + scope]), depth)] * self.pick([0, 1])
        where = f" WHERE {' AND '.join(tests)}" if tests else ""
        return f"(SELECT {output(inner, 0)} FROM {table.name} {alias}{where})"

    def source(self, depth, derived=True):
        alias, table = self.alias(), self.pick(self.tables)
        scope, text = [(alias, table)], f"{table.name} {alias}"
        if derived and depth > 0 and self.chance.random() < 0.15:
            scope, text = [(alias, None)], f"({self.pair(depth - 1)}) {alias}"
        for _ in range(self.pick([0, 1, 1, 2, 2, 3])):
            alias, table, on = self.neighbour(scope)
            scope.append((alias, table))
            if self.chance.random() < 0.25:
                on += f" AND {self.test(self.pick([scope, scope[-1:]]), self.pick([0, 0, depth]))}"
            kind = self.pick(["JOIN"] * 5 + ["LEFT JOIN"] * 4 + ["RIGHT JOIN", "FULL JOIN"])
            text += f" {kind} {table.name} {alias} ON {on}"
        if self.chance.random() < 0.6:
            text += f" WHERE {self.test(self.pick([scope, [self.pick(scope)]]), depth)}"
        return scope, text

    def pair(self, depth):
        """A select of a number n and a text s."""
        scope, source = self.source(depth)
        text = self.column(scope, "s")
        return self.one_of(
            lambda: f"SELECT {self.column(scope, 'n')} AS n, {text} AS s FROM {source}",
            lambda: f"SELECT DISTINCT {self.column(scope, 'n')} AS n, {text} AS s FROM {source}"
                    " ORDER BY 1 DESC, 2 LIMIT 4",
            lambda: f"SELECT count(*) AS n, {text} AS s FROM {source} GROUP BY 2")

    def window(self, scope):
        partition = self.pick(["", f"PARTITION BY {self.column(scope, 'nwb')} "])
        value = self.column(scope, "nrp")
        keys = ", ".join(self.sort_key(self.column(scope, "nsdpw"))
                         for _ in range(self.pick([1, 1, 2])))
        frame = self.pick(["", " GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
                           " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"])
        ranking = self.pick(["rank", "dense_rank", "percent_rank", "cume_dist"])
        return self.one_of(
            lambda: f"{ranking}() OVER ({partition}ORDER BY {keys})",
            lambda: f"{self.aggregate(scope, 0).replace('DISTINCT ', '')} OVER ({partition})",
            lambda: f"{self.pick(['sum', 'avg', 'max', 'count'])}({value})"
                    f" OVER ({partition}ORDER BY {keys}{frame})",
            lambda: f"{self.pick(['lag', 'lead', 'first_value'])}({value}) OVER (ORDER BY {value})",
            lambda: f"{self.pick(['row_number()', 'ntile(3)'])} OVER (ORDER BY {value})")

    def sort_key(self, value):
        return value + self.pick(["", " DESC"]) + self.pick(["", "", " NULLS FIRST", " NULLS LAST"])

    def plain(self):
        scope, source = self.source(2)
        outputs = ", ".join(self.value(scope, 2) for _ in range(self.chance.randint(1, 3)))
        if self.chance.random() < 0.2:
            return f"SELECT DISTINCT {outputs} FROM {source}"
        order = self.pick(["", f" ORDER BY {self.sort_key(self.column(scope, 'nsdpmw'))}"])
        limit = self.pick(["", "", " LIMIT 3", " LIMIT 4 OFFSET 2"])
        return f"SELECT {outputs}, {self.column(scope, 'dpb')} FROM {source}{order}{limit}"

    def grouped(self):
        scope, source = self.source(1)
        totals = f"{self.aggregate(scope, 0)}, avg({self.number(scope, 1)})"
        if self.chance.random() < 0.25:
            return f"SELECT {totals}, max({self.column(scope, 'sd')}) FROM {source}"
        having = self.pick(["", f" HAVING {self.aggregate(scope, 0)} > 1"])
        keys = f"{self.column(scope, 'nsdpm')}, {self.value(scope, 1)}"
        return f"SELECT {keys}, {totals} FROM {source} GROUP BY 1, 2{having}"

    def windowed(self):
        scope, source = self.source(1)
        return f"SELECT {self.window(scope)} FROM {source}"

    def combined(self):
        operator = self.pick(["UNION", "UNION ALL", "INTERSECT", "EXCEPT"])
        return f"WITH x AS ({self.pair(1)}) SELECT n, s FROM x {operator} SELECT n, s" \
               f" FROM ({self.pair(1)}) ORDER BY 2 DESC"

    def query(self):
        return self.one_of(self.plain, self.plain, self.plain, self.grouped, self.grouped,
                           self.windowed, self.combined,
                           *[lambda: f"SELECT * FROM {self.source(1, False)[1]}"] * 2)
