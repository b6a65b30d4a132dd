"""A tree's `fields` and `where`, and the evaluator against PostgreSQL on random expressions."""

import json
import random
import re

LEAVES = {
    "i": ["a", "b", "0", "3", "(-2)"],
    "n": ["x", "y", "0.125", "(-12345678901234567890123.45)"],
    "t": ["s", "u", "'a'", "'b c'"],
    "d": ["d", "date '2020-02-29'"],
    "b": ["true", "(a > b)"],
}
FORMS = {
    "i": "I + I;I - I;I * I;I / nullif(I, 0);I % 7;abs(I);length(T);strpos(T, T);D - D;"
    "coalesce(I, I);greatest(I, I);extract(week from D)::bigint;extract(dow from D)::bigint",
    "n": "N + N;N - I;N * N;N / nullif(N, 0);I / nullif(N, 0);N % 0.7;round(N, 2);round(N, -1);"
    "trunc(N, 1);floor(N);ceil(N);- N;case when B then N else I end",
    "t": "T || T;concat(T, I, N);concat_ws('-', T, T);substr(T, (I % 5)::int, 3);trim(T);"
    "left(T, (I % 4)::int);right(T, (I % 4)::int);replace(T, T, T);lpad(T, 7, T);reverse(T);"
    "translate(T, 'abé', 'ñ');split_part(T, 'b', -1);md5(T);to_char(D, 'FMDay DD Mon yyyy, Q')",
    "d": "D + (I % 999)::int;(D - interval '13 months')::date;date_trunc('quarter', D)::date",
    "b": "B and B;B or B;not B;I < N;N = N;D >= D;T = T;I in (I, I);N between I and N;"
    "T like '%a_%';T ~ '^.?b';T is null;I is distinct from I;B is not true",
}


def expression(rng, kind, depth):
    if depth == 0:
        return rng.choice(LEAVES[kind])
    form = rng.choice(FORMS[kind].split(";"))
    inner = re.sub(r"\b[INTDB]\b", lambda m: expression(rng, m[0].lower(), depth - 1), form)
    return f"({inner})"


def migrate(transvase, source, tree, status=0):
    project = {"version": 1, "sources": {"s": source}, "schemas": {"one": [tree]}}
    transvase.write("transvase.yaml", json.dumps(project))
    return transvase("migrate", "--to", "out/", status=status)


def test_agrees_with_postgresql(transvase, postgres):
    rng = random.Random(2)
    postgres.execute(
        "create table t (id int primary key, a bigint, b bigint, x numeric, y numeric,"
        " s text, u text, d date);"
        "insert into t values (1, 5, -3, 2.50, -0.0007, 'abé b', 'b', '2021-01-03'),"
        " (2, null, 0, 99999999999999999.9, 3, '', null, '1969-12-31'),"
        " (3, -41, 900, null, 10000.000, ' ñab ', 'a', null)"
    )
    fields = {
        f"f{n}": f"({expression(rng, rng.choice('inntdb'), rng.randint(1, 3))})::text"
        for n in range(600)
    }
    migrate(transvase, postgres.url, {"table": "t", "fields": fields})
    documents = transvase.documents("out/t.jsonl")
    rows = postgres.execute(f"select {', '.join(fields.values())} from t order by id")
    assert len(documents) == len(rows) == 3
    for document, row in zip(documents, rows):
        for (name, sql), expected in zip(fields.items(), row):
            assert document[name] == expected, (sql, document["id"])


SALES = "create table t (id integer primary key, n int); insert into t values (1, 4), (7, 0)"


def test_fields_are_not_computed_for_rejected_rows(transvase):
    transvase.sqlite(SALES, "s.db")
    migrate(transvase, "s.db", {"table": "t", "where": "n <> 0", "fields": {"part": "8 / n"}})
    assert transvase.documents("out/t.jsonl") == [{"_id": 1, "id": 1, "n": 4, "part": 2}]


def test_a_failure_names_the_row_the_field_and_the_value(transvase):
    transvase.sqlite(SALES, "s.db")
    run = migrate(transvase, "s.db", {"table": "t", "fields": {"part": "8 / n"}}, status=2)
    assert '"part" for the row of "t" with id = 7: division by zero, where n = 0' in run.stderr


def test_help_lists_the_functions(transvase):
    assert "make_date(year, month, day)" in transvase("help", "functions").stdout


def test_grouping_sets_are_refused_where_nothing_computes_their_totals(transvase):
    transvase.write("csv/t.csv", "k,v\n1,2\n")
    transvase.project(sources={"s": "csv"})
    refusal = transvase("sql", "SELECT k, sum(v) FROM t GROUP BY ROLLUP (k)", status=2)
    assert "ROLLUP" in refusal.stderr
