"""Files and tables that transforms write, and migrate's flat CSV."""
import csv
import json

import pytest

import faults

TEXTS = ["=1+1", "", None, 'a,"b"\nc', " pad ", "'); DROP TABLE t; --", "é😀"]
NAME = 'a "b"; c'


def project(transvase, **transforms):
    transvase.write("t.jsonl", "".join(
        json.dumps({"id": i, NAME: text}) + "\n" for i, text in enumerate(TEXTS)))
    transvase.write("transvase.yaml", json.dumps(
        {"version": 1, "sources": {"s": "t.jsonl"},
         "transforms": {name: {"from": "t", **keys} for name, keys in transforms.items()}}))


@pytest.mark.parametrize("place",
                         ["out.csv", "out.tsv", "out.jsonl", "out.db", "postgres", "mysql"])
def test_each_mode_keeps_text_as_text(transvase, request, place):
    place = place if "." in place else request.getfixturevalue(place).url
    project(transvase, out={"to": place})
    expected = [[i, text] for i, text in enumerate(TEXTS)]

    def stored():
        result = transvase.json("sql", place, 'SELECT * FROM "out" ORDER BY id'.replace(
            '"', "`" if place.startswith("mysql") else '"'))
        assert result["columns"] == ["id", NAME]
        return result["rows"]

    transvase("transform")
    assert "mode: replace" in transvase("transform", status=2).stderr
    assert stored() == expected
    transvase("transform", "--mode", "append")
    assert stored() == [row for row in expected for _ in range(2)]
    transvase("transform", "--mode", "replace")
    assert stored() == expected


def test_the_spreadsheet_form_disarms_formulas_but_not_numbers(transvase):
    project(transvase, out={"steps": [{"map": [NAME, {"to": "n", "sql": "-1"}]}],
                            "to": {"at": "out/", "format": "csv", "spreadsheet": True}})
    transvase("transform")
    with open(transvase.folder / "out/out.csv", encoding="utf-8", newline="") as file:
        assert file.read(1) == "\ufeff"
        assert list(csv.reader(file))[1] == ["'=1+1", "-1"]


def test_an_append_needs_the_same_columns(transvase):
    project(transvase, out={"to": {"at": "out.csv", "mode": "append"}})
    transvase.write("out.csv", "other\n1\n")
    assert "first line differs" in transvase("transform", status=2).stderr


def test_a_later_failure_leaves_earlier_transforms_unwritten(transvase):
    project(transvase, one={"to": "one.csv"}, two={"steps": [{"filter": "1/id > 0"}], "to": "t.db"})
    transvase("transform", status=2)
    assert not (transvase.folder / "one.csv").exists()


def test_transforms_into_one_sqlite_file_commit_together(transvase):
    append = {"at": "./out.db", "table": "one", "mode": "append"}
    project(transvase, one={"to": "out.db"}, two={"to": append},
            three={"steps": [{"filter": "1/id > 0"}], "to": "out.db"})
    transvase("transform", status=2)
    assert transvase.query("SELECT name FROM sqlite_schema", "out.db") == []
    transvase("transform", "one", "two")
    assert transvase.query("SELECT count(*) FROM one", "out.db") == [(2 * len(TEXTS),)]


@pytest.mark.parametrize("place", ["out.db", "postgres", "mysql"])
def test_rows_that_the_target_refuses_are_rejected(transvase, request, place):
    place = place if "." in place else request.getfixturevalue(place).url
    project(transvase, kept={"key": ["id"], "to": place, "rejects": "bad.jsonl"})
    ids = [*range(1500), 7, None, 1500]
    transvase.write("t.jsonl", "".join(json.dumps({"id": i}) + "\n" for i in ids))
    result = transvase.json("transform")["transforms"]["kept"]
    assert (result["rows"], result["rejected"]) == (1501, 2)
    assert [(r["row"], r["values"]["id"]) for r in transvase.documents("bad.jsonl")] == [
        (1501, 7), (1502, None)]
    assert transvase.json("sql", place, "SELECT count(*) FROM kept")["rows"] == [[1501]]


@pytest.mark.parametrize("fields", [[NAME], [NAME, {"from": NAME, "to": "again"}]])
def test_rows_of_only_nulls_can_be_read_back(transvase, fields):
    project(transvase, out={"steps": [{"filter": "id <= 2"}, {"map": fields}], "to": "o.csv"})
    assert "--blank-rows keep" in transvase("transform").stderr
    rows = transvase.json("sql", "o.csv", "SELECT * FROM o", "--blank-rows", "keep")["rows"]
    assert [row[0] for row in rows] == TEXTS[:3]


def test_transforms_may_write_to_their_own_source(transvase):
    transvase.sqlite("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2);", "shop.db")
    transvase.write("transvase.yaml", "version: 1\nsources: {s: shop.db}\ntransforms:\n"
                    "  a: {from: t, to: shop.db}\n  b: {from: a, to: shop.db}\n")
    transvase("transform")
    assert transvase.query("SELECT sum(a.n * b.n) FROM a, b", "shop.db") == [(9,)]


@pytest.mark.parametrize("kind", ["kill", "fail"])
def test_a_file_is_whole_whatever_fails(transvase, tmp_path, kind):
    project(transvase, out={"to": {"at": "out.csv", "mode": "append"}})
    transvase("transform")
    path = transvase.folder / "out.csv"
    old = path.read_bytes()
    new = old + old.split(b"\n", 1)[1]
    for fault in faults.sweep(tmp_path, kind):
        path.write_bytes(old)
        run = transvase("transform", env=fault.env, status=None)
        assert path.read_bytes() in ([new] if run.status == 0 else [old, new])
    assert not list(transvase.folder.glob(".out*"))


def test_migrate_writes_flat_csv_and_refuses_trees(transvase):
    transvase.sqlite("""
        CREATE TABLE a (id INTEGER PRIMARY KEY, name TEXT);
        CREATE TABLE b (a INTEGER NOT NULL REFERENCES a, n INTEGER);
        INSERT INTO a VALUES (1, 'x'), (2, 'y'); INSERT INTO b VALUES (1, 5);""", "shop.db")
    result = transvase.json("migrate", "shop.db", "out", "--format", "csv")
    assert result["collections"]["a"] == {"documents": 2, "bytes": 16}
    assert (transvase.folder / "out/b.csv").read_text() == "a,n\n1,5\n"
    transvase.write("transvase.yaml", """
        version: 1
        sources: {shop: shop.db}
        schemas:
          some: [{table: a, where: id > 1, fields: {name: upper(name)}, rename: {id: n}}]
          deep: [{table: a, embed: [{table: b}]}]
        migrate: {to: out, format: csv}""")
    assert "--replace" in transvase("migrate", "--schema", "some", status=2).stderr
    transvase("migrate", "--schema", "some", "--replace")
    assert (transvase.folder / "out/a.csv").read_text() == "n,name\n2,Y\n"
    assert '"a" embeds "b"' in transvase("migrate", "--schema", "deep", status=2).stderr


FLAT = """
    CREATE TABLE a (id INTEGER PRIMARY KEY, "-s" TEXT, p DECIMAL(5,2), f REAL, b BLOB, d DATE);
    INSERT INTO a VALUES (1, '=x', -1.5, 1e300, x'f8', '2024-01-02'), (2, '', NULL, 0.1, x'', 'no');
    CREATE TABLE loose (x TEXT, y TEXT);
    INSERT INTO loose VALUES ('a', 'b'), ('a', 'b'), ('a', 'b'), (NULL, NULL);
    CREATE TABLE lone (x TEXT); INSERT INTO lone VALUES (NULL), ('v'), (NULL);
    CREATE TABLE long (id INTEGER PRIMARY KEY, x TEXT);
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9000)
    INSERT INTO long SELECT i, printf('"%.*c', 300, char(10)) FROM n;"""


@pytest.mark.parametrize("options", [[], ["--spreadsheet"]])
def test_flat_csv_is_verified_and_keeps_rows_of_nulls(transvase, options):
    transvase.sqlite(FLAT, "shop.db")
    transvase("migrate", "shop.db", "out", "--format", "csv", "--verify", *options)
    assert transvase.json("verify", "shop.db", "out")["equal"]
    counts = "SELECT (SELECT count(*) FROM loose), (SELECT count(*) FROM lone)"
    assert transvase.json("sql", "out", counts)["rows"] == [[4, 3]]


@pytest.mark.parametrize("name, old, new, found", [
    ("a", "-1.5", "-1.6", [("changed", "1", "p")]),
    ("a", '2,"",', "2,,", [("changed", "2", "-s")]),
    ("a", "p,f", "f,p", [("malformed", "None", None)]),
    ("loose", "a,b\n", "", [("missing", "{'x': 'a', 'y': 'b'}", None)]),
    ("lone", "v\n\n", "v\n", [("missing", "{'x': None}", None)]),
])
def test_verify_finds_what_changed_in_flat_csv(transvase, name, old, new, found):
    transvase.sqlite(FLAT, "shop.db")
    transvase("migrate", "shop.db", "out", "--format", "csv", "--skip", "long")
    path = transvase.folder / f"out/{name}.csv"
    path.write_text(path.read_text().replace(old, new, 1))
    result = json.loads(transvase("verify", "shop.db", "out", "--json", status=1).stdout)
    assert [(d["kind"], str(d["key"]), d["column"]) for d in result["differences"]] == found


def test_a_file_of_another_format_is_not_made_a_folder(transvase):
    transvase.write("t.csv", "id\n1\n")
    transvase.write("transvase.yaml", "version: 1\nsources: {s: t.csv}\ntransforms: {t: {from: t}}")
    assert ".jsonl" in transvase.error("transform", "--to", "out.parquet")
    transvase("transform", "--to", "out.parquet/")
    assert transvase.documents("out.parquet/t.jsonl") == [{"id": 1}]
