"""Where a row that the source would take changes a pipeline, the first one says what it assumes."""

import contextlib
import sqlite3

import pytest

SHOP = """
CREATE TABLE users (id INTEGER PRIMARY KEY, nick TEXT COLLATE NOCASE, seen DATETIME,
                    paid DECIMAL(6, 2));
CREATE TABLE posts (id INTEGER PRIMARY KEY, user_id INT NOT NULL REFERENCES users, words INT);
CREATE TABLE days (day DATE PRIMARY KEY, nick TEXT COLLATE NOCASE);
INSERT INTO users VALUES (1, 'ANA', '2024-01-01 10:00:00', 2.5);
INSERT INTO posts VALUES (1, 1, 300);
INSERT INTO days VALUES ('2024-01-01', 'ANA');
"""


def translated(transvase):
    return transvase.json("translate")["queries"]["q1"]


def start(transvase, source, query, trees=({"table": "users"},)):
    transvase.write("q.sql", query)
    transvase.project(sources={"s": source}, workload="q.sql", schemas={"s": list(trees)})
    return translated(transvase)


def check(transvase, before, assumption):
    after = translated(transvase)
    assert after.get("pipeline") != before["pipeline"]
    assert any(assumption in line for line in before["assumes"]), before["assumes"]
    assert not any(assumption in line for line in after.get("assumes", []))


@pytest.mark.parametrize("query, change, assumption", [
    ("SELECT words FROM posts", "INSERT INTO posts VALUES (2, 9, 1)", "exists: posts.user_id"),
    ("SELECT id FROM users WHERE EXISTS (SELECT 1 FROM posts WHERE words > paid)",
     "INSERT INTO posts VALUES (2, 9, 1)", "exists: posts.user_id"),
    ("SELECT sum(words) FROM posts", "UPDATE posts SET words = 'many'", "type: posts.words"),
    ("SELECT paid / 2 FROM users", "UPDATE users SET paid = 5", "SQLite: users.paid"),
    ("SELECT seen FROM users", "UPDATE users SET seen = seen || '.000001'",
     "millisecond: users.seen"),
    ("SELECT id FROM users WHERE seen > '2024-01-01 11'",
     "INSERT INTO users (seen) VALUES ('2024-01-01T10:00:00')", "now: users.seen"),
    ("SELECT id FROM users JOIN days USING (nick)", "UPDATE days SET nick = 'Ana'",
     "ASCII: users.nick, days.nick"),
    ("SELECT count(day) FROM days", "INSERT INTO days VALUES (NULL, '')", "is NULL: days.day")])
def test_in_sqlite(transvase, query, change, assumption):
    transvase.sqlite(SHOP)
    before = start(transvase, "shop.db", query, [{"table": "users", "embed": [{"table": "posts"}]}])
    with contextlib.closing(sqlite3.connect(transvase.folder / "shop.db")) as source:
        source.executescript(change)
    check(transvase, before, assumption)


@pytest.mark.parametrize("query, change, assumption", [
    ("SELECT seen::text FROM users", "seen = '2024-01-01 10:00:00.5'", "second: users.seen"),
    ("SELECT sum(paid) FROM users", "paid = 'NaN'", "type: users.paid")])
def test_in_postgres(transvase, postgres, query, change, assumption):
    postgres.execute("CREATE TABLE users (id int PRIMARY KEY, seen timestamp, paid numeric);"
                     "INSERT INTO users VALUES (1, '2024-01-01', 1)")
    before = start(transvase, postgres.url, query)
    postgres.execute(f"UPDATE users SET {change}")
    check(transvase, before, assumption)


def test_only_the_columns_whose_letters_are_folded_are_named(transvase, mysql):
    mysql.execute("CREATE TABLE users (id int PRIMARY KEY, nick text, bio text, seen datetime)"
                  " COLLATE utf8mb4_general_ci")
    result = start(transvase, mysql.url, "SELECT length(bio), seen FROM users WHERE nick = 'eva'")
    assert result["assumes"] == ["no new letter past ASCII appears: users.nick"]


def test_a_join_that_the_documents_make_assumes_no_parent(transvase):
    transvase.sqlite(SHOP)
    result = start(transvase, "shop.db", "SELECT words FROM users u LEFT JOIN posts"
                   " ON u.id = user_id", [{"table": "users", "embed": [{"table": "posts"}]}])
    assert result["assumes"] == ["every value fits its column's type: posts.user_id"]


def test_a_declared_key_is_not_taken_on_trust(transvase, mongo):
    transvase.sqlite("CREATE TABLE a (k INT); INSERT INTO a VALUES (1);"
                     "CREATE TABLE b (k INT, v INT); INSERT INTO b VALUES (1, 5)")
    transvase.write("q.sql", "SELECT * FROM a JOIN b ON b.k = a.k")
    transvase.project(sources={"s": {"at": "shop.db", "keys": {"b": ["k"]}}}, workload="q.sql",
                      migrate={"schema": "flat", "to": mongo.url})
    before = translated(transvase)
    with contextlib.closing(sqlite3.connect(transvase.folder / "shop.db")) as source:
        source.executescript("INSERT INTO b VALUES (1, 6)")
    check(transvase, before, "never NULL: b.k")
    transvase("migrate")
    assert transvase.json("translate", "--prove")["queries"]["q1"]["rows"] == 2
