"""Every command that reads a source sees its corrected rows."""

import shutil

import pytest

import support
from curate.desk import Desk

SHOP = """
    CREATE TABLE author (id INTEGER PRIMARY KEY, name VARCHAR(20), city VARCHAR(20));
    CREATE TABLE book (id INTEGER PRIMARY KEY, author_id INTEGER, pages INTEGER,
                       FOREIGN KEY (author_id) REFERENCES author (id));
    CREATE VIEW thick AS SELECT b.id, a.name FROM book b JOIN author a ON a.id = b.author_id
                         WHERE b.pages > 100;
    CREATE VIEW thick_names AS SELECT name FROM thick;
    INSERT INTO author VALUES (1, 'Eca', 'Lisbon'), (2, 'Machado', NULL);
    INSERT INTO book VALUES (1, 1, 700), (2, 2, 20), (3, 2, 300)"""
TREE = [{"table": "author", "embed": [{"table": "book", "as": "books", "where": "pages > 100"}]}]


def create(request, transvase, system, script):
    if system == "sqlite":
        return str(transvase.sqlite(script))
    database = request.getfixturevalue(system)
    for statement in script.split(";"):
        database.execute(statement)
    return database.url


@pytest.fixture
def desk(transvase):
    transvase.sqlite(SHOP)
    return Desk(transvase, {"shop": "shop.db"}, schemas={"tree": TREE})


def shelves(desk):
    return {author["id"]: [book["id"] for book in author["books"]]
            for author in desk.migrate()["author"]}


@pytest.mark.parametrize("system", ["sqlite", "postgres", "mysql"])
def test_where_sql_and_views(request, transvase, system):
    desk = Desk(transvase, {"shop": create(request, transvase, system, SHOP)},
                schemas={"tree": TREE})
    desk("edit", "book", 2, "pages", 200)
    desk("edit", "book", 1, "pages", 70)
    desk("remove", "book", 3)
    desk("insert", "book", "id=4", "author_id=1", "pages=400")
    assert shelves(desk) == {1: [4], 2: [2]}
    for query, rows in [("SELECT id FROM book WHERE pages > 100 ORDER BY id", [[2], [4]]),
                        ("SELECT * FROM thick ORDER BY id", [[2, "Machado"], [4, "Eca"]]),
                        ("SELECT * FROM thick_names ORDER BY 1", [["Eca"], ["Machado"]])]:
        assert transvase.json("sql", query)["rows"] == rows


@pytest.mark.parametrize("system", ["sqlite", "postgres", "mysql"])
def test_a_look_up_by_key_and_a_scan_read_the_same_values(request, transvase, system):
    rows = ", ".join(f"({i}, 'é', 1.50, '2020-01-02', TRUE, 0.1)" for i in range(300))
    desk = Desk(transvase, {"shop": create(request, transvase, system, f"""
        CREATE TABLE t (id INTEGER PRIMARY KEY, a CHAR(3), b DECIMAL(5, 2), c DATE, d BOOLEAN,
                        e FLOAT4);
        INSERT INTO t VALUES {rows}; ANALYZE {'TABLE' * (system == 'mysql')} t""")})
    for column, value in zip("abcde", ["x", "2.5", "2021-01-01", "0", "0.5"]):
        desk("edit", "t", 7, column, value)
    assert 'did you mean "299"' in desk.refuse("remove", "t", 300)
    desk.bulk([{"key": key, "kind": "remove"} for key in range(8, 300)], table="t")
    assert set(desk.statuses().values()) == {"applied"}
    assert desk.rows("t")[7:] == [(7, "x", 2.5, "2021-01-01", False, 0.5)]


def test_a_view_that_cannot_be_expanded_is_refused_by_name(desk, transvase):
    transvase.sqlite("CREATE VIEW odd AS SELECT j.value FROM book, json_each('[1]') j;"
                     "CREATE VIEW apart AS SELECT j.value AS book FROM author, json_each('[1]') j")
    desk("edit", "book", 2, "pages", 200)
    assert 'the view "odd" cannot show the corrections of "book"' in transvase.error(
        "sql", "SELECT * FROM odd")
    assert transvase.json("sql", "SELECT * FROM apart")["rows"] == [[1], [1]]


@pytest.mark.parametrize("system, prelude, code, spellings", [
    ("sqlite", "", "TEXT COLLATE NOCASE", ["BB", "NEW"]),
    ("mysql", "", "VARCHAR(9) COLLATE utf8mb4_general_ci", ["BB ", "NÉW"]),
    ("postgres", "CREATE EXTENSION citext;", "citext", ["BB", "NEW"]),
    ("postgres", "", "CHAR(5)", ["bb ", "New"]),
    ("postgres", "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2',"
     " deterministic = false);", "TEXT COLLATE loose", ["BB", "New"])])
def test_corrections_join_by_the_collation(request, transvase, system, prelude, code, spellings):
    shop = create(request, transvase, system, f"""{prelude}
        CREATE TABLE author (id INT PRIMARY KEY, code {code} UNIQUE);
        CREATE TABLE book (id INT PRIMARY KEY, code {code}, pages INT DEFAULT 200,
                           FOREIGN KEY (code) REFERENCES author (code));
        INSERT INTO author VALUES (1, 'Aa'), (2, 'bb');
        INSERT INTO book (id, code) VALUES (1, 'Aa'), (2, 'Aa'), (3, 'Aa')""")
    desk = Desk(transvase, {"shop": shop}, schemas={"tree": TREE})
    desk("insert", "author", "id=3", "code=New")
    desk("edit", "book", 2, "code", spellings[0])
    desk("edit", "book", 3, "code", spellings[1])
    assert shelves(desk) == {1: [1], 2: [2], 3: [3]}


def test_a_key_that_is_corrected_into_a_repeat_loses_no_row(desk):
    desk("edit", "author", 1, "id", 2)
    documents = desk.migrate()
    assert [author["name"] for author in documents["author"]] == ["Eca", "Machado"]
    assert len({str(author["_id"]) for author in documents["author"]}) == 2
    assert [book["id"] for book in documents["book_unattached"]] == [1]


def test_both_forms_of_verify_know_the_corrections(desk, transvase):
    desk.configure(curation={"log": "fixes.db", "policy": "trust_user",
                             "trust": {"users": {"ana": 1}}})
    desk("edit", "author", 2, "city", "Rio")
    desk("edit", "author", 2, "city", "Porto", user="rui", log="rui.db")
    desk("merge", "rui.db")
    assert desk.migrate()["author"][1]["city"] == "Rio"
    forms = [["--to", "out/"], ["shop.db", "out/"]]
    assert [transvase.json("verify", *form)["equal"] for form in forms] == [True, True]
    desk("edit", "author", 1, "city", "Lisboa")
    for form in forms:
        [difference] = transvase.json("verify", *form, status=1)["differences"]
        assert (difference["source"], difference["target"]) == ("Lisboa", "Lisbon")
    (transvase.folder / "fixes.db").rename(transvase.folder / "moved.db")
    assert "fixes.db" in transvase.error("verify", *forms[1])
    transvase("verify", *forms[1], "--log", "moved.db", status=1)


def test_a_quarantined_row_loads_once_it_is_corrected(desk, transvase):
    desk.configure(warehouse={"to": "dw.db", "dimensions": {"author": {
        "identity": "id", "attributes": {"city": 1}, "require": ["city"],
        "from": [{"table": "shop.author", "key": "id"}]}}, "facts": {"thick": {
            "references": {"author": "author"}, "measures": ["pages"],
            "from": [{"source": "shop", "key": "id", "fields": {"author": "author_id"},
                      "query": "SELECT * FROM book WHERE pages > 100"}]}}})
    assert transvase.json("warehouse", "load")["quarantined"] > 0
    desk("edit", "author", 2, "city", "Rio")
    desk("edit", "book", 2, "pages", 200)
    assert transvase.json("warehouse", "load")["quarantined"] == 0
    assert transvase.query("SELECT city, pages FROM fact_thick JOIN dim_author USING (author_key)"
                           " ORDER BY 2", "dw.db") == [("Rio", 200), ("Rio", 300), ("Lisbon", 700)]


def test_a_correction_is_loaded_though_changed_at_has_not_moved(transvase):
    transvase.write("s/t.csv", "id,name,at\n1,blot,2020-01-01\n")
    desk = Desk(transvase, {"s": "s/"}, warehouse={"to": "dw.db", "dimensions": {"d": {
        "identity": "id", "attributes": {"name": 2},
        "from": [{"table": "s.t", "key": "id", "changed_at": "at"}]}}})
    transvase("warehouse", "load")
    desk("edit", "t", 1, "name", "bolt")
    transvase("warehouse", "load")
    assert ("bolt",) in transvase.query("SELECT name FROM dim_d", "dw.db")


def test_transform(desk, transvase):
    desk.configure(transforms={"thick_books": {"from": "book", "steps": [{"filter": "pages > 300"}],
                                               "to": {"at": "out.db", "table": "thick"}}})
    desk("edit", "book", 2, "pages", 400)
    transvase("transform")
    assert transvase.query("SELECT id FROM thick", "out.db") == [(1,), (2,)]


@pytest.mark.parametrize("system", ["sqlite", "postgres", "mysql"])
def test_a_few_text_keys_are_found_through_the_index(request, transvase, system):
    rows = ", ".join(f"('k''{i // 2}', {i % 2}, {i})" for i in range(400))
    analyze = "ANALYZE TABLE t" if system == "mysql" else "ANALYZE"
    desk = Desk(transvase, {"s": create(request, transvase, system, f"""
        CREATE TABLE t (code VARCHAR(9), line INT, n INT, PRIMARY KEY (code, line));
        INSERT INTO t VALUES {rows}; {analyze}""")})
    desk("edit", "t", "k'7,1", "n", -1)
    assert [desk.value("t", f"k'7,{line}", "n") for line in (0, 1)] == [14, -1]
    assert "has no row" in desk.refuse("edit", "t", "K'7,1", "n", 0)
    assert transvase.json("sql", "SELECT code, line FROM t WHERE n < 0")["rows"] == [["k'7", 1]]


def test_export(desk, transvase):
    desk("edit", "author", 2, "city", "Rio, RJ")
    desk("edit", "book", 3, "id", 1)
    assert desk("export", "shop", "fixed/")["tables"] == {
        "author": {"rows": 2}, "book": {"rows": 3}}
    assert (transvase.folder / "fixed/author.csv").read_text().splitlines() == [
        "id,name,city", "1,Eca,Lisbon", '2,Machado,"Rio, RJ"']
    assert "exists" in desk.refuse("export", to="fixed/")
    desk("export", "shop.author", to="author.jsonl")
    assert transvase.documents("author.jsonl")[1]["city"] == "Rio, RJ"
    assert "author.jsonl" in desk.refuse("export", "shop.author", to="author.json")
    assert ".csv" in desk.refuse("export", "shop.author", to="author.xlsx")
    assert "jsonl file" in desk.refuse("export", "shop.author", format="jsonl", to="author.csv")
    desk("export", to="fixed.db")
    assert transvase.query("SELECT id FROM book", "fixed.db") == [(1,), (2,), (1,)]
    desk("export", "shop.book", to="half.db")
    assert "--replace" in desk.refuse("export", to="half.db")
    assert transvase.query("SELECT name FROM sqlite_schema", "half.db") == [("book",)]
    for place in "shop.db", "corrections.db":
        assert "never writes" in desk.refuse("export", "--replace", to=place)


@pytest.mark.parametrize("system", ["sqlite", "postgres", "mysql"])
def test_an_export_to_a_database_is_all_or_nothing(request, transvase, system):
    """`z` and `b` are refilled, `c` is made anew, and `d` is missing."""
    transvase.sqlite("""CREATE TABLE b (id INTEGER PRIMARY KEY, a INT REFERENCES z (id));
        CREATE TABLE z (id INTEGER PRIMARY KEY, n INT); CREATE TABLE c (n INT);
        CREATE TABLE d (n INT); INSERT INTO z VALUES (1, 1); INSERT INTO b VALUES (1, 1), (99, 1);
        INSERT INTO c VALUES (1); INSERT INTO d VALUES (1)""", "source.db")
    target = create(request, transvase, system, """CREATE TABLE z (id INT PRIMARY KEY, n INT);
        CREATE TABLE b (id INT PRIMARY KEY CHECK (id < 9), a INT,
                        FOREIGN KEY (a) REFERENCES z (id) ON DELETE CASCADE);
        CREATE TABLE c (old INT); INSERT INTO z VALUES (7, 7); INSERT INTO b VALUES (7, 7);
        INSERT INTO c VALUES (7)""")

    def contents():
        return {name: transvase.json("sql", f"SELECT * FROM {name}", "-p", "target.yaml")["rows"]
                for name in transvase.json("inspect", target)["tables"]}

    transvase.project(name="target.yaml", sources={"target": target})
    desk = Desk(transvase, {"s": "source.db"})
    assert '"b"' in desk.refuse("export", "--replace", to=target)
    assert contents() == {"z": [[7, 7]], "b": [[7, 7]], "c": [[7]]}
    desk("remove", "b", 99)
    desk("export", "--replace", to=target)
    assert contents() == {"z": [[1, 1]], "b": [[1, 1]], "c": [[1]], "d": [[1]]}


@pytest.mark.parametrize("system", ["postgres", "mysql"])
@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_replacing_a_table_never_reaches_another(request, transvase, system, action):
    transvase.sqlite("CREATE TABLE z (id INTEGER PRIMARY KEY); INSERT INTO z VALUES (1)", "s.db")
    target = create(request, transvase, system, f"""CREATE TABLE z (id INT PRIMARY KEY);
        CREATE TABLE b (a INT, FOREIGN KEY (a) REFERENCES z (id) ON DELETE {action});
        INSERT INTO z VALUES (1); INSERT INTO b VALUES (1)""")
    desk = Desk(transvase, {"s": "s.db"})
    assert 'the rows of "b"' in desk.refuse("export", "--replace", to=target)
    transvase.project(name="copy.yaml", sources={"s": "s.db"}, transforms={
        "copy": {"from": "z", "to": {"at": target, "table": "z", "mode": "replace"}}})
    assert 'the rows of "b"' in transvase("transform", "-p", "copy.yaml", status=2).stderr
    assert transvase.json("sql", target, "SELECT a FROM b")["rows"] == [[1]]
    request.getfixturevalue(system).execute("DELETE FROM b")
    transvase("transform", "-p", "copy.yaml")


def test_replacing_a_table_empties_its_partitions_but_not_its_heirs(transvase, postgres):
    postgres.execute("""CREATE TABLE p (n INT) PARTITION BY LIST (n); CREATE TABLE t (n INT);
        CREATE TABLE part PARTITION OF p DEFAULT; CREATE TABLE heir () INHERITS (t);
        INSERT INTO p VALUES (7); INSERT INTO heir VALUES (7)""")
    for name in "pt":
        transvase.write(f"in/{name}.csv", "n\n1\n")
    desk = Desk(transvase, {"in": "in/"})
    assert '"heir"' in desk.refuse("export", "in.t", "--replace", to=postgres.url)
    desk("export", "in.p", "--replace", to=postgres.url)
    assert postgres.execute("SELECT * FROM p, heir") == [(1, 7)]


def test_an_export_keeps_schemas_apart(transvase, postgres):
    for name in "s.t", "t", "u":
        transvase.write(f"in/{name}.csv", f"name\n{name}\n")
    postgres.execute("CREATE SCHEMA s")
    Desk(transvase, {"in": "in/"})("export", to=postgres.url)
    assert postgres.execute("SELECT * FROM s.t, public.t, public.u") == [("s.t", "t", "u")]


def test_many_parts_on_several_threads(transvase):
    transvase.write("s/t.csv", "id,n\n" + "".join(f"{i},{i}\n" for i in range(3000)))
    desk = Desk(transvase, {"s": "s/"})
    desk.bulk([{"key": i, "column": "n", "value": 2 ** 40, "kind": "remove" if i < 1500 else "edit"}
               for i in range(3000) if i < 1500 or i % 7 == 0], table="t")
    result = transvase.json("sql", "SELECT n FROM t", env={"TRANSVASE_PART_BYTES": "2000"})
    assert result["rows"] == [[2 ** 40 if i % 7 == 0 else i] for i in range(1500, 3000)]
    assert len(desk.migrate()["t"]) == 1500


def test_the_example(transvase, tmp_path):
    shutil.copytree(support.ROOT / "examples/library", tmp_path, dirs_exist_ok=True)
    transvase("curate", "diff", status=1)
    transvase("curate", "copy", "shop.book", 1, "pages", "--from", "legacy.books", "--user", "ana")
    transvase("curate", "import", "fixes.csv", "--user", "rui", "--log", "rui.db")
    assert "Lost" in transvase("curate", "merge", "rui.db").stdout
    assert "passes the column's rules" in transvase("curate", "status").stdout
    assert "pages is 716; the source has 7160" in transvase(
        "curate", "why", "shop.book", 1, "pages").stdout
    transvase("curate", "diff")
