"""Floats of 32 bits, locales, enums and padding give the server's own answer, or a refusal."""

import decimal
import json

import pytest

import support
from cluster import jobs
from servers import unique_name

TABLES = {
    "postgres": """CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy'); CREATE DOMAIN ratio AS real;
        CREATE TABLE t (id INT PRIMARY KEY, r real, s ratio, d float8, n numeric(9,2), c char(4),
                        m mood, u text COLLATE "en-x-icu")""",
    "mysql": """CREATE TABLE t (id INT PRIMARY KEY, r FLOAT, s FLOAT, d DOUBLE, n DECIMAL(9,2),
        c CHAR(4), m ENUM('sad', 'ok', 'happy') COLLATE utf8mb4_{bytes},
        u VARCHAR(9) COLLATE utf8mb4_{bytes})""",
}
ROWS = """INSERT INTO t VALUES (1, 1.1, 0.1, 1.1, 1.1, 'a', 'sad', 'b'),
    (2, 2.5, 1234560, 2.5, 2.5, 'a ', 'happy', 'A'), (3, 0.3, 3.3, 0.3, 0.3, 'B', 'ok', 'C'),
    (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""


def each_row(*expressions):
    return [f"SELECT {expression} FROM t ORDER BY id" for expression in expressions]


FLOATS = each_row(
    "r, r = 1.1, r > 1.1, r = '1.1', r IN (1.1), r IN (1.1, 0.3), r BETWEEN 0.3 AND 1.1",
    "r = d, r = n, r * 2, r + s, r / s, -r, abs(r), sqrt(r), round(r), round(d)",
    "coalesce(r, 0.1), coalesce(r, 0.1) = 0.1, coalesce(r, d), nullif(r, 1.1)",
    "concat(s, ''), concat(d * 2, ''), CAST(r AS DECIMAL(20,10)), CAST(s AS DECIMAL(20,3))",
    "r IN (SELECT d FROM t), d IN (SELECT r FROM t), (SELECT min(r) FROM t) = 0.3",
    "lag(r) OVER (ORDER BY id), m = 'ok', u = 'a', u LIKE 'a'") + [
    "SELECT min(r), min(r) = 0.3, avg(r), sum(r * 2), count(DISTINCT r) FROM t",
    "SELECT sum(r), sum(r) > 1.4 FROM t WHERE id IN (1, 3)",
    "SELECT r FROM t UNION SELECT d FROM t ORDER BY 1",
    "SELECT count(*) FROM t a JOIN t b ON a.r = b.d",
    "SELECT count(*) FROM t a JOIN t b ON a.r = b.r",
    "SELECT x > 1.1 FROM (SELECT r AS x FROM t) z ORDER BY x",
    "SELECT r * 2, count(*) FROM t GROUP BY r * 2 ORDER BY r * 2"]
OWN = {"postgres": each_row("d::real = 1.1, 1.1::real = r, r::float8, u COLLATE \"C\" < 'a'")
       + ["SELECT m FROM t ORDER BY m::text", 'SELECT u FROM t ORDER BY u COLLATE "C"'],
       "mysql": []}
BY_ENUM = ["SELECT id FROM t ORDER BY m", *each_row("rank() OVER (ORDER BY m)")]
BY_PADDING = [*each_row("c = 'a'"), "SELECT count(DISTINCT c) FROM t"]
BY_LOCALE = [*each_row("u < 'a'"), "SELECT min(x) FROM (SELECT lower(u) AS x FROM t) z",
             "SELECT u FROM t UNION SELECT u FROM t ORDER BY 1"]


def exact(rows):
    return [[value if value is None or isinstance(value, str) else decimal.Decimal(str(value + 0))
             for value in row] for row in rows]


def check_answers(transvase, source, nodes, queries, refused):
    transvase.write("queries.sql", ";\n".join(queries))
    place = "{rank}.db" if nodes == "sqlite" else support.server(nodes).url(
        unique_name("node") + "_{rank}")
    transvase.project(sources={"shop": source.url}, workload="queries.sql",
                      cluster={"nodes": place, "layouts": {"l": {"t": {"hash": "r"}}}})
    jobs.run(transvase, 2, "cluster", "distribute")
    results = json.loads(jobs.run(transvase, 2, "cluster", "query").stdout,
                         parse_float=decimal.Decimal)["queries"].values()
    answers = {sql: exact(result["rows"]) for sql, result in zip(queries, results, strict=True)
               if "unsupported" not in result}
    assert answers == {sql: exact(source.execute(sql)) for sql in queries if sql not in refused}


@pytest.mark.parametrize("kind, nodes, refused", [
    ("postgres", "sqlite", BY_ENUM + BY_PADDING + BY_LOCALE), ("postgres", "postgres", BY_ENUM),
    ("mysql", "sqlite", BY_ENUM + BY_PADDING), ("mysql", "mysql", [])])
def test_an_answer_is_the_servers(transvase, request, kind, nodes, refused):
    source = request.getfixturevalue(kind)
    is_mariadb = "MariaDB" in source.execute("SELECT version()")[0][0]
    source.execute(TABLES[kind].format(bytes="nopad_bin" if is_mariadb else "0900_bin"))
    source.execute(ROWS)
    check_answers(transvase, source, nodes, FLOATS + OWN[kind] + BY_ENUM + BY_PADDING + BY_LOCALE,
                  refused)


def test_mysql_years_and_quotients_are_the_servers_or_refused(transvase, mysql):
    mysql.execute("CREATE TABLE t (id INT PRIMARY KEY, r INT, y YEAR, n DECIMAL(9,2));"
                  "INSERT INTO t VALUES (1, 1, 2006, 1.1), (2, 2, 1970, 2), (3, 3, 0, NULL)")
    refused = each_row("y = 6", "70 < y", "y IN (6, 2000)", "y BETWEEN 1 AND 10", "y = '0'")
    check_answers(transvase, mysql, "sqlite", refused + each_row(
        "y = 2006, y > 0, y + 0 = 6", "n / 7 * 7, n / 7 + n / 3, -(n / 7) * 1000",
        "ifnull(n / 7, 0) * 1000") + [
        "SELECT sum(n) / 7 * 1000, avg(r * r) * 1000, avg(r * r) FROM t",
        "SELECT r > 3, round(avg(n) * 1000 / 7, 5) FROM t GROUP BY 1 ORDER BY -avg(r)"], refused)


@pytest.mark.parametrize("nodes", ["sqlite", "postgres"])
def test_what_must_see_every_row_does_or_is_refused(transvase, postgres, nodes):
    postgres.execute("CREATE TABLE t AS SELECT i AS r, i % 4 AS g FROM generate_series(1, 40) i;"
                     "CREATE VIEW v AS SELECT * FROM t")
    refused = [f"SELECT g, count(*) FROM t GROUP BY {sets} ORDER BY 1"
               for sets in ("ROLLUP (g)", "CUBE (g)", "GROUPING SETS ((g), ())")] + [
        "SELECT count(*) FROM v", "SELECT g FROM t ORDER BY g FETCH FIRST 3 ROWS WITH TIES"]
    ordered = [
        "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY r) FROM t",
        "SELECT g, percentile_disc(0.3) WITHIN GROUP (ORDER BY r) FROM t GROUP BY g ORDER BY g",
        "SELECT mode() WITHIN GROUP (ORDER BY r / 30) FROM t"]
    check_answers(transvase, postgres, nodes, refused + ordered + [
        "SELECT g FROM t ORDER BY g OFFSET 8 FETCH FIRST 3 ROWS ONLY",
        "SELECT count(*) FROM t WHERE g = ANY (ARRAY[1, 2]) AND r <> ALL ('{1,2}')"],
        refused + ordered * (nodes == "sqlite"))
    assert "is in no layout" in transvase.error("cluster", "predict", "SELECT * FROM v")


def test_a_server_of_another_kind_refuses_to_widen(transvase, postgres, mysql):
    postgres.execute("CREATE TABLE t (r real, n INT); INSERT INTO t VALUES (1.1, 1)")
    transvase.project(sources={"shop": postgres.url}, cluster={"nodes": mysql.url + "_{rank}"})
    transvase("cluster", "distribute", "-n", 1)
    assert transvase.json("cluster", "query", "-n", 1, "SELECT max(r), max(n / 3.0) FROM t")[
        "rows"] == [[1.1, 1 / 3]]
    assert "32 bits" in transvase.error("cluster", "query", "-n", 1, "SELECT r = 1.1 FROM t")
    assert "boolean" in transvase.error("cluster", "query", "-n", 1, "SELECT (n > 0)::text FROM t")


def test_nodes_do_not_lend_their_own_locale(transvase, postgres):
    name = unique_name("node")
    postgres.execute(f"CREATE DATABASE {name}_0 TEMPLATE template0 LOCALE_PROVIDER icu "
                     "ICU_LOCALE 'en'")
    transvase.sqlite("CREATE TABLE t (u TEXT); INSERT INTO t VALUES ('a'), ('B')")
    transvase.project(sources={"shop": "shop.db"},
                      cluster={"nodes": postgres.server.url(name + "_{rank}")})
    transvase("cluster", "distribute", "-n", 1)
    assert transvase.json("cluster", "query", "-n", 1, "SELECT min(u) FROM t")["rows"] == [["B"]]
    transvase.project(sources={"shop": postgres.server.url(name + "_0")})
    assert "en-x-icu" in transvase.error("cluster", "predict",
                                         "SELECT min(state) FROM _transvase_layout")


def test_a_rowid_is_the_sources(transvase):
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY); CREATE TABLE u (n INT);"
                     "INSERT INTO t VALUES (5), (9); INSERT INTO u VALUES (1), (2)")
    transvase.project(sources={"shop": "shop.db"})
    transvase("cluster", "distribute", "-n", 1)
    assert transvase.json("cluster", "query", "-n", 1, "SELECT sum(rowid) FROM t")["rows"] == [[14]]
    assert "rowid" in transvase.error("cluster", "query", "-n", 1, "SELECT sum(rowid) FROM u")
