"""Rows that may or may not be data, and files that cannot be read."""

import resource

import pytest

from connect.files.reading import exact, migrate, parts_of, read


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("size", [1, 3, 1000])
def test_a_blank_line_in_one_column_is_null(transvase, end, size):
    def values(lines, *options):
        rows = read(transvase, end.join(lines), *options, env=parts_of(size))
        return [row["n"] for row in rows]

    lines = ["n", "", "1", "", "", "2", "", "", ""]
    assert values(lines) == [None, 1, None, None, 2]
    assert values(lines, "--ragged", "pad") == [None, 1, None, None, 2, None, None]
    assert values(lines, "--ragged", "skip") == [1, 2]
    assert values(["n", "1", "2", ""], "--ragged", "pad") == [1, 2]


def test_blank_lines_that_are_left_out(transvase):
    assert "at its end (2)" in migrate(transvase, transvase.write("t.csv", "n\n1\n\n\n"))[1]
    assert migrate(transvase, transvase.write("t.csv", "n\n1\n"))[1] == ""
    transvase.write("in/schema.sql", "CREATE TABLE t (n int PRIMARY KEY);")
    transvase.write("in/t.csv", "n\n1\n\n2\n")
    assert migrate(transvase, "in") == ({"t": [{"n": 1}, {"n": 2}]},
                                        "in/t.csv: blank lines were left out")
    transvase.write("in/t.csv", "n\r\n1\r\n2\r\n")
    assert migrate(transvase, "in")[1] == ""


@pytest.mark.parametrize("columns, text, rows", [
    ("a int", "a\n\n1\n\n", [[None], [1], [None]]),
    ("a int, b text", "a,b\r\n,\r\n1,x\r\n\r\n,\r\n", [[None, None], [1, "x"], [None, None]]),
    ("a text, b text", '"a","b"\n"",""\n"x","y"\n', [["", ""], ["x", "y"]]),
    ("a int NOT NULL, b text", "a,b\n,\n1,x\n", [[1, "x"]])])
def test_a_declared_table_keeps_its_rows_of_nulls(transvase, columns, text, rows):
    transvase.write("in/schema.sql", f"CREATE TABLE t ({columns});")
    transvase.write("in/t.csv", text)
    assert [list(row.values()) for row in migrate(transvase, "in")[0]["t"]] == rows


@pytest.mark.parametrize("text, options", [
    ("a,b\n,\n1,2\n", []), ("a,b,\n,,\n1,2,\n", []), ("a,\n,\n1,\n", []), ("a\n1\n\n", []),
    (",\n1,2\n", ["--header-line", 0]), (",\r\n1,2\r\n", ["--header-line", 0]),
    ("a,b,c\n,\n1,2,3\n", ["--ragged", "pad"])])
def test_no_row_of_nulls_is_left_out_in_silence(transvase, text, options):
    path = transvase.write("t.csv", text)
    tables, notes = migrate(transvase, path, *options)
    assert len(tables["t"]) == 1 and "--blank-rows keep" in notes
    assert len(migrate(transvase, path, *options, "--blank-rows", "keep")[0]["t"]) == 2


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_column_with_no_header_may_start_with_null(transvase, end):
    assert read(transvase, f"{end}1{end}", "--header-line", 0) == [{"column1": None},
                                                                   {"column1": 1}]


@pytest.mark.parametrize("foot", ["Total,3.5", '"Grand Total:",3.5\r\n', "\nSUM,3.5\n\n"])
@pytest.mark.parametrize("size", [2, 1000])
def test_a_total_is_no_row(transvase, foot, size):
    path = transvase.write("t.csv", "id,price\n1,1.5\n2,2.0\n" + foot)
    tables, notes = migrate(transvase, path, env=parts_of(size))
    assert tables["t"] == [{"id": 1, "price": exact("1.5")}, {"id": 2, "price": exact("2.0")}]
    assert "is a total" in notes
    assert len(migrate(transvase, path, "--type", "t.id=text")[0]["t"]) == 3


@pytest.mark.parametrize("rows", ["Shell,1\n", "1,1\n" * 9000 + "Shell,1\n"],
                         ids=["first", "late"])
def test_total_among_text_is_a_name(transvase, rows):
    tables, notes = migrate(transvase, transvase.write("t.csv", f"firm,n\n{rows}Total,2\n"))
    assert tables["t"][-1] == {"firm": "Total", "n": 2}
    assert "kept as data" in notes and "left out" not in notes


def test_total_inside_quotes_is_text(transvase):
    tables, notes = migrate(transvase, transvase.write("t.csv", 'id,s\n1,"a\nTotal,b"\n'))
    assert (tables["t"], notes) == ([{"id": 1, "s": "a\nTotal,b"}], "")


@pytest.mark.parametrize("rows", ["n/a,a\n1,b\n2,c\n", "1,a\nn/a,b\n2,c\n"])
def test_the_cell_that_makes_a_column_text_is_named(transvase, rows):
    notes = migrate(transvase, transvase.write("t.csv", "n,s\n" + rows))[1]
    assert "'n/a'" in notes and '"s"' not in notes


@pytest.mark.parametrize("name, content", [
    ("bad.json", b'[{"id": 1},\n{"id": '), ("bad.jsonl", b'{"id": 1}\n7\n'),
    ("bad.csv", b"id,n\xe9\n1,2\n")])
def test_a_broken_file_stops_only_the_run_that_needs_it(transvase, name, content):
    transvase.write("in/t.csv", "id\n1\n")
    transvase.write(f"in/{name}", content)
    assert f"{name}:" in transvase.error("migrate", "in", "out")
    assert migrate(transvase, "in", "--skip", "bad")[0] == {"t": [{"id": 1}]}
    assert transvase.json("verify", "in", "out")["equal"]
    for tree, status in [({"table": "t"}, 0), ({"table": "bad", "where": "id > 0"}, 2)]:
        transvase.project(sources={"s": "in"}, schemas={"s": [tree]}, migrate={"rest": "drop"})
        result = transvase("migrate", "--to", "out", "--replace", status=status)
        assert status == 0 or f"{name}:" in result.stderr
    assert f"{name}:" in transvase.error("sql", "SELECT * FROM bad")


@pytest.mark.parametrize("name", ["u.csv.gz", "u.jsonl.zst", "u.XLSX", "u.parquet"])
def test_a_table_in_another_form_is_named(transvase, name):
    transvase.write("in/t.csv", "id\n1\n")
    transvase.write("in/README.md", "")
    transvase.write(f"in/{name}", "")
    assert migrate(transvase, "in")[1] == f"in/{name} was left out: unpack it, or save it as CSV"
    assert "save it as CSV" in transvase.error("inspect", f"in/{name}")
    assert "No such file" in transvase.error("inspect", name)


def test_more_converted_files_than_descriptors(transvase):
    for number in range(60):
        transvase.write(f"in/t{number}.csv", f"s\né{number}\n".encode("cp1252"))
    transvase.write("in/large.csv", ("s\n" + "é\n" * 100000).encode("cp1252"))
    tables, _ = migrate(transvase, "in", "--encoding", "windows-1252",
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (50, 50)))
    assert (tables["t59"], tables["large"]) == ([{"s": "é59"}], [{"s": "é"}] * 100000)


def test_links_alone_nest_a_folder(transvase):
    transvase.write("in/p.csv", "id,name\n1,a\n2,b\n")
    transvase.write("in/c.csv", "n,p_id\n10,1\n11,1\n12,3\n")
    transvase.project(sources={"s": {"at": "in", "links": ["c(p_id) -> p(id)"]}},
                      schemas={"s": [{"table": "p", "embed": [{"table": "c"}]},
                                     {"table": "c", "embed": [{"table": "p"}]}]})
    transvase("migrate", "--to", "out", "--verify")
    assert [[child["n"] for child in parent["c"]]
            for parent in transvase.documents("out/p.jsonl")] == [[10, 11], []]
    assert [child["p"] for child in transvase.documents("out/c.jsonl")] == [
        {"id": 1, "name": "a"}, {"id": 1, "name": "a"}, None]
