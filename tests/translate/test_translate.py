"""What the command prints, refuses and finds, on a small shop."""

import collections
import contextlib
import datetime
import json
import sqlite3

import pytest
from bson import json_util

SHOP = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, age INT, seen DATETIME);
CREATE TABLE tags (id INTEGER PRIMARY KEY, label TEXT);
CREATE TABLE posts (id INTEGER PRIMARY KEY, user_id INT REFERENCES users, title TEXT, at DATETIME);
CREATE TABLE tagging (post_id INT REFERENCES posts, tag_id INT REFERENCES tags,
                      PRIMARY KEY (post_id, tag_id));
CREATE VIEW counts (who, n) AS SELECT user_id, count(*) FROM posts GROUP BY 1;
CREATE VIEW authors AS WITH c AS (SELECT * FROM counts) SELECT name, n FROM users, c WHERE who = id;
CREATE VIEW sounds AS SELECT soundex(name) FROM users;
INSERT INTO users VALUES (1, 'Ana', 30, '2024-01-01 10:00:00.000250'),
                         (2, '$name', 17, '2024-01-01 10:00:00.000100'), (3, 'Cy', NULL, NULL);
INSERT INTO tags VALUES (1, 'a.*'), (2, 'abc'), (3, 'unused');
INSERT INTO posts VALUES (1, 1, 'one', '2024-01-02'), (2, 1, 'two', '2024-01-02T00:00:00'),
                         (3, NULL, 'stray', NULL), (4, 9, 'orphan', NULL);
INSERT INTO tagging VALUES (1, 1), (1, 2), (2, 7), (3, 1);
"""
NESTED = [{"table": "users", "embed": [{"table": "posts", "rename": {"title": "heading"}}]}]


@pytest.fixture
def project(transvase):
    transvase.sqlite(SHOP)

    def write(*queries, trees=NESTED, **migrate):
        transvase.write("q.sql", ";\n".join(queries))
        transvase.project(sources={"shop": "shop.db"}, workload="q.sql", schemas={"s": trees},
                          migrate={"schema": "s", **migrate})
    return write


@pytest.fixture
def documents_of(transvase, project, mongo):
    def run(query, **options):
        project(query, to=mongo.url, **options)
        transvase("migrate", "--replace")
        result = transvase.json("translate", "--prove")["queries"]["q1"]
        assert result["proved"]
        assert result["pipeline"] == transvase.json("translate")["queries"]["q1"]["pipeline"]
        pipeline = json_util.loads(json.dumps(result["pipeline"]))
        return list(mongo.connection[result["collection"]].aggregate(pipeline))
    return run


def test_a_star_over_joins_has_the_shape_of_its_tree(documents_of):
    found = documents_of("SELECT * FROM tags LEFT JOIN tagging ON tag_id = tags.id AND post_id > 1"
                         " WHERE label <> 'abc' ORDER BY label")
    assert found == [{"id": 1, "label": "a.*", "tagging": [{"post_id": 3, "tag_id": 1}]},
                     {"id": 3, "label": "unused", "tagging": []}]


def test_names_and_text_stay_as_written(documents_of):
    found = documents_of('SELECT count(*), name AS "a.b", \'$age\' AS "$c", 1 AS x, 2 AS x,'
                         " id AS _id FROM users WHERE name = '$name' AND '$name' NOT LIKE '.*'"
                         " AND name <> char(10)")
    assert [list(document.items()) for document in found] == [
        [("count(*)", 1), ("a.b", "$name"), ("$c", "$age"), ("x", 1), ("x_2", 2), ("_id", 2)]]


def test_microseconds_count_and_come_back_in_a_sibling(documents_of):
    assert documents_of("SELECT max(seen) AS last FROM users WHERE seen > '2024-01-01'") == [
        {"last": datetime.datetime(2024, 1, 1, 10), "last_us": 250}]


@pytest.mark.parametrize("embedded", [{"table": "tags", "through": "tagging"},
                                      {"table": "tagging", "value": "tag_id"},
                                      {"table": "tagging", "exclude": ["post_id"]}])
@pytest.mark.parametrize("query, count", [
    ("SELECT post_id, tag_id FROM tagging", 4),
    ("SELECT label FROM tags", 3),
    ("SELECT title, post_id, tag_id FROM posts p LEFT JOIN tagging ON post_id = p.id", 5),
    ("SELECT title, label FROM posts p JOIN tagging ON post_id = p.id"
     " JOIN tags t ON t.id = tag_id", 3)])
def test_a_junction_is_whole_however_it_is_kept(documents_of, embedded, query, count):
    assert len(documents_of(query, trees=[{"table": "posts", "embed": [embedded]}])) == count


def test_parameters_and_a_filter_that_the_query_implies(documents_of):
    found = documents_of("-- params: 21\nSELECT name FROM users WHERE age > ?",
                         trees=[{"table": "users", "where": "age >= 18"}])
    assert found == [{"name": "Ana"}]


@pytest.mark.parametrize("condition, values", [
    ("u.id = ?", [1]), ("u.id = ?", [None]), ("name = ?", ["$name"]), ("name LIKE ?", ["a%"]),
    ("name LIKE '%' || ? || '%'", ["N"]), ("age BETWEEN ? AND ?", [17, 29.5]),
    ("age NOT IN (?, ?)", [17, None]), ("?1 IS NULL OR title = ?1", [None]),
    ("?1 IS NULL OR title = ?1", ["two"]), ("name LIKE ? ESCAPE '$'", ["$$n%"]),
    ("name LIKE ? ESCAPE '!'", ["!_na"]), ("1 ORDER BY name, title LIMIT ?", [0]),
    ("1 ORDER BY name DESC, title LIMIT ? OFFSET ?", [2, 1]),
    ("1 ORDER BY name, title LIMIT ? OFFSET ?", [-1, -1]),
    ("1 ORDER BY name, title LIMIT ?, ?", [3, 2]), ("1 ORDER BY 1, 2 LIMIT 2 OFFSET ? * 2", [1]),
    ("u.rowid IN (SELECT id FROM tags ORDER BY label DESC LIMIT ?)", [2]),
    ("u.id IN (SELECT post_id FROM tagging WHERE tag_id = ? UNION SELECT id FROM tags"
     " WHERE label = ?)", [7, "unused"])])
def test_parameters_with_no_values_are_variables(transvase, project, mongo, condition, values):
    query = f"SELECT name, title FROM users u LEFT JOIN posts ON user_id = u.id WHERE {condition}"
    project(query, to=mongo.url)
    transvase("migrate")
    result = transvase.json("translate")["queries"]["q1"]
    given = {name: {"$literal": value} for name, value in zip(result["parameters"], values)}
    found = mongo.connection[result["collection"]].aggregate(
        json_util.loads(json.dumps(result["pipeline"])), let=given)
    with contextlib.closing(sqlite3.connect(transvase.folder / "shop.db")) as source:
        expected = source.execute(query, values).fetchall()
    arrange = list if condition.startswith("1 ORDER BY") else collections.Counter
    assert arrange(tuple(row.values()) for row in found) == arrange(expected)


def test_the_script_leaves_a_place_for_each_parameter(transvase, project):
    project("SELECT id FROM users WHERE age > :least AND name = :who")
    assert transvase("translate").stdout.endswith(
        "], {let: {\n  p1: {$literal: null}, // least: integer\n"
        "  p2: {$literal: null}, // who: text\n}}).forEach(printjson);\n")


def test_views_are_computed_from_their_tables(documents_of):
    found = documents_of("WITH posts AS (SELECT 5 AS n) SELECT name, authors.n + posts.n AS n"
                         " FROM authors, posts ORDER BY 1 LIMIT 3")
    assert found == [{"name": "Ana", "n": 7}]


@pytest.mark.parametrize("query, options, reason", [
    ("SELECT name FROM users WHERE age > 17", {"trees": [{"table": "users", "where": "age > 18"}]},
     'filters out rows of "users", by "where: age > 18" (q.sql:1:18)'),
    ("SELECT age FROM users", {"trees": [{"table": "users", "exclude": ["age"]}]},
     'leaves out column "age" of "users" (q.sql:1:8)'),
    ("SELECT title FROM posts", {"unattached": "drop"}, '"unattached: drop" leaves out'),
    ("SELECT label FROM tags", {"rest": "drop"}, 'leaves out table "tags"'),
    ("SELECT id FROM posts WHERE at > '2024-01-02'", {}, "spells them in several ways"),
    ("SELECT id,\n soundex(name) FROM users", {}, "soundex() cannot be translated exactly"),
    ("SELECT id FROM users LIMIT (SELECT 1)", {}, "a constant or a parameter"),
    ("SELECT (SELECT max(rowid) FROM tagging) FROM users", {}, 'has no column "rowid"'),
    ("SELECT age FROM users GROUP BY age WITH ROLLUP", {}, "only MySQL"),
    ("SELECT id FROM users WHERE id + ? > 1", {}, "-- params:"),
    ("SELECT * FROM sounds", {}, "soundex() cannot be translated exactly (view sounds:1:9)"),
    ("DELETE FROM users", {}, "writes")])
def test_a_refusal_gives_its_reason(transvase, project, query, options, reason):
    project(query, "SELECT 1", **options)
    results = transvase.json("translate")["queries"]
    assert reason in results["q1"]["unsupported"]
    assert "pipeline" in results["q2"]


def test_the_script_keeps_sql_in_comments(transvase, project):
    project("SELECT id FROM users WHERE name = '*/\rdb.dropDatabase()\u2028x()'")
    assert transvase("translate").stdout.split("\n") == [
        "// q1", "// SELECT id FROM users WHERE name = '*/", "// db.dropDatabase()", "// x()'",
        "// Assumes that every value fits its column's type: users.name",
        'db.getCollection("users").aggregate([',
        '  {$match: {name: {$eq: "*/\\rdb.dropDatabase()\u2028x()"}}},',
        '  {$replaceWith: {id: "$_id"}},', "]).forEach(printjson);", ""]


@pytest.mark.parametrize("query, change", [
    ("SELECT name FROM users", {"name": "Anna"}),
    ("SELECT name FROM users ORDER BY age", {"age": 1}),
    ("SELECT name FROM users ORDER BY age DESC LIMIT 1", {"age": 1}),
    ("SELECT avg(age) FROM users", {"age": 30.000001}),
    ("SELECT * FROM users u JOIN posts ON user_id = u.id", {"posts.0.heading": "won"})])
def test_a_changed_document_fails_the_proof(transvase, project, mongo, query, change):
    project(query, to=mongo.url)
    transvase("migrate")
    assert "1 proved, 0 failed" in transvase("translate", "--prove").stdout
    mongo.connection["users"].update_one({"_id": 1}, {"$set": change})
    assert "FAILED: MongoDB gives" in transvase("translate", "--prove", status=1).stdout


def test_large_tables_with_no_index_are_joined_by_hashing(transvase, mongo):
    transvase.sqlite("""
        CREATE TABLE a (id INTEGER PRIMARY KEY, k INT);
        WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
        INSERT INTO a SELECT i, nullif(i % 700, 3) FROM n;
        CREATE TABLE b (id INTEGER PRIMARY KEY, k INT);
        INSERT INTO b SELECT id, k * 3 FROM a;""")
    transvase.write("q.sql", """
        SELECT a.id, b.id FROM a LEFT JOIN b ON b.k + 0 = a.k AND b.id > a.id;
        SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.k + 0 = a.k)""")
    transvase("migrate", "shop.db", mongo.url)
    results = transvase.json("translate", "shop.db", mongo.url, "--workload", "q.sql", "--prove")
    for result in results["queries"].values():
        assert result["proved"] and any("$unionWith" in stage for stage in result["pipeline"])


def test_joins_go_on_from_the_rows_of_a_hash_join(transvase, mongo):
    transvase.sqlite("""
        CREATE TABLE a (id INTEGER PRIMARY KEY, k INT);
        WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
        INSERT INTO a SELECT i, nullif(i % 1400, 3) FROM n;
        CREATE TABLE b (id INTEGER PRIMARY KEY, k INT);
        INSERT INTO b SELECT id, k * 3 FROM a;
        CREATE TABLE parts (id INTEGER PRIMARY KEY, a_id INT REFERENCES a, k INT);
        INSERT INTO parts SELECT id, nullif(id / 2, 7), k FROM b;""")
    transvase.write("q.sql", """
        SELECT a.id, b.id, c.id FROM a LEFT JOIN b ON b.k = a.k LEFT JOIN b c ON c.k = b.k + 3;
        SELECT a.id, p.id FROM a LEFT JOIN b ON b.k = a.k LEFT JOIN parts p ON a_id = a.id
            AND p.k > b.k;
        SELECT p.id, a.k FROM parts p LEFT JOIN b ON b.k = p.k LEFT JOIN a ON a.id = a_id
            AND b.id > 9;
        WITH c AS (SELECT k FROM b) SELECT x.k, y.k FROM c x LEFT JOIN c y ON x.k = y.k""")
    transvase.project(sources={"s": "shop.db"}, workload="q.sql", migrate={"to": mongo.url},
                      schemas={"s": [{"table": "a", "embed": [{"table": "parts"}]}]})
    transvase("migrate")
    results = transvase.json("translate", "--prove")["queries"]
    for result in results.values():
        assert result["proved"] and {"$unwind": "$row"} in result["pipeline"]


def test_the_index_that_is_advised_replaces_a_hash_join(transvase):
    transvase.sqlite("""
        CREATE TABLE b (id INTEGER PRIMARY KEY, k INT);
        WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
        INSERT INTO b SELECT i, i FROM n;
        CREATE TABLE a AS SELECT k FROM b LIMIT 100;""")
    transvase.write("q.sql", "SELECT id FROM a LEFT JOIN b USING (k)")

    def translate(indexes):
        transvase.project(sources={"s": "shop.db"}, workload="q.sql",
                          schemas={"s": [{"table": "b", "indexes": indexes}]})
        return transvase.json("translate")["queries"]["q1"]

    assert translate([])["advice"][0].startswith('index "k" in "b"')
    indexed = translate([["k"]])
    assert "advice" not in indexed and "$lookup" in indexed["pipeline"][0]


def test_files_are_proved_too(transvase, mongo):
    transvase.write("csv/sales.csv", "id,day,amount\n1,2024-01-31,1.25\n2,2024-02-01,2.50\n")
    transvase.write("q.sql", "SELECT sum(amount) / 2 FROM sales WHERE day < '2024-02-01'")
    transvase("migrate", "csv", mongo.url)
    result = transvase.json("translate", "csv", mongo.url, "--workload", "q.sql", "--prove")
    assert result["queries"]["q1"]["proved"]
