"""Filters, hash joins, groups and leaders that run before SQLite, with PostgreSQL as the judge."""
import json
import os
import random
from decimal import Decimal

import pytest

TABLE = "CREATE TABLE {} (id bigint, k bigint, g text, p decimal(6,2), d date, f float8);"
QUERIES = [
    "SELECT count(*), sum(k), min(g), avg(p), array_agg(id) FROM a WHERE id < 0",
    "SELECT g, count(*) FROM a WHERE id < 0 GROUP BY g",
    "SELECT 1, count(*) FROM a GROUP BY 1 LIMIT 1",
    "SELECT g, count(*), (SELECT count(*) FROM b WHERE b.g = a.g) FROM a GROUP BY g",
    "SELECT k + 1, (k + 1) * sum(p) FROM a GROUP BY k + 1 HAVING count(*) > (SELECT min(k) FROM b)",
    "SELECT g, rank() OVER (ORDER BY sum(p)), count(*) OVER () FROM a GROUP BY g",
    "SELECT g, string_agg(g, '' ORDER BY id), count(DISTINCT p), sum(f),"
    " max(d) FILTER (WHERE k > 3) FROM a GROUP BY g",
    "SELECT k, count(*) FROM a WHERE id IN (SELECT k FROM b WHERE p > 1) GROUP BY k",
    "WITH s AS (SELECT k, sum(p) t FROM a GROUP BY k), unused AS (SELECT 1 / 0 FROM c)"
    " SELECT x.k, y.t FROM s x JOIN s y ON x.k + 1 = y.k * 2",
    "WITH s AS (SELECT k, p FROM a WHERE id < 9) SELECT k, (SELECT max(p) FROM s) FROM s",
    "SELECT b.id, x.one FROM b LEFT JOIN (SELECT id, 1 one FROM c) x ON x.id = b.k * 3",
    "SELECT id FROM (SELECT *, 1 / (id - 1) z FROM b ORDER BY p, id LIMIT 5) x",
    "SELECT b.id, c.id FROM b FULL JOIN c ON upper(b.g) = upper(c.g) AND b.k = c.k",
    "SELECT b.id, c.id FROM b JOIN c ON b.k BETWEEN c.k AND c.k + 1 OR b.id = c.id",
    "SELECT b.id, c.id FROM b JOIN c ON b.d = c.d::timestamp AND b.k < c.k",
    "SELECT id FROM c WHERE EXISTS (SELECT 1 FROM a WHERE a.k + 1 = c.id AND a.p > c.p)",
    "SELECT id FROM b WHERE EXISTS (SELECT 1 FROM a WHERE a.k > 0 AND 8 / a.k = b.k)",
    "WITH s AS (SELECT g, k FROM b), t AS (SELECT DISTINCT k FROM s)"
    " SELECT * FROM t FULL JOIN (SELECT id FROM c UNION SELECT 99) u ON k * 2 = id",
    "SELECT a.id, c.id FROM a LEFT JOIN (b JOIN c USING (k)) ON a.id = b.id + c.id",
    "SELECT DISTINCT g FROM a WHERE p > 1 ORDER BY g LIMIT 3",
    "SELECT count(*) FROM (SELECT 1 FROM a WHERE k > 2 LIMIT 700 OFFSET 5) x",
    "SELECT id FROM a ORDER BY id DESC LIMIT 0",
    "SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY g, k ORDER BY p DESC, id) n FROM a"
    " WHERE d IS NOT NULL) x WHERE n < 3",
    "SELECT id, rank() OVER w, dense_rank() OVER w + k, rank() OVER (ORDER BY k + 1), sum(k) OVER w"
    " FROM a WINDOW w AS (PARTITION BY d ORDER BY p NULLS FIRST)",
    "SELECT id, rank() OVER (ORDER BY k) FROM a ORDER BY rank() OVER (ORDER BY k) DESC, id LIMIT 7",
    "SELECT DISTINCT rank() OVER (), row_number() OVER () FROM b WHERE k = 1",
    "SELECT rank() OVER (ORDER BY k) FROM b WHERE id < 0",
    "SELECT k FROM b WHERE p > 1 UNION SELECT count(*) FROM c GROUP BY g",
    "SELECT id, d IN (SELECT d::timestamp FROM c), (d::timestamp, k) IN (SELECT d, k FROM c),"
    " d >= ALL (SELECT max(d)::timestamp FROM c) FROM b",
    "SELECT d FROM b INTERSECT SELECT d::timestamp FROM c",
    "SELECT d FROM b UNION SELECT d::timestamp FROM c UNION VALUES (DATE '2024-01-01')",
    "WITH s AS (SELECT random() r FROM c) SELECT count(*) FROM s x JOIN s y ON x.r = y.r",
    "SELECT count(*) FROM (SELECT random() r FROM c) x WHERE r <> r",
]
KEYS = ["{0}.k = {1}.id", "{0}.k = {1}.k AND {0}.g = {1}.g", "{0}.p = {1}.id", "{0}.f = {1}.p",
        "{0}.id + 1 = {1}.id * 2", "{0}.k IS NOT DISTINCT FROM {1}.k AND {0}.d = {1}.d"]
CONDITIONS = ["{0}.p > 1", "{0}.g IS NULL", "{0}.k < {1}.k", "({0}.k = 1 OR {1}.g = 'b')", "true",
              "coalesce({1}.k, 2) = 2"]


def random_query(chance):
    names = chance.sample("abc", chance.randint(1, 3))
    tables = names[0]
    for position, name in enumerate(names[1:], 1):
        pair = chance.sample([chance.choice(names[:position]), name], 2)
        on = [chance.choice(KEYS), *chance.sample(CONDITIONS, chance.randint(0, 1))]
        kind = chance.choice(["", "LEFT", "RIGHT", "" if "DISTINCT" in on[0] else "FULL"])
        tables += f" {kind} JOIN {name} ON {' AND '.join(on).format(*pair)}"
    where = chance.choice(CONDITIONS).format(*chance.choices(names, k=2))
    one, other = (f"{chance.choice(names)}.{chance.choice('kgpd')}" for _ in range(2))
    ids = ", ".join(f"{name}.id" for name in names)
    return chance.choice([
        f"SELECT {ids}, {one} FROM {tables} WHERE {where}",
        f"SELECT {one}, count(*), count({other}), max({other}), sum({names[-1]}.p)"
        f" FROM {tables} WHERE {where} GROUP BY 1",
        f"SELECT {ids} FROM {tables} WHERE {where} ORDER BY {one} DESC, {other}, {ids}"
        " LIMIT 7 OFFSET 2"])


def rows(transvase, place, query, *options):
    done = transvase("sql", place, query, "--json", *options, env={"TRANSVASE_PART_BYTES": "20000"})
    return json.loads(done.stdout, parse_float=Decimal)["rows"]


def test_queries_agree_with_postgresql(transvase, postgres):
    chance = random.Random(1)
    transvase.write("in/schema.sql", "".join(map(TABLE.format, "abc")))
    for name, count in zip("abc", (1500, 40, 25)):
        values = [(i, *(chance.choice([None, *choices]) for choices in (
            range(9), "abc", ["0.50", "1.00", "2.00", "3.25"], ["2024-01-01", "2023-05-06"],
            [0.5, 2, 7]))) for i in range(1, count + 1)]
        transvase.write(f"in/{name}.csv", "id,k,g,p,d,f\n" + "".join(
            ",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in values))
        postgres.execute(TABLE.format(name) + f"INSERT INTO {name} VALUES "
                         + ",".join(["%s"] * count), values)
    count = int(os.environ.get("TRANSVASE_QUERIES", 25))
    for query in QUERIES + [random_query(chance) for _ in range(count)]:
        ours, theirs = (rows(transvase, place, query) for place in ("in", postgres.url))
        if "LIMIT 7" not in query:
            ours, theirs = (sorted(found, key=lambda row: [(v is None, v) for v in row])
                            for found in (ours, theirs))
        assert ours == theirs, query


def test_sqlite_decides_what_the_shortcuts_cannot(transvase):
    transvase.sqlite("CREATE TABLE t (n INTEGER, p DECIMAL(5,2), g TEXT COLLATE NOCASE);"
                     "INSERT INTO t VALUES (1, 0.1, 'a'), (9, 0.2, 'A'), ('', 0.4, 'b');", "s.db")
    assert rows(transvase, "s.db", "SELECT sum(p) FROM t WHERE n > 5") == [[Decimal("0.6")]]
    assert rows(transvase, "s.db", "SELECT sum(p) FROM t WHERE p < 0.3 GROUP BY g") == [
        [Decimal("0.3")]]
    assert rows(transvase, "s.db", "SELECT p + 1 FROM t ORDER BY n DESC LIMIT 1") == [
        [Decimal("1.4")]]


def test_text_meets_numbers_in_a_subquery_as_in_a_join(transvase):
    transvase.write("in/schema.sql", "CREATE TABLE t (n int, v text);")
    transvase.write("in/t.csv", "n,v\n9,10\n10,9\n3,4\n")
    assert rows(transvase, "in", "SELECT n FROM t WHERE v IN (SELECT n FROM t)") == [[9], [10]]
    query = "SELECT n FROM t WHERE n IN (SELECT v FROM t ORDER BY 1 LIMIT 1)"
    assert rows(transvase, "in", query) == [[10]]
    transvase.sqlite("CREATE TABLE t (n INTEGER, f REAL, v TEXT, u, p DECIMAL(5,2));"
                     "INSERT INTO t VALUES (1, 1, '1', '1', 0.5), (2, 2, 'x', 'x', 4);", "s.db")
    for tail in ("WHERE v IN (SELECT n FROM t)", "WHERE u IN (SELECT f FROM t)",
                 "JOIN (SELECT n FROM t) x ON u = x.n"):
        assert rows(transvase, "s.db", f"SELECT sum(p) FROM t {tail}") == [[Decimal("0.5")]]


def test_text_is_a_number_only_where_sqlite_makes_it_one(transvase):
    transvase.sqlite("CREATE TABLE t (k INTEGER, f REAL, u, d DECIMAL(5,2), p DECIMAL(5,2));"
                     "INSERT INTO t VALUES (1, 1, '1', 1, 0.5), (2, 2, 'x', 2.5, 4);", "s.db")
    for tail in ("JOIN t x ON t.u = x.d", "WHERE u IN (SELECT d FROM t)",
                 "JOIN (SELECT f FROM t WHERE k > 0) x ON u = x.f",
                 "WHERE k = '1' AND k + 0 <> '1' AND '0' > d * 2 AND f + 0 NOT IN ('1')"):
        assert rows(transvase, "s.db", f"SELECT sum(t.p) FROM t {tail}") == [[Decimal("0.5")]], tail


def test_what_sqlite_does_to_the_text_of_a_date_is_refused(transvase):
    transvase.sqlite("CREATE TABLE t (d DATE, ts DATETIME, p DECIMAL(5,2));"
                     "INSERT INTO t VALUES ('2024-01-01', '2024-01-01 00:00:00', 0.5);", "s.db")
    for use in ("d + 1", "ts - d", "coalesce(d, ts)", "d = ts"):
        refusal = transvase("sql", "s.db", f"SELECT p * 2, {use} FROM t", status=2).stderr
        assert "a date beside a timestamp" in refusal
    query = "SELECT p * 2, julianday(ts) - julianday(d), datetime(d) = datetime(ts) FROM t"
    assert rows(transvase, "s.db", query) == [[1, 0, True]]


def test_intervals_and_padded_text_compare_as_in_postgresql(transvase, postgres):
    postgres.execute("CREATE TABLE t (id int, i interval, a char(3), b char(5));"
                     "INSERT INTO t VALUES (1, '10 days', 'x', 'x'), (2, '2 days', 'y', 'x'),"
                     " (3, '48 hours', 'x', 'z'), (4, '-1 hour', NULL, 'y')")
    transvase.write("other.csv", "n\n1\n")
    transvase.project(sources={"server": postgres.url, "files": "other.csv"})
    for query in ["SELECT id FROM t ORDER BY i, id", "SELECT id FROM t ORDER BY i DESC, id LIMIT 2",
                  "SELECT i FROM t WHERE id <> 3 ORDER BY 1", "SELECT min(i), max(i * 2) FROM t",
                  "SELECT rank() OVER (ORDER BY i), max(i) OVER () FROM t ORDER BY id",
                  "SELECT count(DISTINCT i) FROM t", "SELECT count(*) FROM t GROUP BY i ORDER BY i",
                  "SELECT count(*) FROM (SELECT i FROM t UNION SELECT i FROM t ORDER BY 1) u",
                  "SELECT count(*) FROM t WHERE a = 'x' OR b IN (SELECT a FROM t)",
                  "SELECT string_agg(id::text, '' ORDER BY i, id) FROM t",
                  "SELECT count(*) FROM t JOIN t u ON t.a = u.b",
                  "SELECT a || b, length(a), upper(b), CASE a WHEN 'x' THEN 1 END FROM t"
                  " ORDER BY id"]:
        ours = transvase.json("sql", f"WITH o AS (SELECT n FROM other) {query}")["rows"]
        assert ours == transvase.json("sql", postgres.url, query)["rows"], query


def test_spaces_and_json_numbers_count_as_in_postgresql(transvase, postgres):
    postgres.execute(
        "CREATE TABLE t (id int, a char(3), s text, v varchar(5), j jsonb, i interval);"
        "INSERT INTO t VALUES (1, 'x', 'x ', 'x ', '1', '1 day'), (2, 'x', 'x', 'x', '1.0', '24h'),"
        """ (3, 'y', 'y  ', 'z', '[10.50, "1.0"]', '10 days'),"""
        """ (4, NULL, 'z', 'y ', '[10.5, "1.0"]', '2 days'),"""
        """ (5, 'z', '', '', '[10.5, "1"]', NULL)""")
    transvase.write("other.csv", "n\n1\n")
    transvase.project(sources={"server": postgres.url, "files": "other.csv"}, transforms={
        "spans": {"from": "server.t", "steps": [{"reduce": {"by": ["i"], "map": [
            {"to": ["n", "spans", "documents"],
             "sql": ["count(*)", "count(DISTINCT i)", "count(DISTINCT j)"]}]}}]}})
    assert transvase.json("transform", "spans", "--limit", "9")["rows"] == [
        [None, 1, 0, 1], ["P1D", 2, 1, 1], ["P2D", 1, 1, 1], ["P10D", 1, 1, 1]]
    each_row = [
        "a = s, s = a, a < s, a = v, v = a, a = 'x ', a IN (s, 'y '), s BETWEEN a AND a",
        "nullif(a, s), nullif(a, 'x '), a = (SELECT min(a) FROM t), coalesce(a, 'q') = 'x'",
        "a IN (SELECT s FROM t), s IN (SELECT a FROM t), v IN (SELECT a FROM t)",
        "s::char(4), s::char, CAST(s AS character(4)) = 'x', s::char(4) = a, s::char(4) = s",
        "length(s::char(4)), s::char(4) || '.', s::bpchar = 'x', s::varchar(4) = 'x'",
        "j = '1.00', j IN (SELECT j FROM t WHERE id = 2), j::text = '1', i::text = 'soon'"]
    for query in [f"SELECT {outputs} FROM t ORDER BY id" for outputs in each_row] + [
            "SELECT count(*) FROM t JOIN t u ON t.a = u.s",
            "SELECT count(*) FROM t JOIN t u ON t.j = u.j",
            "SELECT count(DISTINCT s::char(4)), count(DISTINCT j), count(DISTINCT j::text) FROM t",
            "SELECT count(*) FROM t GROUP BY j ORDER BY 1",
            "SELECT DISTINCT CASE WHEN i > '1 day' THEN 'long' ELSE 'short' END FROM t ORDER BY 1"]:
        ours = transvase.json("sql", f"WITH o AS (SELECT n FROM other) {query}")["rows"]
        assert ours == transvase.json("sql", postgres.url, query)["rows"], query


def test_a_collation_holds_inside_a_computed_expression(transvase):
    transvase.sqlite("CREATE TABLE t (g TEXT COLLATE NOCASE, p DECIMAL(5,2));"
                     "INSERT INTO t VALUES ('a', 0.5), ('A', 2), ('b', 4);", "s.db")
    query = ("SELECT sum(CASE WHEN g = 'a' THEN p END), sum(p * (g IN ('B'))),"
             " count(nullif(g, 'a')) FROM {}")
    for table in ("t", "t WHERE p > 0", "(SELECT * FROM t WHERE p > 0) u"):
        assert rows(transvase, "s.db", query.format(table)) == [[Decimal("2.5"), 4, 1]]


def test_a_percentile_is_refused_by_name(transvase):
    transvase.write("t.csv", "n\n1\n")
    query = "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY n) FROM t"
    assert "percentile_disc is supported only" in transvase("sql", "t.csv", query, status=2).stderr


@pytest.mark.parametrize("memory", ["1M", "1G"])
def test_a_join_of_any_size_has_every_pair(transvase, memory):
    transvase.write("t.csv", "id\n" + "".join(f"{i}\n" for i in range(40000)))
    query = "SELECT count(*), sum(b.id) FROM t a JOIN t b ON a.id * 2 = b.id + 2"
    assert rows(transvase, "t.csv", query, "--memory", memory) == [
        [20000, sum(range(0, 40000, 2))]]


def test_a_query_reads_only_the_columns_that_it_uses(transvase):
    transvase.write("t.csv", "id,n\n1,0\n")
    query = "SELECT count(*) OVER () FROM (SELECT id, 1 / n AS q FROM t WHERE id > 0 LIMIT 5) x"
    assert rows(transvase, "t.csv", query) == [[1]]
    failed = transvase("sql", "t.csv", query.replace("count(*)", "count(q)"), status=2)
    assert "division by zero" in failed.stderr


def test_values_of_an_untyped_column_keep_their_kinds(transvase):
    transvase.sqlite("CREATE TABLE t (v, p DECIMAL(5,2)); INSERT INTO t VALUES (1, 1), (2.5, 2);",
                     "s.db")
    assert rows(transvase, "s.db", "SELECT quote(v) FROM t WHERE p * 2 > 0") == [["1"], ["2.5"]]


def test_a_column_that_is_not_grouped_needs_its_key_to_be(transvase):
    transvase.write("in/schema.sql", "CREATE TABLE t (id int PRIMARY KEY, g text, n int);")
    transvase.write("in/t.csv", "id,g,n\n1,a,5\n2,a,7\n")
    assert rows(transvase, "in", "SELECT n, count(*) FROM t GROUP BY id") == [[5, 1], [7, 1]]
    message = transvase("sql", "in", "SELECT n, count(*) FROM t GROUP BY g", status=2).stderr
    assert 'column "n" may differ within a group' in message
