"""transvase score, and the workloads that it reads."""

import pytest

from design import dvd

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER REFERENCES customers, total INTEGER);
CREATE TABLE lines (id INTEGER PRIMARY KEY, ord INTEGER REFERENCES orders, item TEXT);
CREATE VIEW big AS SELECT * FROM orders WHERE total > 5;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)
INSERT INTO customers SELECT i, 'c' || i FROM n;
INSERT INTO orders SELECT id, (id + 1) / 2, id FROM customers;
INSERT INTO lines SELECT id, id, 'pen' FROM orders;
"""
TREE = [{"table": "orders", "embed": [{"table": "customers"}, {"table": "lines"}]}]


def score(transvase, sql, trees=TREE, file="queries.sql", **sections):
    transvase.sqlite(SHOP)
    transvase.write(file, sql)
    transvase.project(sources={"shop": "shop.db"}, workload=file, schemas={"s": trees}, **sections)
    result = transvase.json("score")
    return {**result, **result["schemas"]["s"]}


@pytest.mark.parametrize("orders", [0, 200])
@pytest.mark.parametrize("name", dvd.EXPERIMENTS)
def test_the_thesis_tables(transvase, name, orders):
    experiment = dvd.project(transvase, name, orders, schemas=dvd.EXPERIMENTS[name]["schemas"])
    schemas = transvase.json("score")["schemas"]
    for schema, expected in experiment["expected"].items():
        assert schemas[schema]["trees"] == experiment["schemas"][schema]
        assert schemas[schema]["score"] == pytest.approx(expected["score"], abs=1e-6)
        for query, cells in expected["queries"].items():
            wanted = {metric: value for metric, value in cells.items() if metric != "stages"}
            found = {metric: schemas[schema]["queries"][query][metric] for metric in wanted}
            assert found == pytest.approx(wanted, abs=1e-6), (schema, query)


def test_every_spelling_of_a_join_is_one_tree(transvase):
    queries = score(transvase, """
        SELECT * FROM orders o JOIN lines l ON l.ord = o.id;
        SELECT count(*) FROM `orders`, [lines] WHERE orders.id = lines.ord AND total > ?;
        SELECT * FROM lines RIGHT JOIN orders ON lines.ord = orders.id;
        SELECT id FROM orders o WHERE EXISTS (SELECT 1 FROM lines WHERE ord = o.id);
        SELECT id FROM orders WHERE id IN (SELECT ord FROM lines WHERE item = :item);
        WITH n AS (SELECT ord, count(*) c FROM lines GROUP BY ord)
        SELECT c FROM (SELECT * FROM orders) o JOIN n ON n.ord = o.id;
        SELECT * FROM orders JOIN lines USING (id);
        """)["queries"]
    assert [(query["path"], query["dir_edge"]) for query in queries.values()] == [(1, 1)] * 7


def test_each_side_of_a_union_is_a_tree(transvase):
    query = score(transvase, "SELECT id FROM orders UNION SELECT id FROM customers",
                  [{"table": "orders"}])["queries"]["q1"]
    assert (query["path"], query["req_colls"]) == (0.5, 2)


def test_weights_filter_places_and_writes(transvase):
    result = score(transvase, """
        -- name: whole
        -- weight: 3
        -- params: name = 'c1', least = 75
        SELECT * FROM orders o JOIN customers c ON c.id = o.customer JOIN lines ON ord = o.id
        WHERE total > :least AND c.name = :name AND item = 'pen';
        BEGIN;
        SELECT * FROM customers JOIN orders ON customers.id = customer;
        UPDATE customers SET name = 'x' WHERE id = 1;
        """, TREE + [{"table": "customers"}])
    assert result["score"]["paths"] == 0.75
    assert {(found["column"], found["place"], found["selectivity"])
            for found in result["queries"]["whole"]["filters"]} == {
        ("total", "root", 0.25), ("name", "sub-document", 0.01), ("item", "array", 1)}
    assert list(result["queries"]) == ["whole", "q2"]
    assert result["writes"]["q3"]["cost"]["copies_written"] == 2
    assert result["structure"]["copies"] == {"customers": 2, "orders": 1, "lines": 1}
    assert (result["structure"]["depth"], result["structure"]["references"]) == (2, 0)


def test_an_index_lowers_the_cost(transvase):
    def documents(**tree):
        transvase.project(sources={"shop": "shop.db"}, workload="queries.sql",
                          schemas={"s": [{"table": "orders", **tree}]})
        return transvase.json("score")["schemas"]["s"]["queries"]["q1"]["cost"]["documents"]

    score(transvase, "SELECT * FROM orders WHERE customer = ?")
    assert (documents(), documents(indexes=[["customer"]])) == (100, 2)


def test_bad_statements_are_reported_with_their_lines(transvase):
    result = score(transvase, "\ufeffSELECT * FROM orders;\r\nSELEC 1;\r\nSELECT * FROM odrers;\r\n"
                              "-- weight: much\r\nSELECT * FROM lines;\r\n"
                              "-- params: 1, 2\r\nSELECT * FROM lines WHERE id = ?;\r\n"
                              "-- dialect: mysql\r\n"
                              "SELECT * FROM lines WHERE item = \"it\\\"s\" # ;\r\n")
    assert list(result["queries"]) == ["q1", "q6"]
    assert [(left["name"], left["place"].split(":")[1]) for left in result["left_out"]] == [
        ("q2", "2"), ("q3", "3"), ("q4", "5"), ("q5", "7")]
    assert "queries.sql:3" in transvase("score").stderr


def test_a_pg_stat_statements_export(transvase):
    result = score(transvase, 'userid,calls,query,rows\r\n'
                              '10,90,"SELECT *\nFROM ""orders"" WHERE id = $1",1\r\n'
                              '10,7,COMMIT,0\r\n10,3,"SELECT a, b FROM gone",0\r\n'
                              "10,10,SELECT item::text FROM lines,5\r\n", file="top.csv")
    assert {name: query["weight"] for name, query in result["queries"].items()} == {
        "q1": 90, "q3": 10}
    assert result["left_out"][0]["place"].startswith("top.csv:5")


def test_a_table_that_is_left_out_makes_a_query_unanswerable(transvase):
    result = score(transvase, "SELECT * FROM orders; SELECT * FROM lines; SELECT * FROM big",
                   [{"table": "orders"}], migrate={"rest": "drop"})
    assert [query.get("unanswerable") for query in result["queries"].values()] == [
        None, '"lines" is left out', None]
    assert result["score"]["req_colls"] == pytest.approx(2 / 3)
    assert "unanswerable" in transvase("score").stdout


def test_a_view_is_scored_as_its_select_unless_a_tree_stores_it(transvase):
    transvase.sqlite("""
        CREATE VIEW pairs AS SELECT o.id, item FROM orders o JOIN lines ON ord = o.id;
        CREATE VIEW few AS SELECT * FROM pairs WHERE id < 11;""")
    direct = "SELECT item FROM orders o JOIN lines ON ord = o.id WHERE o.id < 11"
    on_view, on_tables = score(transvase, f"SELECT item FROM few; {direct}")["queries"].values()
    assert on_view["sub_path"] == on_tables["sub_path"] == 1
    assert on_view["cost"] == on_tables["cost"]
    transvase.project(sources={"shop": "shop.db"}, workload="queries.sql", schemas={"s": ["few"]})
    assert transvase.json("score")["schemas"]["s"]["queries"]["q1"]["collections"] == ["few"]


def test_a_view_reads_the_tables_of_its_own_source(transvase):
    transvase.sqlite("CREATE TABLE orders (id INTEGER PRIMARY KEY);", "other.db")
    score(transvase, "SELECT * FROM big")
    transvase.project(sources={"other": "other.db", "shop": "shop.db"}, workload="queries.sql",
                      schemas={"s": [{"table": "shop.orders", "as": "ours"}]})
    assert transvase.json("score")["schemas"]["s"]["queries"]["q1"]["collections"] == ["ours"]


def test_a_cost_is_counted_in_look_ups_by_id(transvase):
    result = score(transvase, "SELECT * FROM customers WHERE id = 1", ["customers"])
    assert result["cost"] == result["queries"]["q1"]["cost"]["units"] == pytest.approx(1, abs=0.01)
    assert " ms" not in transvase("score").stdout


def test_estimates_do_not_depend_on_the_threads(transvase):
    transvase.sqlite("""CREATE TABLE many (id INTEGER PRIMARY KEY, ord INT REFERENCES orders, n);
        WITH RECURSIVE g (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM g WHERE i < 90000)
        INSERT INTO many SELECT i, i % 97, i * i % 1009 FROM g;""")
    result = score(transvase, "SELECT * FROM many WHERE id > 60000",
                   [{"table": "orders", "embed": ["many"]}])
    assert result["queries"]["q1"]["filters"][0]["selectivity"] == pytest.approx(1 / 3, rel=0.05)
    for threads in 1, 5:
        assert transvase.json("score", "--threads", threads)["schemas"] == result["schemas"]


def test_sizes_follow_the_trees_options(transvase):
    result = score(transvase, "SELECT * FROM orders", [
        {"table": "orders", "where": "total > 60", "exclude": ["customer"],
         "embed": [{"table": "lines", "value": "item"}]}, {"table": "lines"}])
    written = transvase.json("migrate", "--to", "out", "--format", "bson")["collections"]
    assert {name: found["bytes"] for name, found in result["collections"].items()} == pytest.approx(
        {name: found["bytes"] for name, found in written.items()}, rel=0.02)


@pytest.mark.parametrize("sql, message", [("-- nothing", "has no SELECT"),
                                          ("SELECT * FROM gone", "no statement of the workload"),
                                          ("SELECT 1".encode("utf-16"), "not UTF-8")])
def test_a_useless_workload_is_refused(transvase, sql, message):
    transvase.sqlite(SHOP)
    transvase.write("queries.sql", sql)
    assert message in transvase.error("design", "shop.db", "--workload", "queries.sql")


@pytest.mark.parametrize("blank", ["\u00a0", "\u202f", "\u2003", "\u200b", "\u3000"])
def test_pasted_blanks_are_spaces(transvase, blank):
    sql = "-- name: page\n-- weight: 7\nSELECT * FROM orders o WHERE customer = :who AND id > 3 ;"
    query = score(transvase, sql.replace(" ", blank))["queries"]["page"]
    assert (query["weight"], len(query["filters"])) == (7, 2)


def test_python_placeholders_are_parameters(transvase):
    result = score(transvase, """
        -- params: 1, 2, 3
        SELECT * FROM orders WHERE customer IN (%s, %s) LIMIT %s;
        -- params: who = 1
        SELECT * FROM orders WHERE customer = %(who)s OR id = %(who)s;
        SELECT id %s FROM (SELECT id, customer AS s FROM orders) AS o;""")
    assert (list(result["queries"]), result["left_out"]) == (["q1", "q2", "q3"], [])


def test_a_comment_after_the_semicolon_belongs_to_that_statement(transvase):
    result = score(transvase, "SELECT * FROM orders; -- weight: 5\nSELECT * FROM lines;")
    assert [query["weight"] for query in result["queries"].values()] == [5, 1]


@pytest.mark.parametrize("comparison, share", [
    ("(1, id) > (1, 90)", 0.1), ("(1, id) >= (1, 90)", 0.11), ("(id, 1) < (10, 2)", 0.1),
    ("(id, 2) < (10, 2)", 0.09), ("(id, 2, 3) <= (10, 2, 3)", 0.1), ("(id, NULL) < (10, 2)", 0.09)])
def test_rows_of_values_compare_in_order(transvase, comparison, share):
    query = score(transvase, f"SELECT * FROM orders WHERE ({comparison}) OR id < -1")["queries"]
    assert query["q1"]["filters"][0]["selectivity"] == pytest.approx(share)


@pytest.mark.parametrize("export", [
    'sep=,\nquery,calls\nSELECT * FROM orders,"1,200"\n',
    "Top statements\n\nquery;calls\nSELECT * FROM orders;1\u00a0200\n",
    "query;calls\nSELECT * FROM orders;1.200\n"])
def test_an_export_that_went_through_a_spreadsheet(transvase, export):
    assert score(transvase, export, file="top.csv")["queries"]["q1"]["weight"] == 1200
