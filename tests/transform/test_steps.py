"""Steps and mappings, seen through previews and files."""
import json
import shutil
import subprocess
from decimal import Decimal

import pytest

import support

PEOPLE = "id,name,age,pay\n1,Ana,30,10.50\n2,Rui,x,0.10\n3,Ana,41,0.20\n4,,7,\n"


def project(transvase, steps, data=PEOPLE, **keys):
    transvase.write("in/t.csv", data)
    transvase.write("transvase.yaml", json.dumps(
        {"version": 1, "sources": {"s": "in"},
         "transforms": {"out": {"from": "s.t", "steps": steps, **keys}}}))


def rows(transvase, steps, data=PEOPLE):
    project(transvase, steps, data)
    text = transvase("transform", "--limit", "100", "--json").stdout
    return json.loads(text, parse_float=Decimal)["rows"]


def failure(transvase, steps, data=PEOPLE):
    project(transvase, steps, data, to="out.csv")
    message = transvase("transform", status=2).stderr
    assert not list(transvase.folder.glob("*out.csv*"))
    return message


def js(body, **keys):
    return [{"map": [{"to": "v", "js": body, **keys}]}]


def test_filter_copy_cast_and_sql(transvase):
    steps = [{"filter": "age <> 'x'"},
             {"map": [{"from": "age", "cast": "integer"}, {"to": "pay", "sql": "pay * 3"}, "*"]},
             {"filter": "age > 10"}]
    assert rows(transvase, steps) == [[30, Decimal("31.50"), 1, "Ana"],
                                      [41, Decimal("0.60"), 3, "Ana"]]


def test_reduce_sorts_groups_and_aggregates_exactly(transvase):
    mappings = ["id", {"to": "paid", "sql": "sum(pay) + count(*) FILTER (WHERE id > 1)"},
                {"to": "ages", "sql": "string_agg(age, '/' ORDER BY id DESC)"},
                {"from": "pay", "to": "all", "collect": True},
                {"from": "id", "to": "n", "js": "return (result.n || 0) + row.id;"}]
    assert rows(transvase, [{"reduce": {"by": "name", "map": mappings}}]) == [
        [None, 4, None, "7", [], 4],
        ["Ana", 1, Decimal("11.70"), "41/30", [Decimal("10.50"), Decimal("0.20")], 4],
        ["Rui", 2, Decimal("1.10"), "x", [Decimal("0.10")], 2]]


@pytest.mark.parametrize("table, count", [("input", 2), ("t", 2), ("s.t", 4)])
def test_a_query_reads_the_rows_so_far(transvase, table, count):
    steps = [{"filter": "id > 2"}, {"sql": f"SELECT count(*) FROM {table}"}]
    assert rows(transvase, steps) == [[count]]


def test_output_does_not_depend_on_threads_or_memory(transvase):
    data = "id,g\n" + "".join(f"{i},{i * 7919 % 3001}\n" for i in range(60000))
    collect = {"from": "id", "to": "ids", "collect": True}
    project(transvase, [{"reduce": {"by": "g", "map": [collect]}}], data,
            to={"at": "out.jsonl", "mode": "replace"})
    expected = [{"g": g, "ids": []} for g in range(3001)]
    for i in range(60000):
        expected[i * 7919 % 3001]["ids"].append(i)
    for options in (["--threads", "1"], ["--threads", "3", "--memory", "1M"]):
        transvase("transform", *options, env={"TRANSVASE_PART_BYTES": "30000"})
        assert transvase.documents("out.jsonl") == expected


def test_a_type_that_was_guessed_wrong_starts_the_transform_again(transvase):
    data = "v\n" + "1\n" * 700000 + "x\n" + "1\n" * 300000
    project(transvase, [{"filter": "v IS NOT NULL"}], data, to="out.db")
    transvase("transform")
    assert transvase.query("SELECT count(*), max(v), min(v) FROM out", "out.db") == [
        (1000001, "x", "1")]


def test_a_failing_row_is_named_across_parts_and_filters(transvase):
    data = "id,age\n" + "".join(f"{i},{'old' if i == 900 else i}\n" for i in range(1, 1000))
    project(transvase, [{"filter": "id % 2 = 0"}, {"map": [{"from": "age", "cast": "int"}]}], data,
            to="out.csv")
    message = transvase("transform", status=2, env={"TRANSVASE_PART_BYTES": "512"}).stderr
    assert 'step 2, row 900 of "t", field "age": \'old\' cannot be converted' in message


def test_rejects_hold_the_whole_row_and_the_reason(transvase):
    steps = [{"filter": "10 / (id - 4) < 0"}, {"map": [{"from": "age", "cast": "int"}]}]
    project(transvase, steps, to="out.csv", rejects="bad.jsonl")
    result = transvase.json("transform", env={"TRANSVASE_PART_BYTES": "16"})
    assert result["transforms"]["out"] == {"rows": 2, "rejected": 2, "to": "out.csv"}
    bad = transvase.documents("bad.jsonl")
    assert [(r["row"], r["step"], r["field"], r["values"]["id"]) for r in bad] == [
        (2, 2, "age", 2), (4, 1, None, 4)]
    assert "division by zero" in bad[1]["reason"]


@pytest.mark.parametrize("mapping", [
    {"to": "v", "sql": "10 / (count(*) - 2)"},
    {"from": "id", "to": "v", "js": "if (row.id == 3) throw 'no'; return -10;"}])
def test_a_group_that_fails_is_rejected_whole(transvase, mapping):
    ids = {"from": "id", "to": "ids", "collect": True}
    project(transvase, [{"reduce": {"by": ["name"], "map": [ids, mapping]}}],
            to="out.jsonl", rejects="bad.jsonl")
    transvase("transform")
    kept, rejected = transvase.documents("out.jsonl"), transvase.documents("bad.jsonl")
    assert [(r["ids"], r["v"]) for r in kept] == [([4], -10), ([2], -10)]
    assert [(r["row"], r["field"]) for r in rejected] == [(1, "v"), (3, "v")]


@pytest.mark.parametrize("name", ["bad.jsonl", "bad.csv"])
def test_rejects_replace_only_rejects(transvase, name):
    steps = [{"map": [{"from": "age", "cast": "int"}]}]
    project(transvase, steps, to={"at": "out.csv", "mode": "replace"}, rejects=name)
    transvase("transform")
    transvase("transform")
    project(transvase, steps, to="new.csv", rejects="in/t.csv")
    assert "not a file of rejects" in transvase("transform", status=2).stderr
    assert (transvase.folder / "in/t.csv").read_text() == PEOPLE


@pytest.mark.parametrize("steps, words", [
    ([{"map": [{"from": "pay", "cast": "integer"}]}], "10.50 would lose digits"),
    ([{"map": [{"from": "pay", "cast": "decimal(3,2)"}]}], "too large for decimal(3,2)"),
    ([{"map": [{"from": "pay", "cast": "intger"}]}], 'no type "intger"'),
    ([{"map": ["id", "id"]}], 'two mappings write the field "id"'),
    ([{"map": ["nmae"]}], 'no column "nmae"'),
    ([{"map": [{"from": "id", "collect": True}]}], 'belongs in a "reduce"'),
    ([{"map": "gone.yaml"}], "no file of mappings"),
    ([{"map": [{"to": "v", "native": "gone.so:f"}]}], "could not load the plug-in"),
    (js("return row.name.length;", **{"from": "name"}),
     'row 4 of "t", field "v": with name = NULL'),
    (js("for (;;) try { for (;;); } catch (e) {}", timeout=0.05), "time limit of 0.05 s"),
    (js("return new ArrayBuffer(1e9).length;"), "memory limit"),
    (js("return require('fs');"), "'require' undefined"),
    (js("row.id;"), "returned nothing"),
    (js("return {w: 1};"), 'no field "v", but has "w"'),
    (js("return x => x;"), "ES5"),
    (js("return '😀'.slice(1);"), "half of a character"),
])
def test_mistakes_are_named(transvase, steps, words):
    assert words in failure(transvase, steps)


@pytest.mark.parametrize("number", ["9007199254740993", "12345678901234567890.123456789", "0.10"])
def test_javascript_keeps_every_digit(transvase, number):
    steps = [{"map": [{"to": ["v", "nested"], "js": "return {v: row.v, nested: [{n: row.v}]};"}]},
             {"map": [{"to": ["v", "n"], "js": "return {v: row.v, n: row.nested[0].n};"}]}]
    [[direct, nested]] = rows(transvase, steps, f"v\n{number}\n")
    assert str(direct) == number and nested == Decimal(number)


def test_javascript_fields_get_the_types_of_their_values(transvase):
    body = ("return {i: row.n, f: row.n / 2, d: row.day, t: row.s + '😀' + row.s.length,"
            " b: row.n > 2, j: {a: [1]}, at: new Date(2020, 0, 1)};")
    project(transvase, [{"map": [{"to": ["i", "f", "d", "t", "b", "j", "at"], "js": body}]}],
            "n,day,s\n2,2024-01-31,é𝄞\n3,,x\n", to="out.db")
    transvase("transform", env={"TZ": "Asia/Tokyo"})
    assert [t for t, in transvase.query("SELECT type FROM pragma_table_info('out')", "out.db")] == [
        "INTEGER", "REAL", "DATE", "TEXT", "BOOLEAN", "JSON", "TIMESTAMPTZ"]
    first = transvase.query("SELECT * FROM out", "out.db")[0]
    assert first[:6] == (2, 1.0, "2024-01-31", "é𝄞😀3", 0, '{"a":[1]}')
    assert first[6].startswith("2020-01-01 00:00:00")


def copy_example(transvase, name):
    shutil.copytree(support.ROOT / "examples" / name, transvase.folder, dirs_exist_ok=True)


def test_the_people_example(transvase):
    copy_example(transvase, "people")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-I", support.ROOT / "include",
                    "-o", "names.so", "names.c"], cwd=transvase.folder, check=True)
    transvase("transform")
    named = transvase.documents("out/named.jsonl")
    assert len(named) == 6 and named[1] == {"name": "Rui Lima", "child": "Caio", "sex": 2}
    assert transvase.documents("out/families.jsonl") == [
        {"fname": "Ana", "lname": "Souza", "sex": "F", "children": ["Bia", "Davi", "Leo"]},
        {"fname": "Eva", "lname": "Rocha", "sex": "F", "children": ["Gil"]},
        {"fname": "Rui", "lname": "Lima", "sex": "M", "children": ["Caio", "Iara"]}]
    native = {"from": "id", "native": "names.so:join_names"}
    assert "with id = 1: a name must be text" in failure(transvase, [{"map": [native]}])


def test_the_census_example(transvase):
    copy_example(transvase, "census")
    transvase("transform")
    assert transvase.query("SELECT * FROM enrolments WHERE by_water", "out/census.db")[0] == (
        9000000004, 2013, 13000002, "2003-07-09", "male", "AM", "São Gabriel Da Cachoeira", 1, 1)
    assert [(r["row"], r["field"]) for r in transvase.documents("out/rejects.jsonl")] == [
        (3, "born")]
    assert (transvase.folder / "out/schools.csv").read_text("utf-8-sig").splitlines() == [
        "school,town,pupils,carried", "13000002,São Gabriel Da Cachoeira,2,2",
        "41000001,Curitiba,2,1"]


@pytest.mark.parametrize("groups", [3, 30000])
def test_totals_do_not_depend_on_which_rows_were_tallied_before_the_sort(transvase, groups):
    values = [(i * 7919 % groups if i > 9000 else i % 3, i) for i in range(60000)]
    mappings = ["n", {"to": "rows", "sql": "count(*) FILTER (WHERE n % 2)"},
                {"to": "total", "sql": "sum(n)"}, {"to": "most", "sql": "max(n)"}]
    project(transvase, [{"reduce": {"by": "g", "map": mappings}}],
            "g,n\n" + "".join(f"{g},{n}\n" for g, n in values), to="out.jsonl")
    members = {}
    for g, n in sorted(values):
        members.setdefault(g, []).append(n)
    transvase("transform", "--memory", "1M", env={"TRANSVASE_PART_BYTES": "200000"})
    assert transvase.documents("out.jsonl") == [
        {"g": g, "n": ns[0], "rows": sum(n % 2 for n in ns), "total": sum(ns), "most": ns[-1]}
        for g, ns in members.items()]
