"""The types, collations and views that only PostgreSQL and MySQL have."""

import datetime
import json

import pytest
from bson import json_util
from pymongo.errors import OperationFailure

ROWS = """
INSERT INTO people VALUES (1, 'Éva', 'Éva', 'ok', 0.1, 19.99, '2024-01-31 10:00:00'),
    (2, 'eva ', 'EVA', 'sad', 1.1, 5, '2024-02-01 00:00:00'),
    (3, 'Straße', 'strasse', 'happy', 16777216, 0.1, NULL), (4, 'strasse', 'Straße', NULL, 2.5, 5,
    '2024-02-01 00:00:00'), (5, NULL, NULL, 'ok', NULL, NULL, '2023-12-31 23:59:59'),
    (6, 'a_b', 'Zoë', 'sad', 0.1, 7.5, NULL), (7, 'a-b', 'zoe', 'happy', -3.3, 1, NULL);
CREATE VIEW moods AS SELECT mood, count(*) AS n, sum(price) AS total FROM people GROUP BY mood;
"""
TABLES = {
    "postgres": """
        CREATE TYPE feeling AS ENUM ('sad', 'ok', 'happy');
        CREATE TABLE people (id int PRIMARY KEY, name text, nick varchar(20), mood feeling,
                             score real, price numeric(6, 2), seen timestamp);""",
    "mysql": """
        CREATE TABLE people (id int PRIMARY KEY, name varchar(20) COLLATE utf8mb4_unicode_ci,
                             nick varchar(20) COLLATE utf8mb4_general_ci,
                             mood enum('sad', 'ok', 'happy'), score float, price decimal(6, 2),
                             seen datetime) CHARSET utf8mb4;"""}
COMMON = [
    "SELECT id, mood FROM people ORDER BY mood, id",
    "SELECT id FROM people WHERE mood > 'ok'",
    "SELECT min(mood), max(mood), count(DISTINCT mood) FROM people",
    "SELECT id, rank() OVER (ORDER BY mood DESC) FROM people",
    "SELECT id, score, score * 2, score + price FROM people",
    "SELECT id FROM people WHERE score = 0.1 OR score = 2.5",
    "SELECT id FROM people WHERE score > 0.1",
    "SELECT id FROM people WHERE score IN (0.1, 1.1, 2.5)",
    "SELECT id FROM people WHERE score NOT IN (0.1, 2.5) OR score IN (1.1)",
    "SELECT id, coalesce(score, 1.1) * 2 FROM people WHERE coalesce(score, 1.1) > 1.1",
    "SELECT avg(score), max(score), min(score) FROM people",
    "SELECT a.id, b.id FROM people a JOIN people b ON a.score = b.price",
    "SELECT id FROM people WHERE score BETWEEN 0.1 AND 1.1",
    "SELECT id FROM people WHERE name = 'EVA' OR name IN ('STRASSE')",
    "SELECT id FROM people WHERE name LIKE 'stra%e' OR name LIKE '_va' OR nick LIKE '%OE'",
    "SELECT count(*), count(DISTINCT name), count(DISTINCT nick) FROM people",
    "SELECT a.id, b.id FROM people a JOIN people b ON a.name = b.name",
    "SELECT id, upper(name), lower(nick) FROM people",
    "SELECT * FROM moods WHERE n > 1 ORDER BY mood LIMIT 2",
    "SELECT id, total FROM people JOIN moods USING (mood)"]
OWN = {
    "postgres": [
        "SELECT id, coalesce(score, 0.3), greatest(score, price) FROM people",
        "SELECT score FROM people UNION SELECT price FROM people",
        "SELECT CASE grouping(mood) WHEN 1 THEN 'all' ELSE mood::text END, count(*) FROM people"
        " GROUP BY ROLLUP (mood) ORDER BY grouping(mood), mood",
        "SELECT mood, price, count(*), grouping(mood, price) FROM people"
        " GROUP BY CUBE (mood, price)",
        "SELECT mood, sum(price) FROM people WHERE id < 0 GROUP BY CUBE (mood)",
        "SELECT id, mood, sum(price) FROM people GROUP BY id, CUBE (mood) ORDER BY 2, 1",
        "SELECT mood AS m, price, count(*) FROM people GROUP BY ROLLUP ((m, 2)) ORDER BY 3 LIMIT 4",
        "SELECT mood, price, sum(id) FROM people GROUP BY GROUPING SETS (mood, (), ROLLUP (price))",
        "SELECT count(*) FROM people GROUP BY (mood, price)",
        "SELECT (SELECT count(*) FROM people b WHERE b.id = -a.id GROUP BY ()) FROM people a",
        "SELECT seen AT TIME ZONE 'UTC' AT TIME ZONE 'America/St_Johns' FROM people",
        "SELECT id FROM people WHERE seen AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo'"
        " >= '2024-01-01'",
        "SELECT id, name = ANY ('{\"eva \", a_b ,NULL}'), id <> ALL ('{1,2}'::int[]) FROM people",
        "SELECT id FROM people WHERE id = ANY (ARRAY[1.2, 3]::int[])",
        "SELECT mood, percentile_cont(0.25) WITHIN GROUP (ORDER BY price DESC), percentile_disc(0)"
        " WITHIN GROUP (ORDER BY seen) FROM people GROUP BY mood ORDER BY 2 LIMIT 3",
        "SELECT percentile_cont(1) WITHIN GROUP (ORDER BY id) FROM people WHERE id < 0"],
    "mysql": ["SELECT id FROM people ORDER BY name, id",
              "SELECT id FROM people WHERE name < 'f' AND nick >= 'eva'",
              "SELECT id FROM people WHERE BINARY name = 'eva' OR nick = BINARY 'Straße'",
              "SELECT id FROM people WHERE name LIKE BINARY concat('S', '%') ORDER BY BINARY nick",
              "SELECT count(DISTINCT BINARY nick) FROM people WHERE BINARY nick IN ('zoe', 'EVA')",
              "SELECT id FROM people WHERE name LIKE 'a\\\\_b' ESCAPE ''",
              "SELECT a.id, b.id FROM people a, people b WHERE a.name LIKE trim(b.name)",
              "SELECT id, name LIKE concat('_', 'VÀ%'), name LIKE lower('STRA_E') FROM people",
              "SELECT id, convert_tz(seen, '+00:00', '-03:30') FROM people",
              "SELECT mood, price, count(*) FROM people GROUP BY 1, 2 WITH ROLLUP",
              "SELECT mood, count(*) FROM people WHERE id < 0 GROUP BY mood WITH ROLLUP",
              "SELECT id, price / 7 * 7, id / 3 * 1000, price / 7 / 3, price / 7 + price / 3,"
              " id / 3 * 1e0, id / 3 % 0.1 * 1000, concat(id / 3), 1 / (id / 3) FROM people",
              "SELECT id, round(id / 3, 6), truncate(id / 3, 6), truncate(id / 3, 4),"
              " floor(id / 3 * 3), sign(id / 300000), if(id / 300000, 1, 0) FROM people",
              "SELECT id, id / 3 = 0.6667, id / 3 <=> 0.6667, id / 3 IN (0.6667, 5), id / 3 IN"
              " (0.6667), id / 3 BETWEEN 0.6667 AND 1, nullif(id / 3, 0.6667) * 1000 FROM people",
              "SELECT id, ifnull(price / 7, 0) * 7000, if(id > 2, id / 3, 1) * 1000,"
              " greatest(id / 3, 1) * 1000, -abs(id / 3) * 1000 FROM people",
              "SELECT sum(id / 3), avg(id / 3), avg(price) * 1000, sum(id) / 3 * 1000 FROM people",
              "SELECT id DIV 4, avg(id * id) * 1000, round(avg(id * id), 6), sum(price / 100),"
              " sum(round(id / 3, 2)), floor(avg(id * id) * 3) FROM people GROUP BY 1",
              "SELECT -avg(id * id) * 1000, abs(avg(id * id)) * 1000, (avg(id * id) + 1) * 1000,"
              " avg(id * id) % 2 * 1000, ifnull(avg(id * id), 0) * 1000 FROM people WHERE id < 4",
              "SELECT id DIV 4 AS k FROM people GROUP BY k HAVING avg(id * id) = 4.6667",
              "SELECT id DIV 4 AS k FROM people GROUP BY k"
              " HAVING avg(id * id) = (SELECT avg(id * id) FROM people WHERE id < 4)",
              "SELECT id DIV 4 AS k FROM people GROUP BY k"
              " HAVING avg(id * id) <= ALL (SELECT avg(id * id) FROM people GROUP BY id DIV 4)",
              "SELECT id, (SELECT avg(price) FROM people b WHERE b.id <= a.id) * 1000"
              " FROM people a",
              "SELECT id, avg(price) OVER () * 1000, sum(id / 3) OVER () FROM people",
              "SELECT max(id / 3), coalesce(min(id / 3), 0), concat(max(id / 3)),"
              " round(max(id / 3), 4) * 1000, max(round(id / 3, 2)) * 1000 FROM people",
              "SELECT x, coalesce(x, id / 7) FROM (SELECT id, id / 3 AS x FROM people) d"
              " WHERE x IS NOT NULL ORDER BY x",
              "SELECT id, CASE id / 3 WHEN 0.6667 THEN 1 ELSE 0 END, field(id / 3, 0.6667, 1),"
              " CASE 0.6667 WHEN id / 3 THEN 1 WHEN 7 THEN 2 END FROM people",
              "SELECT CASE avg(id * id) WHEN 4.6667 THEN 1 END FROM people GROUP BY id DIV 4",
              "SELECT avg(id * id), round(avg(id * id), 2), sum(id) / 7 * 1000,"
              " rank() OVER (ORDER BY avg(id * id)) FROM people GROUP BY id DIV 4",
              "SELECT round(avg(price), 2) FROM people GROUP BY mood HAVING avg(price) >= 4"
              " ORDER BY 1 DESC",
              "SELECT avg(id * id) * 1000 FROM people GROUP BY id DIV 4 WITH ROLLUP",
              "SELECT id / 3 FROM people UNION ALL SELECT avg(price) FROM people",
              "SELECT id FROM people WHERE id / 3 >= ALL (SELECT 0.6667 FROM people)",
              "SELECT x FROM (SELECT avg(id * id) AS x FROM people GROUP BY id DIV 4) d"
              " WHERE x > 4.6666 AND x < 40",
              "SELECT x * 1000 FROM (SELECT avg(id * id) AS x FROM people GROUP BY id DIV 4) d"]}


@pytest.fixture(params=TABLES)
def server(request, transvase, mongo):
    source = request.getfixturevalue(request.param)
    source.execute(TABLES[request.param] + ROWS)
    transvase.write("q.sql", "SELECT id FROM people")
    transvase.project(sources={"s": source.url}, workload="q.sql", migrate={"to": mongo.url})
    transvase("migrate")
    return request.param


def translate(transvase, queries, *options):
    transvase.write("q.sql", ";\n".join(queries))
    return list(transvase.json("translate", *options, status=None)["queries"].values())


def test_every_query_is_proved(transvase, server):
    queries = COMMON + OWN[server]
    faults = [f"{query}: {result.get('difference') or result['unsupported']}"
              for query, result in zip(queries, translate(transvase, queries, "--prove"))
              if not result.get("proved")]
    assert not faults, "\n".join(faults)


def test_a_parameter_compares_as_its_column_does(transvase, server, mongo):
    mark = "$1" if server == "postgres" else "?"
    columns = ["price", "seen", "nick", "mood", "lower(nick)"]
    results = translate(transvase, [f"SELECT id FROM people WHERE {column} = {mark} ORDER BY id"
                                    for column in columns])

    def find(column, value):
        pipeline = json_util.loads(json.dumps(results[columns.index(column)]["pipeline"]))
        return [row["id"] for row in mongo.connection.people.aggregate(pipeline, let={"p1": value})]

    assert find("price", 19.99) == [1]
    assert find("seen", datetime.datetime(2024, 2, 1)) == [2, 4]
    assert find("nick", "Éva") == ([1] if server == "postgres" else [1, 2])
    assert find("mood", "ok") == [1, 5]
    with pytest.raises(OperationFailure, match="a letter that its column had not"):
        find("lower(nick)", "ève")


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_a_rollup_puts_each_total_after_its_rows(transvase, server, mysql, mongo):
    query = "SELECT mood, id DIV 4 AS part, count(*) FROM people GROUP BY mood, part WITH ROLLUP"
    pipeline = json_util.loads(json.dumps(translate(transvase, [query])[0]["pipeline"]))
    found = [tuple(row.values()) for row in mongo.connection.people.aggregate(pipeline)]
    assert found == mysql.execute(query)


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_binary_text_is_refused_where_its_bytes_would_count(transvase, server):
    results = translate(transvase, [
        "SELECT BINARY name FROM people", "SELECT id FROM people WHERE name LIKE BINARY '_va'",
        "SELECT id FROM people WHERE left(BINARY name, 2) = 'É'"])
    assert all("BINARY" in result["unsupported"] for result in results)


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_places_that_depend_on_the_servers_plan_are_refused(transvase, server, mysql):
    total, among = translate(transvase, [
        "SELECT mood, sum(id / 3) FROM people GROUP BY mood",
        "SELECT 1 FROM people HAVING avg(price) IN (SELECT avg(price) FROM people GROUP BY mood)"],
        "--prove")
    assert "ROUND()" in among["unsupported"]
    rounds_at_once = mysql.execute("SELECT 1 / 3 * 100000") == [(33330,)]
    assert total["proved"] if rounds_at_once else "ROUND()" in total["unsupported"]


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_places_that_are_not_followed_are_refused_where_they_could_show(transvase, server, mysql):
    averages = "(SELECT avg(id * id) AS x FROM people GROUP BY id DIV 4) d"
    everywhere = [
        "SELECT avg(id * id) * 1000, count(*) OVER () FROM people WHERE id < 4",
        f"SELECT x FROM {averages} WHERE x BETWEEN 4.6667 AND 5",
        f"SELECT y FROM (SELECT x * 1000 AS y FROM {averages}) e WHERE y > 4666.68"]
    of_quotients = [
        "SELECT max(id / 3) * 1000 FROM people",
        "SELECT coalesce(max(id / 3), 0.000001) FROM people",
        "SELECT (SELECT max(id / 3) FROM people) * 1000",
        "SELECT x * 1000 FROM (SELECT id / 3 AS x FROM people) d",
        "SELECT id / 3 * 1000 FROM people GROUP BY id / 3"]
    not_on_mariadb = [
        f"SELECT x FROM {averages} WHERE x = 4.6667",
        "SELECT avg(b.id * b.id) * 1000 FROM people a JOIN people b ON b.id <= a.id"
        " GROUP BY a.id ORDER BY 1 DESC"]
    refused = everywhere.copy()
    if mysql.execute("SELECT 1 / 3 * 100000") != [(33330,)]:
        refused += of_quotients
    if "MariaDB" not in mysql.execute("SELECT version()")[0][0]:
        refused += not_on_mariadb
    queries = everywhere + of_quotients + not_on_mariadb
    for query, result in zip(queries, translate(transvase, queries, "--prove"), strict=True):
        assert "ROUND()" in result["unsupported"] if query in refused else result["proved"], query


@pytest.mark.parametrize("server", ["mysql"], indirect=True)
def test_a_pipeline_stops_where_the_servers_plan_decides(transvase, server, mongo):
    """The averages are 4.66666... and 0.53846..., which show as 4.6667 and 0.5385."""
    for result in translate(transvase, [
            "SELECT avg(id * id) BETWEEN 4.6667 AND 5, count(*) OVER () FROM people WHERE id < 4",
            "SELECT round(avg(a.id = 1), 3), count(*) OVER () FROM people a, people b"
            " WHERE a.id = 1 OR (a.id = 2 AND b.id < 7)"]):
        pipeline = json_util.loads(json.dumps(result["pipeline"]))
        with pytest.raises(OperationFailure, match="MySQL's plan decides"):
            list(mongo.connection.people.aggregate(pipeline))


def test_a_year_parameter_is_assumed_to_have_four_digits(transvase, mysql):
    mysql.execute("CREATE TABLE films (id int PRIMARY KEY, made year);"
                  "INSERT INTO films VALUES (1, 2006)")
    transvase.project(sources={"s": mysql.url}, workload="q.sql")
    plain, derived, other, given = translate(transvase, [
        "SELECT id FROM films WHERE made IN (1999, ?)",
        "SELECT 1 FROM (SELECT made AS y FROM films) d WHERE ? < y",
        "SELECT made FROM films WHERE id = ?",
        "-- params: 6\nSELECT id FROM films WHERE made = ?"])
    assert plain["assumes"] == derived["assumes"] == [
        "a parameter gives a year with all four digits: films.made"]
    assert "assumes" not in other
    assert "two digits" in given["unsupported"]


def test_a_proof_over_files_finds_a_date_among_timestamps(transvase, mongo):
    transvase.write("t.csv", "id,day,seen\n1,2024-01-31,2024-01-31 00:00:00\n"
                             "2,2024-02-01,2024-02-01 10:00:00\n")
    transvase.write("q.sql", "SELECT id FROM t")
    transvase.project(sources={"s": "t.csv"}, workload="q.sql", migrate={"to": mongo.url})
    transvase("migrate")
    [result] = translate(transvase, ["SELECT id FROM t WHERE day IN (SELECT seen FROM t)"],
                         "--prove")
    assert (result["proved"], result["rows"]) == (True, 1)
