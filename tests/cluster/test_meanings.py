"""SQLite nodes give what the source gives, to the last digit, where SQLite itself would not."""

import decimal
import itertools
import json

import pytest

from cluster import jobs

TABLE = ("CREATE TABLE t (id INT PRIMARY KEY, g INT, big BIGINT, price DECIMAL(15,2), "
         "rate DECIMAL(14,12), name VARCHAR(9), day DATE)")
PRICES = ["9999999999999.99", "2.50", "-7", "NULL"]
ROWS = "INSERT INTO t VALUES " + ", ".join(
    f"({i}, {i % 7 or 'NULL'}, {2**62 + i}, {[*PRICES, i][i % 5]}, "
    f"0.{i * 7919:012}, '{['é', 'Éa', 'b'][i % 3]}', '2024-01-{i % 28 + 1:02}')"
    for i in range(120))
AVERAGES = "SELECT g, avg(price) AS a FROM t GROUP BY g"
QUERIES = [
    "SELECT sum(price), avg(price), avg(id), avg(big), sum(price * rate) FROM t",
    "SELECT avg(price), sum(price), count(price), min(price / 3) FROM t WHERE id < 0",
    "SELECT id, price / 3, price * rate, price % 2, round(price / 4, 2) FROM t ORDER BY 2, 1",
    "SELECT id, concat(price, ''), -price, abs(price), floor(rate * price) FROM t ORDER BY id",
    f"{AVERAGES} ORDER BY a DESC",
    f"{AVERAGES} HAVING avg(price) > 2000000000000.5 ORDER BY g",
    f"SELECT min(a), max(a), sum(a), count(DISTINCT a) FROM ({AVERAGES}) s",
    f"SELECT count(*) FROM ({AVERAGES}) x JOIN ({AVERAGES}) y ON x.a = y.a",
    f"SELECT count(*) FROM ({AVERAGES}) x JOIN ({AVERAGES}) y ON x.a < y.a",
    "SELECT g, rank() OVER (ORDER BY avg(price)) FROM t GROUP BY g ORDER BY g",
    "SELECT price * rate AS p FROM t WHERE price > 0 ORDER BY p DESC LIMIT 30 OFFSET 3",
    "SELECT price, id FROM t WHERE price < 99 ORDER BY price DESC, id LIMIT 60",
    "SELECT DISTINCT price * rate FROM t ORDER BY 1",
    "SELECT price * rate, count(*) FROM t GROUP BY price * rate ORDER BY 1 DESC",
    "SELECT price FROM t UNION SELECT price * rate FROM t ORDER BY 1 LIMIT 90",
    "SELECT g, avg(DISTINCT price), sum(DISTINCT price * rate) FROM t GROUP BY g ORDER BY g",
    "SELECT count(*) FROM t WHERE price * rate IN (SELECT rate * price FROM t WHERE g = 1)",
    "SELECT count(*) FROM t WHERE price >= ALL (SELECT price FROM t WHERE price > 0)",
    "SELECT count(*) FROM t WHERE price > (SELECT avg(price) FROM t u WHERE u.g = t.g)",
    "SELECT id, (SELECT price * rate FROM t u WHERE u.g = t.g AND price > 0 "
    "ORDER BY price * rate DESC LIMIT 1) FROM t ORDER BY id",
    "SELECT count(*), sum(a.price + b.rate) FROM t a LEFT JOIN t b ON a.price = b.id",
    "SELECT extract(day FROM day), count(*) FROM t WHERE day + INTERVAL '9' DAY > '2024-02-01' "
    "GROUP BY 1 ORDER BY 1",
]
OWN = {
    "postgres": ["SELECT upper(name), count(*) FROM t GROUP BY 1 ORDER BY max(id)",
                 "SELECT count(*) FROM t WHERE name LIKE 'B' OR name ILIKE 'éA'",
                 "SELECT round(stddev(id), 6), bool_or(price > 3), max(day - 1) FROM t",
                 "SELECT string_agg(id::text, ',' ORDER BY price / 3, id) FROM t",
                 "SELECT sum(price) FILTER (WHERE g > 2), avg(id) FILTER (WHERE g = 1) FROM t"],
    "mysql": ["SELECT sum(id) / 7, count(*) DIV 7, max(price / 0) FROM t"],
}


def exact(value):
    is_number = isinstance(value, (int, float, decimal.Decimal)) and not isinstance(value, bool)
    return decimal.Decimal(str(value)) if is_number else str(value)


@pytest.mark.parametrize("kind", OWN)
def test_a_servers_digits_are_kept(transvase, request, kind):
    source = request.getfixturevalue(kind)
    source.execute(TABLE)
    source.execute(ROWS)
    queries = QUERIES + OWN[kind]
    transvase.project(sources={"shop": source.url},
                      cluster={"layouts": {"l": {"t": "round_robin"}}})
    jobs.run(transvase, 3, "cluster", "distribute")
    results = json.loads(jobs.run(transvase, 3, "cluster", "query", *queries).stdout,
                         parse_float=decimal.Decimal)["queries"].values()
    wrong = [(sql, found, expected) for sql, result in zip(queries, results, strict=True)
             for found, expected in itertools.zip_longest(result["rows"], source.execute(sql))
             if list(map(exact, found)) != list(map(exact, expected))]
    assert not wrong, {sql: rows for sql, *rows in wrong}


@pytest.mark.parametrize("sql, message", [
    ("SELECT price / (id - 1) FROM t", "by zero"),
    ("SELECT id * 9223372036854775807 FROM t", "integer"),
    ("SELECT id FROM t WHERE price > ALL (SELECT price / 3 FROM t)", "ANY or ALL"),
    ("SELECT id FROM t WHERE day IN (SELECT seen FROM t)", "mixing date and timestamp"),
    ("SELECT day FROM t UNION SELECT seen FROM t", "mixing date and timestamp"),
    ("SELECT id FROM t ORDER BY seen - day", "ordering intervals"),
    ("SELECT max(seen - day) FROM t", "ordering intervals"),
    ("SELECT rank() OVER (ORDER BY seen - day) FROM t", "ordering intervals"),
])
def test_what_has_no_answer_is_an_error(transvase, sql, message):
    transvase.write("shop/t.csv", "id,price,day,seen\n1,2.50,2024-01-01,2024-01-01 05:00:00\n"
                    "2,1.25,2024-01-02,2024-01-02 15:00:00\n")
    transvase.project(sources={"shop": "shop"})
    transvase("cluster", "distribute", "-n", 1)
    assert message in transvase.error("cluster", "query", "-n", 1, sql)


def test_a_sqlite_sources_arithmetic_is_kept(transvase):
    transvase.sqlite("CREATE TABLE t (g INT, price DECIMAL(9,2)); INSERT INTO t VALUES (1, 2.5), "
                     "(1, 2.5), (2, 3), (2, 4), (3, ''), (3, '2 each'), (4, NULL)")
    transvase.project(sources={"shop": "shop.db"}, cluster={"layouts": {"l": {"t": "round_robin"}}})
    jobs.run(transvase, 2, "cluster", "distribute")
    sql = ("SELECT sum(price) / 2, sum(price * 2) / 4, avg(price), total(price), "
           "max(price / 2 + 1) FROM t GROUP BY g ORDER BY g")
    assert jobs.run(transvase, 2, "cluster", "query", sql).json["rows"] == [
        list(row) for row in transvase.query(sql)]


def test_a_join_ignores_the_spaces_that_its_collation_does(transvase):
    transvase.sqlite("CREATE TABLE a (tag TEXT COLLATE RTRIM); CREATE TABLE b (tag TEXT COLLATE "
                     "RTRIM); INSERT INTO a VALUES " + ", ".join(["('x')"] * 200)
                     + "; INSERT INTO b SELECT 'x  ' FROM a")
    transvase.project(sources={"shop": "shop.db"})
    transvase("cluster", "distribute", "-n", 1)
    assert transvase.json("cluster", "query", "-n", 1,
                          "SELECT count(*) FROM a JOIN b ON a.tag = b.tag")["rows"] == [[40000]]
