"""The command, the values that need care, and changes to the source."""

import pytest

from verify import shop

FORMS = ["jsonl", "ejson", "bson", "columns"]


def test_a_difference_in_full(transvase):
    shop.create(transvase)
    transvase("migrate", "--to", "out")
    assert "equals the source" in transvase("verify", "shop.db", "out").stdout
    [(quantity,)] = transvase.query("SELECT quantity FROM lines WHERE id = 21")
    transvase.sqlite("UPDATE lines SET quantity = 50 WHERE id = 21")
    message = f"lines 21, quantity: the source has 50, the target has {quantity} (in orders 2)"
    assert transvase.json("verify", "shop.db", "out", status=1)["differences"] == [
        {"table": "lines", "key": 21, "column": "quantity", "source": 50, "target": quantity,
         "kind": "changed", "collection": "orders", "document": 2, "message": message}]
    assert message in transvase("verify", "--to", "out", "--quiet", status=1).stdout


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sql, expected", [
    ("INSERT INTO lines VALUES (13, 1, NULL, 1)", ("missing", "lines", 13, None)),
    ("INSERT INTO tags VALUES (70, 'unused')", ("missing", "tags", 70, None)),
    ("DELETE FROM lines WHERE id = 901", ("extra", "lines", 901, None)),
    ("ALTER TABLE tags ADD colour TEXT", ("structure", "tags", None, "colour")),
    ("CREATE TABLE later (id INTEGER PRIMARY KEY)", ("missing", "later", None, None)),
])
def test_the_source_has_changed(transvase, form, sql, expected):
    shop.create(transvase)
    target = shop.Folder(transvase, form)
    transvase.sqlite(sql)
    kind, table, key, column = expected
    assert shop.differences(target) in ([expected], [(kind, table, str(key), column)])


def test_only_the_first_differences_are_named(transvase):
    transvase.sqlite("""CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER);
        INSERT INTO t WITH RECURSIVE c(i) AS (SELECT 1 UNION SELECT i + 1 FROM c LIMIT 500)
        SELECT i, i FROM c""")
    transvase("migrate", "shop.db", "out")
    transvase.sqlite("UPDATE t SET n = -n")
    results = [transvase.json("verify", "shop.db", "out", "--threads", n, status=1) for n in (1, 3)]
    assert results[0] == results[1]
    assert len(results[0]["differences"]) == 100 and results[0]["more"]


def test_wrong_calls(transvase):
    shop.create(transvase)
    assert "out" in transvase.error("verify", "--to", "out")
    assert "no target" in transvase.error("verify")
    transvase("migrate", "--to", "out")
    assert '"main", not "other"' in transvase.error("verify", "--to", "out", "--schema", "other")
    transvase("verify", "--to", "out", "--schema", "main")


def nested(levels):
    return "[" * levels + "]" * levels


JSON_VALUES = [
    '{"a": 1, "b": [2147483648, 1.0, 0.1, 1e2, -0.0, -0, 0e5, 9223372036854775808]}',
    '[0.12345678901234567890, 1.2345678901234567890e30, 1e400, 1e-400]', "1e7000", "1e6130",
    "[" + "1" * 35 + "]", '{"$date": 1}', '{"a": 1, "a": 2}', r'{"a\u0000": 1}', r'"\ud800"',
    r'"😀 \u0000"', "null", "true", " {\n} ", '{"": {"a.b": []}}',
    nested(98), nested(99), nested(100), nested(500),
]


@pytest.mark.parametrize("form", FORMS)
def test_values_that_need_care(transvase, postgres, form):
    postgres.execute("""
        CREATE TABLE a (at timestamptz, tag text, n numeric, f float8, u uuid, t time, i interval,
                        d date, xs int[], PRIMARY KEY (at, tag));
        INSERT INTO a VALUES
            ('1969-12-31 23:59:59.999999Z', 'a_\\', 1e40, 'NaN', gen_random_uuid(), '10:00',
             '1 day', '0001-01-01', '{1,NULL}'),
            ('2024-01-01Z', '', 1.0000000000000000000000000000000001, '-Infinity', NULL, NULL, NULL,
             'infinity', '{}'),
            ('2024-01-01Z', 'b', 'NaN', '-0', NULL, NULL, NULL, NULL, NULL),
            ('2024-01-01Z', 'c', 0.000, 5e-324, NULL, NULL, NULL, NULL, NULL);
        CREATE TABLE j (id int PRIMARY KEY, v json);
        CREATE TABLE k (id int REFERENCES j, v json, at timestamp);""")
    for i, value in enumerate(JSON_VALUES + [nested(96), nested(97)]):
        postgres.execute("INSERT INTO j VALUES (%s, %s);"
                         "INSERT INTO k VALUES (%s, %s, '2024-01-01 00:00:00.000001')",
                         [i, value] * 2)
    embed = [{"table": "k"}, {"table": "k", "as": "ats", "value": "at"},
             {"table": "k", "as": "vs", "value": "v"}]
    transvase.project(sources={"s": postgres.url}, schemas={"s": [{"table": "j", "embed": embed}]})
    assert transvase.json("migrate", "--to", "out", "--format", form, "--verify")["equal"]
    postgres.execute("UPDATE a SET n = 1.0000000000000000000000000000000002 WHERE tag = ''")
    [found] = transvase.json("verify", "--to", "out", status=1)["differences"]
    assert (found["key"], found["column"]) == ({"at": "2024-01-01T00:00:00Z", "tag": ""}, "n")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("misfits, status", [("keep", 1), ("null", 0)])
def test_misfits(transvase, form, misfits, status):
    transvase.sqlite("""CREATE TABLE t (id INTEGER PRIMARY KEY, n SMALLINT, d DATE, anything);
        INSERT INTO t VALUES (1, 'n/a', 5, 1.5), (2, 5000000000, x'00', 'x'),
                             (3, 1.5, 'soon', 2)""")
    transvase("migrate", "shop.db", "out", "--format", form, "--misfits", misfits, "--verify")
    transvase.sqlite("UPDATE t SET n = 'unknown' WHERE id = 1")
    transvase("verify", "shop.db", "out", status=status)


@pytest.mark.parametrize("form", FORMS)
def test_little_memory_gives_the_same_answer(transvase, form):
    transvase.sqlite("""
        CREATE TABLE p (id INTEGER PRIMARY KEY);
        CREATE TABLE c (id INTEGER PRIMARY KEY, p INTEGER REFERENCES p, pad TEXT);
        INSERT INTO p WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 3000)
            SELECT i FROM n;
        INSERT INTO c SELECT NULL, a.id * 7 % 3100, printf('%200d', a.id) FROM p a, p b
            WHERE b.id <= 5;""")
    transvase.project(sources={"s": "shop.db"},
                      schemas={"s": [{"table": "p", "embed": [{"table": "c"}]}]})
    transvase("migrate", "--to", "out", "--format", form)
    transvase.sqlite("UPDATE c SET pad = '' WHERE id = 1234")
    result = transvase.json("verify", "--to", "out", "--memory", "1M", "--threads", 3, status=1)
    assert [(each["key"], each["column"]) for each in result["differences"]] == [(1234, "pad")]
