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
