"""One person: the operations, redo, transactions, fresh data and refusals."""

import pytest

from curate.desk import Desk

TABLE = "id,a,b\n1,x,y\n2,p,q\n3,x,r\n"


@pytest.fixture
def desk(transvase):
    transvase.write("s/t.csv", TABLE)
    return Desk(transvase, {"s": "s/"})


def load(desk, text):
    desk.transvase.write("s/t.csv", text)


def test_a_correction_outlives_the_same_bad_data_but_not_new_data(desk):
    load(desk, "id,name\n1,blot\n")
    edit = desk.log("edit", "s.t", 1, "name", "bolt")
    load(desk, "id,name\n1,blot\n")
    assert (desk.rows("t"), "stale" in desk.notes) == ([(1, "bolt")], False)
    load(desk, "id,name\n1,washer\n")
    assert desk.rows("t") == [(1, "washer")]
    assert "1 correction of s.t is stale" in desk.notes
    assert desk("status")["stale"][0]["reason"] == "target changed: from 'blot' to 'washer'"
    load(desk, "id,name\n1,bolt\n")
    assert desk.statuses() == {edit: "satisfied"}
    load(desk, "id,name\n1,washer\n")
    desk("reaffirm", edit)
    assert (desk.rows("t"), "stale" in desk.notes) == ([(1, "bolt")], False)


def test_what_cannot_be_replayed_is_listed_and_kept(desk):
    load(desk, "id,a,b\n1,x,y\n2,p,q\n")
    for key, column in (1, "a"), (1, "b"), (2, "a"):
        desk("edit", "s.t", key, column, "new")
    load(desk, "id,a\n1,x\n")
    assert desk.rows("t") == [(1, "new")]
    assert [op["reason"].split(":")[0] for op in desk("status")["stale"]] == [
        "column gone", "row gone"]
    assert desk("why", "s.t", 1, "b")["operations"][0]["status"] == "stale"
    load(desk, "id,a,b\n1,x,y\n2,p,q\n")
    assert desk.rows("t") == [(1, "new", "new"), (2, "new", "q")]


@pytest.mark.parametrize("origin, target, status", [
    ("p", "x", "applied"), ("p", "p", "satisfied"), ("p", "z", "stale"), ("p", None, "stale"),
    ("z", "x", "stale"), ("z", "p", "obsolete"), ("z", "z", "stale"),
    (None, "x", "stale"), (None, "p", "obsolete")])
def test_the_validation_table(desk, origin, target, status):
    copy = desk.log("copy", "s.t", 1, "a", from_="s.t", from_key=2)
    rows = {9: "n", 1: target, 2: origin}
    load(desk, "id,a\n" + "".join(f"{key},{a}\n" for key, a in rows.items() if a))
    assert desk.statuses() == {copy: status}


def test_a_correction_follows_its_row_through_new_types_order_and_case(desk):
    desk("edit", "s.t", 2, "a", "12")
    load(desk, "B,ID,A\nq,2,p\ny,one,x\n")
    assert sorted(desk.rows("t")) == [("q", "2", "12"), ("y", "one", "x")]
    load(desk, "id,a\n2,p\n2,p\n")
    assert desk("status")["stale"][0]["reason"].startswith("key repeats")


def cells(desk, sql="SELECT * FROM t"):
    return desk.transvase.json("sql", sql)["rows"]


SPELLINGS = [
    ("1.10", "1.1", "1.2.1"), ("2024-01-01 10:00:00", "2024-01-02 10:00:00", "soon"),
    ("2024-01-01", "2024-01-02", "2024-01-03 10:00:00"), ("31.01.2024", "01.02.2024", "soon"),
    ("2.0", "2.5", "n/a"), ("TRUE", "FALSE", "n/a"), ("1,5", "2,25", "n/a"), (" 7", " 8", "n/a"),
    ("1 234,5", "3,5", "n/a"), ("Jan 5, 2024", "Jan 6, 2024", "n/a")]


@pytest.mark.parametrize("key, typed, as_text", SPELLINGS)
@pytest.mark.parametrize("step", [1, -1])
def test_a_correction_holds_whatever_type_is_guessed(desk, key, typed, as_text, step):
    """The type changes in the key, in the corrected column, and in a copy's origin."""
    files = ["id;a;b;c\n" + "".join(f"{text};x;{text};{text}\n" for text in (key, typed, *last))
             for last in ([], [as_text])][::step]
    load(desk, files[0])
    desk.bulk([{"key": key, "column": "a", "value": "new"},
               {"key": key, "column": "b", "value": None},
               {"key": typed, "column": "c", "from": "t", "from_key": key}], table="t")
    load(desk, files[1])
    assert set(desk.statuses().values()) <= {"applied", "satisfied"}
    assert cells(desk, "SELECT a, b IS NULL FROM t")[:2] == [["new", True], ["x", False]]


def test_a_key_is_found_by_how_it_was_written_and_no_other_way(desk):
    load(desk, "id,a\n01/02/2024,x\n02/01/2024,x\n31/01/2024,x\n")
    desk("edit", "s.t", "2024-02-01", "a", "new", log="rui.db")
    load(desk, "id,a\n2024-02-01,x\n02/01/2024,x\n01/02/2024,x\nsoon,x\n")
    desk("merge", "rui.db")
    desk("edit", "s.t", "2024-02-01", "a", "other")
    assert cells(desk, "SELECT a FROM t") == [["other"], ["x"], ["new"], ["x"]]
    load(desk, "id,a\n2.0,x\n2,x\nv3,x\n")
    edit = desk.log("edit", "s.t", 2, "a", "new")
    load(desk, "id,a\n2.0,x\nv3,x\n")
    assert desk.statuses()[edit] == "stale"


def test_a_late_row_of_a_linked_file_may_change_the_keys_type(transvase):
    transvase.write("s/t.csv", "id,a\n2.0,x\n2.5,x\n")
    lines = "t\n" + "2.5\n" * 9000
    transvase.write("s/u.csv", lines)
    desk = Desk(transvase, {"s": {"at": "s/", "keys": {"t": ["id"]}, "links": ["u(t) -> t(id)"]}},
                schemas={"tree": [{"table": "t", "embed": [{"table": "u"}]}]})
    desk("edit", "t", "2.0", "a", "new")
    transvase.write("s/u.csv", lines + "none\n")
    assert [row["a"] for row in desk.migrate()["t"]] == ["new", "x"]


def test_an_import_may_name_rows_by_their_corrected_keys(desk):
    desk.bulk([{"key": 1, "column": "id", "value": 11}, {"key": 2, "column": "id", "value": 12},
               {"key": 3, "column": "id", "value": 12}], table="t")
    desk.bulk([{"key": 11, "column": "a", "value": "new"}], table="t")
    assert cells(desk, "SELECT id, a FROM t") == [[11, "new"], [12, "p"], [12, "x"]]
    assert "several rows" in desk.bulk([{"key": 12, "column": "a", "value": "new"}], table="t",
                                       status=2)["error"]


def test_a_code_keeps_its_zeros(desk):
    load(desk, "id,zip\n1,1234\n2,5678\n")
    assert "types: {t.zip: text}" in desk.refuse("edit", "s.t", 1, "zip", "01234")
    load(desk, "id,zip\n1,1234\n2,05678\n")
    edit = desk.log("edit", "s.t", 1, "zip", "01234")
    load(desk, "id,zip\n1,1234\n2,5678\n")
    assert desk.statuses() == {edit: "applied"}
    assert [row["zip"] for row in desk.migrate()["t"]] == ["01234", 5678]


def test_corrections_follow_their_rows_to_a_key_that_is_declared_later(desk):
    load(desk, "id,line,a\n1,1,x\n2,1,y\n3,1,z\n")
    desk("edit", "s.t", 1, "a", "old")
    desk("insert", "s.t", "id=4", "line=1", "a=k")
    desk("copy", "s.t", 4, "a", from_="s.t", from_key=1)
    desk("remove", "s.t", 3)
    unkeyed = desk.log("insert", "s.t", "id=5")
    load(desk, "id,line,a\n1,1,x\n2,1,y\n2,2,y\n3,1,z\n")
    assert "declare columns" in desk.refuse("edit", "s.t", "id=2,line=2", "a", "second")
    desk.sources = {"s": {"at": "s/", "keys": {"t": ["id", "line"]}}}
    desk.configure()
    desk("edit", "s.t", "id=2,line=2", "a", "second")
    desk("edit", "s.t", "1,1", "a", "new")
    assert cells(desk) == [[1, 1, "new"], [2, 1, "y"], [2, 2, "second"], [4, 1, "new"]]
    assert desk.statuses()[unkeyed] == "stale"


def test_people_may_name_the_rows_of_a_keyless_table_differently(desk):
    load(desk, "n,m,a\n1,5,x\n2,6,y\n")
    desk("edit", "s.t", "n=1", "a", "ana's")
    loser = desk.log("edit", "s.t", "n=2", "a", "ana's", at="2024-01-01")
    desk("edit", "s.t", "m=6", "a", "rui's", user="rui", log="rui.db")
    assert [op["id"] for op in desk("merge", "rui.db")["lost"]] == [loser]
    desk("merge", "corrections.db", log="rui.db")
    assert cells(desk) == [[1, 5, "ana's"], [2, 6, "rui's"]]
    assert desk.transvase.query("SELECT target_by FROM transvase_operations ORDER BY entry",
                                "rui.db") == [("m",), ("n",), ("n",)]


def test_a_file_that_cannot_be_read(desk):
    desk("edit", "s.t", 1, "a", "new")
    desk.transvase.write("s/other.csv", TABLE)
    (desk.transvase.folder / "s/t.csv").write_bytes(b'\xff\xfe\x00\x01"')
    for command in ["remove", "s.t", 1], ["why", "s.t", 1], ["export", "s", "out/"]:
        assert "UTF-16" in desk.refuse(*command)
    assert "--file-encoding" in desk.refuse("import", "s/t.csv")
    assert "cannot read it" in desk("status")["stale"][0]["reason"]


def test_a_removal_does_not_revive_a_stale_copy(desk):
    copy = desk.log("copy", "s.t", 1, "a", from_="s.t", from_key=2)
    load(desk, "id,a\n1,x\n2,changed\n")
    desk("remove", "s.t", 2)
    assert (desk.statuses()[copy], cells(desk)) == ("stale", [[1, "x"]])


def test_an_undo_counts_inside_an_open_transaction(desk):
    desk("begin")
    assert desk("undo", desk.log("edit", "s.t", 1, "a", "new"))["subjects"][0]["status"] == "undone"


def test_the_four_operations(desk):
    desk("edit", "t", 1, "a", "--null")
    desk("copy", "s.t", "id=2", "b", from_="s.t", from_key=1)
    desk("insert", "s.t", "id=4", "a=k=v,w")
    desk("edit", "s.t", 4, "b", "-1")
    desk("remove", "s.t", "b=r")
    assert desk.rows("t") == [(1, None, "y"), (2, "p", "y"), (4, "k=v,w", "-1")]
    desk("insert", "s.t", "id=3", "b=again")
    desk("remove", "s.t", 4)
    assert desk.rows("t") == [(1, None, "y"), (2, "p", "y"), (3, None, "again")]
    assert (desk.transvase.folder / "s/t.csv").read_text() == TABLE


def test_an_insertion_yields_to_the_source(desk):
    insert = desk.log("insert", "s.t", "id=4", "a=new", "b=new")
    load(desk, TABLE + "4,new,new\n")
    assert set(desk.statuses().values()) == {"satisfied"}
    load(desk, TABLE + "4,new,other\n")
    assert (desk.rows("t")[3:], "stale" in desk.notes) == ([(4, "new", "other")], True)
    load(desk, TABLE)
    desk("undo", insert)
    assert (len(desk.rows("t")), desk("status")["lost"]) == (3, [])


@pytest.mark.parametrize("policy", ["timestamp", "timestamp_drop", "remove_all", "trust_source"])
def test_redo(desk, policy):
    desk.configure(curation={"policy": policy, "trust": {"sources": {"s": 1}}})

    def column():
        return [row[1] for row in desk.rows("t")]

    desk("copy", "s.t", 2, "a", from_="s.t", from_key=1)
    desk("copy", "s.t", 3, "a", from_="s.t", from_key=2)
    desk("edit", "s.t", 1, "a", "first")
    last = desk.log("edit", "s.t", 1, "a", "second")
    assert column() == ["second"] * 3
    desk("undo", last)
    assert column() == ["first"] * 3
    desk("copy", "s.t", 1, "a", from_="s.t", from_key=3)
    assert column() == ["first"] * 3
    removal = desk.log("remove", "s.t", 1)
    assert column() == ["first"] * 2
    desk("undo", removal)
    assert column() == ["first"] * 3


def test_a_copy_outlives_the_removal_of_its_origin(desk):
    desk("edit", "s.t", 1, "a", "kept")
    desk("copy", "s.t", 2, "a", from_="s.t", from_key=1)
    desk("remove", "s.t", 1)
    load(desk, "id,a\n2,p\n")
    assert (desk.rows("t"), desk("status")["stale"]) == ([(2, "kept")], [])


def test_a_long_transaction(desk):
    desk("begin")
    assert "an open transaction" in desk.refuse("begin")
    desk("insert", "s.t", "id=4", "a=new")
    desk("copy", "s.t", 1, "a", from_="s.t", from_key=4)
    stale = desk.log("edit", "s.t", 2, "a", "new")
    desk("edit", "s.t", 3, "b", "rui's", user="rui")
    assert desk.rows("t") == [(1, "x", "y"), (2, "p", "q"), (3, "x", "rui's")]
    desk("commit")
    desk("begin")
    desk("edit", "s.t", 1, "a", "dropped")
    desk("abort")
    assert "no open transaction" in desk.refuse("commit")
    assert [row[1] for row in desk.rows("t")] == ["new", "new", "x", "new"]
    load(desk, TABLE.replace("2,p", "2,z"))
    assert [row[1] for row in desk.rows("t")] == ["x", "z", "x"]
    desk("reaffirm", stale)
    assert [row[1] for row in desk.rows("t")] == ["new", "new", "x", "new"]


def test_everywhere_edits_the_corrected_values_and_can_be_undone_whole(desk):
    desk("edit", "s.t", 2, "a", "x")
    desk("edit", "s.t", 3, "a", "other")
    desk("insert", "s.t", "id=4", "a=x")
    batch = desk.log("edit", "s.t", 1, "a", "X", "--everywhere")
    assert [row[1] for row in desk.rows("t")] == ["X", "X", "other", "X"]
    desk("undo", batch, "--batch")
    assert [row[1] for row in desk.rows("t")] == ["x", "x", "other", "x"]


def test_a_corrected_key_keeps_its_row(desk):
    desk("edit", "s.t", 1, "id", 10)
    desk("edit", "s.t", 1, "a", "by the old key")
    desk("edit", "s.t", 10, "b", "by the new key")
    assert desk.rows("t")[0] == (10, "by the old key", "by the new key")
    assert "was corrected to have this key" in desk.refuse("insert", "s.t", "id=10")


def test_import(desk):
    desk.transvase.write("fixes.csv", "\ufeffTable;Key;Column;Value;Kind;From;From_key\r\n"
                         's.t;1;a;007;;;\r\ns.t;1;b;"";;;\r\ns.t;2;a;;;s.t;1\r\ns.t;2;b;;;;\r\n'
                         "s.t;3;;;remove;;\r\n")
    assert desk("import", "fixes.csv")["logged"] == 5
    assert desk.rows("t") == [(1, "007", ""), (2, "007", None)]


def test_import_passes_over_remarks_but_not_a_misspelt_column(desk):
    desk.bulk([{"table": " t ", "key": 1, "column": "a ", "value": "new", "comment": "phoned"}])
    assert cells(desk)[0] == [1, "new", "y"]
    desk.transvase.write("fixes.csv", "table,key,column,value,knd\nt,2,a,,remove\n")
    assert 'did you mean "kind"' in desk.refuse("import", "fixes.csv")


def test_a_missing_row_is_explained(desk):
    load(desk, 'id,a\n"Assis, M",x\nEca,y\n')
    assert 'did you mean "Assis, M"' in desk.refuse("remove", "s.t", "Asis, M")
    removal = desk.log("remove", "s.t", "Eca")
    assert f"undo {removal}" in desk.refuse("edit", "s.t", "Eca", "a", "z", user="rui")


SHOP = """CREATE TABLE book(id INTEGER PRIMARY KEY, title TEXT NOT NULL, pages INT, sold DATE);
          CREATE TABLE line(shelf TEXT, place INT, note TEXT, PRIMARY KEY (shelf, place));
          CREATE TABLE loose(x, y); CREATE VIEW books AS SELECT * FROM book;
          INSERT INTO book VALUES (1, 'A', 1, NULL), (40, 'B', 2, NULL);
          INSERT INTO line VALUES ('north, top', 1, 'n');
          INSERT INTO loose VALUES (1, 2), (1, 3);"""


@pytest.mark.parametrize("command, message", [
    (["edit", "shop.bok", 1, "title", "x"], 'did you mean "shop.book"'),
    (["edit", "shop.book", 42, "title", "x"], 'did you mean "40"'),
    (["edit", "shop.book", "idd=1", "title", "x"], 'did you mean "id"'),
    (["edit", "shop.book", 1, "titel", "x"], 'did you mean "title"'),
    (["edit", "shop.book", 1, "pages", "1.5"], "whose type is integer"),
    (["edit", "shop.book", 1, "sold", "31/01/2024"], "2024-01-31"),
    (["edit", "shop.book", 1, "title", "--null"], "cannot be NULL"),
    (["edit", "shop.book", 1, "title"], "either a VALUE or --null"),
    (["edit", "shop.book", 1, "title", "x", "--at", "noon"], "--at cannot be"),
    (["edit", "shop.book", 1, "title", "x", "--policy", "votes"], "choose from timestamp"),
    (["edit", "shop.book", 1, "title", "x", "--log", "shop.db"], "only read"),
    (["edit", "shop.books", 1, "title", "x"], "computed from other tables"),
    (["edit", "shop.line", "north", "note", "x"], "has the columns shelf, place"),
    (["edit", "shop.loose", 1, "y", 5], "has no key"),
    (["edit", "shop.loose", "x=1", "y", 5], "several rows"),
    (["copy", "shop.book", 1, "pages", "--from", "book", "--from-column", "title"], "does not fit"),
    (["copy", "shop.book", 1, "pages", "--from", "book"], "onto itself"),
    (["insert", "shop.book", "id=1", "title=x"], "already a row"),
    (["insert", "shop.book", "title=x"], "needs its key"),
    (["insert", "shop.book", "id=2"], '"title" of "book" cannot be NULL'),
    (["remove", "shop.book", 2], 'did you mean "1"'),
    (["import", "fixes.csv"], "row 2 of fixes.csv"),
    (["undo", "abcdef"], "no operation has"),
    (["merge", "nobody.db"], "no log of corrections"),
    (["diff"], "which tables to compare"),
])
def test_a_mistake_is_refused_and_nothing_is_logged(transvase, command, message):
    transvase.sqlite(SHOP)
    transvase.write("fixes.csv", "table,key,column,value\nbook,1,pages,5\nbook,40,pages,many\n")
    assert message in Desk(transvase, {"shop": "shop.db"}).refuse(*command)
    assert sorted(path.name for path in transvase.folder.iterdir()) == [
        "fixes.csv", "shop.db", "transvase.yaml"]


def test_a_key_of_several_columns(transvase):
    transvase.sqlite(SHOP)
    desk = Desk(transvase, {"shop": "shop.db"})
    key = desk("edit", "line", "place=1,shelf=north, top", "note", "m")["operations"][0]["key"]
    assert (key, desk.value("line", key, "note")) == ("shelf=north, top,place=1", "m")


def test_reading_never_creates_a_log(desk):
    desk("status")
    desk("why", "s.t", 1, "a")
    desk.migrate()
    assert not list(desk.transvase.folder.glob("corrections*"))
