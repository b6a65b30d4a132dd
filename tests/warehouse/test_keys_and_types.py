"""Keys of several columns, values as sources really spell them, and mistakes in the project."""

import pytest

import support


def declare(transvase, source, dimension, **more):
    transvase.project(sources={"s": source},
                      warehouse={"to": "dw.db", "dimensions": {"d": dimension}, **more})


def load(transvase, *options):
    return transvase.json("warehouse", "load", *options)


def test_a_repeated_key_does_not_poison_later_loads(transvase):
    transvase.sqlite("CREATE TABLE s (k INT, v TEXT); INSERT INTO s VALUES (1,'a'),(1,'b'),(2,'c')")
    declare(transvase, "shop.db", {"identity": "k", "attributes": {"v": 2},
                                   "from": [{"table": "s", "key": "k"}]})
    assert load(transvase)["quarantined"] == 1
    transvase.sqlite("DELETE FROM s WHERE v = 'b'")
    assert load(transvase)["quarantined"] == 0
    assert transvase.query("SELECT k, v, is_current FROM dim_d", "dw.db") == [
        (1, "a", 1), (2, "c", 1)]


def test_composite_keys_never_collide_and_a_null_one_is_held_once(transvase):
    transvase.sqlite(r"""
        CREATE TABLE s (a TEXT, b TEXT); CREATE TABLE f (id INT, p TEXT, q TEXT);
        INSERT INTO s VALUES ('x-','y'), ('x','-y'), ('xy',''), ('x','y'), ('xy',NULL),
                             ('x,','y'), ('x',',y'), ('x\',',y'), ('xy','\N');
        INSERT INTO f VALUES (1,'x,','y'), (2,'x',',y'), (3,'x',NULL)""")
    declare(transvase, "shop.db",
            {"identity": ["a", "b"], "from": [{"table": "s", "key": ["a", "b"]}]},
            facts={"f": {"references": {"k": "d", "i": {"dimension": "d", "by": "identity"}},
                         "from": [{"table": "f", "key": "id",
                                   "fields": {"k": ["p", "q"], "i": ["p", "q"]}}]}})
    assert [load(transvase)["loaded"] for _ in range(3)] == [11, 0, 0]
    assert transvase.query("SELECT count(*) FROM quarantine_d", "dw.db") == [(1,)]
    assert transvase.query("SELECT a, b, k_key = i_key FROM fact_f"
                           " LEFT JOIN dim_d ON d_key = k_key",
                           "dw.db") == [("x,", "y", 1), ("x", ",y", 1), (None, None, None)]


def test_a_change_marker_keeps_its_microseconds(transvase, postgres):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, v text, at timestamptz);"
                     "INSERT INTO t VALUES (1, 'a', '2024-01-01 12:00:00.000100+02')")
    declare(transvase, postgres.url, {"identity": "id", "attributes": {"v": 2},
                                      "from": [{"table": "t", "changed_at": "at"}]})
    load(transvase)
    postgres.execute("UPDATE t SET v = 'b', at = '2024-01-01 10:00:00.000900+00'")
    assert [load(transvase)["loaded"] for _ in range(2)] == [1, 0]
    assert transvase.query("SELECT valid_from FROM dim_d", "dw.db") == [
        ("2024-01-01 10:00:00.000100",), ("2024-01-01 10:00:00.000900",)]


def test_values_that_do_not_fit_their_column_are_quarantined(transvase):
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, n INTEGER);"
                     "INSERT INTO t VALUES (1,'2021-01-02 03:04:05',1),"
                     " (2,NULL,'n/a'), (3,NULL,2.5), (4,NULL,0)")
    declare(transvase, "shop.db", {"identity": "id", "attributes": ["at", "n"], "from": ["t"],
                                   "rules": {"divides": "1 / n = 1"}})
    load(transvase)
    assert transvase.query("SELECT id FROM dim_d", "dw.db") == [(1,)]
    reasons = [row["reason"] for row in transvase.json("warehouse", "quarantine")["rows"]]
    assert reasons[:2] == ["n is 'n/a', which is not of type integer",
                           "n is 2.5, which is not of type integer"]
    assert "divides cannot be computed" in reasons[2]


def test_a_file_that_is_spelled_otherwise_has_not_changed(transvase):
    transvase.write("in/t.csv", "id,price,n\n1,1.50,7\n2,2.00,8\n")
    declare(transvase, "in/", {"identity": "id", "attributes": {"price": 2, "n": 2},
                               "from": [{"table": "t", "key": "id"}]})
    load(transvase)
    transvase.write("in/t.csv", b"\xef\xbb\xbfn;id;price\r\n8;2;2\r\n7;1;1.5\r\nmany;3;1\r\n")
    result = load(transvase)
    assert (result["unchanged"], result["quarantined"]) == (2, 1)


def test_a_type_that_is_guessed_wrongly_restarts_the_load(transvase):
    rows = "".join(f"{i},{i}\n" for i in range(60000))
    transvase.write("in/t.csv", f"id,code\n{rows}-1,A7\n{rows.replace(',', '00000,')[9:]}")
    declare(transvase, "in/", {"identity": "id", "attributes": ["code"],
                               "from": [{"table": "t", "key": "id"}]})
    assert load(transvase, "--memory", "16M")["loaded"] == 120000
    assert load(transvase, "--memory", "16M")["unchanged"] == 120000
    assert transvase.query("SELECT code FROM dim_d WHERE id = -1", "dw.db") == [("A7",)]


def test_names_stay_names(transvase):
    transvase.sqlite('''CREATE TABLE "t; --" ("a""b" INT PRIMARY KEY, "select ?" TEXT);
                        INSERT INTO "t; --" VALUES (1, 'x')''')
    declare(transvase, "shop.db",
            {"identity": 'a"b', "attributes": {"select ?": 3}, "from": ["t; --"]})
    load(transvase)
    transvase.sqlite('''UPDATE "t; --" SET "select ?" = 'y' ''')
    load(transvase)
    assert transvase.query("SELECT * FROM dim_d", "dw.db") == [(1, 1, "y", "x")]


def test_the_warehouse_may_be_its_own_source(transvase):
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)", "dw.db")
    declare(transvase, "dw.db", {"identity": "id", "from": ["t"]})
    assert load(transvase)["loaded"] == 1


@pytest.mark.parametrize("star, change, message", [
    ("book", {"attributes": {"title": 5}}, "from 1 to 4"),
    ("book", {"attributes": {"titel": 1}}, 'no feed has a column "titel"'),
    ("book", {"attributes": {"title": 2, "ISBN": 1}}, "declared twice"),
    ("book", {"require": ["titel"]}, '"title"'),
    ("book", {"prefer": {"title": ["c.book"]}}, 'no feed "c.book"'),
    ("book", {"defaults": {"note": "none"}}, "a default is SQL"),
    ("book", {"from": ["a.book"]}, "no primary key"),
    ("book", {"from": [{"table": "b.book", "key": "id"}]}, "cannot be resolved"),
    ("book", {"from": [{"table": "a.book", "key": ["id", "isbn"]}]}, "has 1 column"),
    ("book", {"from": [{"table": "a.book", "key": "id"}] * 2}, 'give each a "name"'),
    ("sales", {"references": {"book": "book"}}, "as_of"),
    ("sales", {"references": {"book": "boook"}}, 'no dimension "boook"'),
    ("sales", {"measures": ["price"]}, 'no column "price"'),
    ("sales", {"keep": ["feed"],
               "from": [{"table": "a.sale", "key": "id", "fields": {"feed": "id"}}]},
     'two columns "feed"'),
])
def test_a_mistake_is_named_and_leaves_no_file(mart, tmp_path, star, change, message):
    getattr(mart, star).update(change)
    error = mart.run(status=2).stderr
    assert message in error and "transvase.yaml:" in error
    assert not list(tmp_path.glob("dw.db*"))


def test_references_may_name_their_feed_and_their_date(mart):
    mart.sales.update(references={"book": {"dimension": "book", "keys_of": "b.book"}}, as_of="day")
    mart.add_books("1, 'a', 'A'")
    mart.add_books("1, 'b', 'old'", source="b")
    mart.load()
    mart.b("UPDATE book SET title = 'new'")
    mart.add_sales("1, 1, '2024-06-01', 5", "2, 1, NULL, 5")
    mart.load()
    assert mart.sold() == [("1", "b", "old", 5), ("2", "b", "new", 5)]


def test_changes_to_the_project_that_would_repeat_rows_are_refused(mart):
    mart.add_sales("1, NULL, NULL, 5")
    mart.load()
    mart.sales["from"][0]["name"] = "till"
    assert "name: a.sale" in mart.run(status=2).stderr
    del mart.sales["from"][0]["name"]
    mart.sales["from"][0]["key"] = "amount"
    assert "with the key (id)" in mart.run(status=2).stderr
    mart.book["identity"] = "id"
    assert "another identity" in mart.run(status=2).stderr


def test_a_new_rule_is_applied_to_rows_that_did_not_change(mart):
    mart.add_sales("1, NULL, NULL, 5")
    mart.load()
    mart.sales["rules"] = {"large": "amount > 9"}
    assert [mart.load()["quarantined"] for _ in range(2)] == [1, 1]
    assert len(mart.sold()) == 1


def test_a_dataset_is_a_feed(transvase):
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    transvase.project(
        sources={"s": "shop.db"},
        transforms={"big": {"from": "s.t", "steps": [{"filter": "id > 1"}]}},
        warehouse={"dimensions": {
            "d": {"identity": "id", "from": [{"table": "big", "key": "id"}]}}})
    load(transvase)
    assert transvase.query("SELECT id FROM dim_d", "warehouse.db") == [(2,)]


@pytest.mark.parametrize("kind", ["sqlite", "postgres", "mysql"])
def test_no_type_starts_a_version_when_another_attribute_changes(transvase, request, kind):
    values = {"boolean": "true", "uuid": "00000000-0000-0000-0000-000000000001", "json": "[1]",
              "timestamptz": "2024-01-01 10:00:00.5+02", "time": "10:00:00", "interval": "P1D",
              "float8": "0.1", "numeric": "1.50", "bytea": "ab", "date": "2024-01-01"}
    source = support.server("postgres").create()
    request.addfinalizer(source.drop)
    source.execute("CREATE TABLE t AS SELECT 1 AS id, 0 AS n, " + ", ".join(
        f"'{value}'::{name} AS a_{name}" for name, value in values.items()))
    attributes = {"n": 1, **{f"a_{name}": 2 for name in values}}
    place = "dw.db" if kind == "sqlite" else request.getfixturevalue(kind).url
    declare(transvase, source.url, {"identity": "id", "attributes": attributes,
                                    "from": [{"table": "t", "key": "id"}]},
            **{"to": place, "assert": {"one": "SELECT d_key FROM dim_d WHERE d_key > 1"}})
    assert load(transvase)["loaded"] == 1
    source.execute("UPDATE t SET n = 1")
    assert load(transvase)["tables"]["dim_d"]["updated"] == 1


def test_a_reference_keeps_its_dimension_and_a_new_one_is_resolved(mart):
    mart.add_books("1, 'x', 'Emma'")
    mart.add_sales("1, 1, '2024-06-01', 5")
    mart.load()
    mart.sales["references"] = {"book": "date", "day": "date"}
    assert 'holds keys of "book", and not of "date"' in mart.run(status=2).stderr
    mart.sales["references"] = {"work": "book", "day": "date"}
    mart.sales["from"][0]["fields"] = {"work": "book"}
    mart.load()
    assert mart.query("SELECT book_key, work_key FROM fact_sales") == [(1, 1)]
    mart.sales["references"]["work"] = {"dimension": "book", "by": "identity"}
    assert mart.load()["quarantined"] == 1


def test_many_rows_that_are_all_alike_are_each_held_once(mart):
    mart.a("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30000)"
           " INSERT INTO sale SELECT 7, NULL, NULL, 5 FROM n")
    assert mart.load()["newly_quarantined"] == 29999
    mart.a("DELETE FROM sale WHERE rowid > 20000")
    assert mart.load()["newly_quarantined"] == 0
    assert mart.query("SELECT count(*) FROM quarantine_sales") == [(19999,)]
