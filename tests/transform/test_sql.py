"""transvase sql: in a database, and in embedded SQLite with PostgreSQL as the judge."""
import json
from decimal import Decimal

import pytest

DATA = [(1, "a", "0.10", "2024-01-02"), (2, "a", "0.20", "2024-02-03"),
        (3, "B", "9.50", "2023-01-01"), (4, "a", "10.00", ""), (5, "", "", "2023-01-01")]
QUERIES = [
    "SELECT * FROM t ORDER BY p DESC",
    "SELECT g, sum(p), avg(p), min(p), count(p) FROM t GROUP BY g HAVING avg(p) > 1 ORDER BY 3",
    "SELECT sum(p) OVER (ORDER BY id ROWS 1 PRECEDING), lag(d) OVER (ORDER BY id) FROM t",
    "SELECT string_agg(g, '-' ORDER BY p DESC), array_agg(id), bool_and(p > 1) FROM t",
    "SELECT p * 3, p / 3, id / 2, extract(year FROM d), d + 1, initcap(g) FROM t ORDER BY id",
    "SELECT a.id FROM t a JOIN t b ON a.p = b.id * 10 WHERE a.g LIKE 'a%'",
    "SELECT id FROM t WHERE p > (SELECT avg(p) FROM t) OR d < '2024-01-01' ORDER BY id",
    "SELECT id FROM t a WHERE NOT EXISTS (SELECT 1 FROM t WHERE p > a.p) ORDER BY id",
    "SELECT p FROM t UNION SELECT id * 2 FROM t ORDER BY 1",
    "SELECT round(sum(s), 1), count(DISTINCT s) FROM (SELECT sum(p) s FROM t GROUP BY d) x",
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3)"
    " SELECT i * 1.5, random() < 1 FROM n",
    "SELECT * FROM (SELECT id, p / 3 q, p FROM t) x ORDER BY q DESC, id",
    "WITH a AS (SELECT g, avg(p) m FROM t GROUP BY g) SELECT m, m * 3 FROM a ORDER BY m",
    "SELECT DISTINCT p / 7 FROM t WHERE id < 4 ORDER BY 1",
    "SELECT p / 7 FROM t UNION SELECT id FROM t ORDER BY 1 DESC LIMIT 7 OFFSET 1",
    "SELECT p / 7 FROM t UNION ALL SELECT 0.5::float8 ORDER BY 1",
    "SELECT id FROM t WHERE p / 7 > ALL (SELECT p / 7 FROM t WHERE id < 3) ORDER BY id",
    "SELECT id FROM t WHERE id < ANY (SELECT p / 3 FROM t) ORDER BY id",
    "SELECT id FROM t WHERE p / 7 IN (SELECT p / 7 FROM t WHERE id > 2) ORDER BY id",
    "SELECT id FROM t WHERE p / 7 = (SELECT max(p / 7) FROM t)",
    "SELECT (SELECT avg(p) / 7 FROM t), max(p / 7) OVER (ORDER BY id), lag(p / 7) OVER"
    " (ORDER BY id), rank() OVER (ORDER BY p / 7) FROM t ORDER BY id",
    "SELECT count(*) OVER (ORDER BY p RANGE 0.5 PRECEDING) FROM t ORDER BY id",
    "SELECT 1 + id * 0.000000000000000000001 v FROM t GROUP BY 1 ORDER BY v DESC",
]


def rows(transvase, *arguments):
    return json.loads(transvase("sql", *arguments, "--json").stdout, parse_float=Decimal)["rows"]


def test_embedded_queries_agree_with_postgresql(transvase, postgres):
    transvase.write("t.csv", "id,g,p,d\n" + "".join(",".join(map(str, r)) + "\n" for r in DATA))
    transvase.write("transvase.yaml", "version: 1\nsources: {s: t.csv}\ntransforms: {t: {from: t}}")
    transvase("transform", "--to", postgres.url)
    for query in QUERIES:
        assert rows(transvase, "t.csv", query) == rows(transvase, postgres.url, query), query


def test_long_decimals_are_exact_or_refused(transvase):
    transvase.write("t.csv", "big\n12345678901234567890.12\n0.01\n")
    assert rows(transvase, "t.csv", "SELECT sum(big) FROM t WHERE big > 0") == [
        [Decimal("12345678901234567890.13")]]
    assert rows(transvase, "t.csv", "SELECT DISTINCT big FROM t ORDER BY big") == [
        [Decimal("0.01")], [Decimal("12345678901234567890.12")]]
    query = "SELECT count(*) OVER (ORDER BY big RANGE 1 PRECEDING) FROM t"
    message = transvase("sql", "t.csv", query, status=2).stderr
    assert 'column "big" of "t" holds 12345678901234567890.12' in message


def test_a_sqlite_file_sums_decimals_exactly_and_joins_other_sources(transvase):
    transvase.sqlite("CREATE TABLE t (id INTEGER, p DECIMAL(5,2));"
                     "INSERT INTO t VALUES (1, 0.1), (2, 0.2);", "shop.db")
    transvase.write("names.csv", "id,name\n2,two\n")
    transvase.write("transvase.yaml", "version: 1\nsources: {shop: shop.db, old: names.csv}")
    assert rows(transvase, "SELECT sum(p) FROM t") == [[Decimal("0.3")]]
    assert rows(transvase, "SELECT q * 3, max(q) FROM (SELECT p / 3 q FROM t ORDER BY 1)") == [
        [Decimal("0.20000000000000000001"), Decimal("0.06666666666666666667")]]
    assert rows(transvase, "SELECT typeof(p), quote(id) FROM shop.t LIMIT 1") == [["real", "1"]]
    assert rows(transvase, "SELECT name FROM t JOIN old.names USING (id)") == [["two"]]
    assert rows(transvase, "shop.db", "SELECT name FROM sqlite_schema") == [["t"]]


@pytest.mark.parametrize("kind", ["sqlite", "postgres", "mysql"])
def test_a_query_cannot_write(transvase, request, kind):
    place = "shop.db" if kind == "sqlite" else request.getfixturevalue(kind).url
    transvase.write("t.csv", "id\n1\n")
    transvase.write("transvase.yaml", "version: 1\nsources: {s: t.csv}\ntransforms: {t: {from: t}}")
    transvase("transform", "--to", place)
    for text in ("DELETE FROM t RETURNING id", "SELECT 1; DROP TABLE t", "DROP TABLE t",
                 "WITH d AS (DELETE FROM t RETURNING id) SELECT * FROM d"):
        transvase("sql", place, text, status=2)
    assert rows(transvase, place, "SELECT count(*) FROM t") == [[1]]


def test_a_place_is_not_taken_for_the_query(transvase):
    transvase.write("t.csv", "id\n1\n")
    for words in ["t.csv"], ["SELECT 1", "t.csv"], ["postgresql://localhost/shop"]:
        assert "not a query" in transvase.error("sql", *words)
