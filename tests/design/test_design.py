"""transvase design, and migrating under what it proposes."""

import pytest
import yaml

import servers
from design import dvd, workloads

GENERATORS = ["flat", "stanescu", "zhao", "karnitis", "jia", "workload"]
FLIGHTS = """
CREATE TABLE airports (code TEXT PRIMARY KEY, city TEXT);
CREATE TABLE flights (id INTEGER PRIMARY KEY, origin TEXT, destination TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
INSERT INTO flights SELECT i, 'a' || (i % 20), 'a' || (i % 23) FROM n;
INSERT INTO airports SELECT DISTINCT origin, 'city of ' || origin FROM flights;
"""
BOARD = """SELECT f.id, a.city, b.city FROM flights f JOIN airports a ON a.code = f.origin
           JOIN airports b ON b.code = f.destination;"""


def check_migration(transvase, schema, name, *arguments):
    result = transvase.json("migrate", *arguments, "--schema", name, "--format", "bson",
                            "--replace", "--verify")
    written = sum(collection["bytes"] for collection in result["collections"].values())
    assert schema["estimated_bytes"] == pytest.approx(written, rel=0.15), name


@pytest.mark.parametrize("orders, flags", [
    (0, []), (200, []),
    (0, ["--focus", "orders,customers,products", "--frequent-join", "customers/orders",
         "--frequent-join", "orderlines/orders", "--frequent-join", "products/inventory"])])
def test_the_published_rules_give_the_thesis_schemas(transvase, orders, flags):
    thesis = dvd.project(transvase, "table_8_2", orders)["schemas"]
    schemas = transvase.json("design", *flags)["schemas"]
    for generator, name in zip(GENERATORS[1:], thesis):
        assert dvd.shapes(schemas[generator]["trees"]) == dvd.shapes(thesis[name])


def test_the_search_beats_the_thesis_best(transvase):
    dvd.project(transvase, "table_8_2", 300)
    result = transvase.json("design", "--objective", "paths", "--max-growth", "20",
                            "--save", "best")
    ours = result["schemas"]["workload"]
    assert result["best"] == "workload"
    assert (ours["score"]["paths"], ours["score"]["req_colls"]) == (1, 1)
    assert ours["estimated_bytes"] < result["schemas"]["karnitis"]["estimated_bytes"]
    assert transvase.json("score")["schemas"]["best"]["score"] == ours["score"]
    check_migration(transvase, ours, "best", "--to", "out")


@pytest.mark.parametrize("growth", [1, 1.5, 3, 10])
def test_nothing_within_the_budget_costs_less(transvase, growth):
    dvd.project(transvase, "table_8_2", 1000)
    result = transvase.json("design", "--max-growth", growth)
    budget = growth * result["schemas"]["flat"]["estimated_bytes"] + growth
    costs = {name: schema["cost"] for name, schema in result["schemas"].items()
             if schema["estimated_bytes"] <= budget}
    assert costs["workload"] == min(costs.values())
    assert growth < 3 or costs["workload"] < costs["flat"] / 2


def test_every_proposal_for_the_dvd_shop_migrates(transvase):
    dvd.project(transvase, "table_8_2", 300)
    for name, schema in transvase.json("design")["schemas"].items():
        check_migration(transvase, schema, name, "--to", "out")


@pytest.mark.parametrize("sample", ["chinook", "sakila", "northwind"])
def test_proposals_for_the_samples_migrate(transvase, request, sample):
    source = request.getfixturevalue(f"{sample}_sqlite")
    transvase.write("app.sql", getattr(workloads, sample.upper()))
    result = transvase.json("design", source, "--workload", "app.sql")
    assert result["left_out"] == []
    assert result["schemas"]["workload"]["cost"] < result["schemas"]["flat"]["cost"]
    for name, schema in result["schemas"].items():
        if schema["estimated_bytes"] < 30e6:
            check_migration(transvase, schema, name, source, "out", "--workload", "app.sql")
    transvase("verify", source, "out", "--workload", "app.sql")


@pytest.mark.parametrize("children", [
    "SELECT i, 1, zeroblob(20000) FROM n",
    "SELECT i, iif(i <= 20, 1, i), zeroblob(iif(i <= 20, 900000, 1)) FROM n"])
def test_a_parent_that_would_be_too_large_is_not_embedded(transvase, children):
    transvase.sqlite(f"""
        CREATE TABLE album (id INTEGER PRIMARY KEY);
        CREATE TABLE photo (id INTEGER PRIMARY KEY, album INTEGER REFERENCES album, image BLOB);
        CREATE TEMP TABLE n AS
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900)
            SELECT i FROM n;
        INSERT INTO album SELECT i FROM n; INSERT INTO photo {children};""")
    transvase.write("app.sql", "SELECT * FROM album JOIN photo ON photo.album = album.id")
    schemas = transvase.json("design", "shop.db", "--workload", "app.sql", "--objective", "paths")
    assert not [shape for schema in schemas["schemas"].values()
                for shape in dvd.shapes(schema["trees"]) if "album(" in shape]


def test_what_is_often_written_is_not_copied(transvase):
    def shapes(sql):
        transvase.write("app.sql", sql)
        result = transvase.json("design", "shop.db", "--workload", "app.sql")
        return dvd.shapes(result["schemas"]["workload"]["trees"])

    transvase.sqlite(FLIGHTS)
    assert "flights(airports, airports)" in shapes(BOARD)
    assert "flights(airports, airports)" not in shapes(
        BOARD + "\n-- weight: 1000\nUPDATE airports SET city = ? WHERE code = ?")


@pytest.mark.parametrize("source", [
    "  shop: shop.db  # mine\n",
    "  shop:\n    at: shop.db\n    links:\n      - flights(id) -> flights(id)  # mine\n",
    "  shop: {at: shop.db, links: [flights(id) -> flights(id)]}  # mine\n"])
def test_save_declares_links_and_keeps_comments(transvase, source):
    transvase.sqlite(FLIGHTS)
    transvase.write("app.sql", BOARD)
    path = transvase.write("transvase.yaml", f"# top\nversion: 1\nsources:\n{source}"
                           "workload: [app.sql]\nschemas:\n  old: [{table: flights}]  # by hand\n")
    transvase("design", "--save", "fast")
    saved = path.read_text()
    assert all(comment in saved for comment in ("# top", "# mine", "# by hand"))
    assert "flights(origin) -> airports(code)" in yaml.safe_load(saved)["sources"]["shop"]["links"]
    transvase("migrate", "--to", "out", "--verify")
    assert transvase.documents("out/flights.jsonl")[0]["origin_airports"]["city"] == "city of a1"
    assert "--replace" in transvase.error("design", "--save", "old")
    assert path.read_text() == saved
    transvase("design", "--save", "old", "--pick", "flat", "--replace")
    assert dvd.shapes(yaml.safe_load(path.read_text())["schemas"]["old"]) == ["airports", "flights"]


def test_init_and_migrate_follow_joins_between_files_with_no_keys(transvase):
    transvase.write("data/shops.csv", "no,town\n" + "".join(f"{i},t{i}\n" for i in range(9)))
    transvase.write("data/sales.csv", "at,sum\n" + "".join(f"{i % 10},{i}\n" for i in range(200)))
    transvase.write("app.sql", "SELECT * FROM sales LEFT JOIN shops ON shops.no = sales.at")
    transvase("migrate", "data", "out", "--workload", "app.sql")
    transvase("verify", "data", "out")
    transvase("init", "data", "--workload", "app.sql")
    transvase("migrate", "--to", "again", "--verify")
    assert transvase.documents("again/sales.jsonl") == transvase.documents("out/sales.jsonl")
    assert transvase.documents("out/sales.jsonl")[1]["shops"] == {"no": 1, "town": "t1"}
    assert transvase.json("score")["schemas"]["default"]["score"]["paths"] == 1


def test_migrate_builds_the_indexes(transvase, mongo):
    transvase.sqlite("""
        CREATE TABLE orders (id INTEGER PRIMARY KEY);
        CREATE TABLE lines (id INTEGER PRIMARY KEY, ord INTEGER REFERENCES orders, item INTEGER);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
        INSERT INTO lines SELECT i, nullif(i / 5, 0), i FROM n;
        INSERT INTO orders SELECT DISTINCT ord FROM lines WHERE ord > 0;""")
    transvase.write("app.sql", "SELECT * FROM lines WHERE item = ?")
    transvase("migrate", "shop.db", mongo.url, "--workload", "app.sql", "--schema", "stanescu")
    assert "lines.item_1" in mongo.connection["orders"].index_information()
    assert "item_1" in mongo.connection["lines_unattached"].index_information()


@pytest.mark.parametrize("flags, message", [
    (["--max-growth", "0.5"], "at least 1"), (["--objective", "speed"], "cost"),
    (["--pick", "zao"], "zhao"), (["--focus", "order"], "orders"),
    (["--frequent-join", "customers/products"], "no link joins"), (["--workload", "gone"], "gone")])
def test_bad_options(transvase, flags, message):
    dvd.project(transvase, "table_8_2")
    assert message in transvase.error("design", *flags)


@pytest.mark.parametrize("kind, parameter", [("postgres", "$1"), ("mysql", "?")])
def test_a_server_as_the_source(transvase, request, kind, parameter):
    database = request.getfixturevalue(kind)
    database.execute("CREATE TABLE shops (id int PRIMARY KEY, town text)")
    database.execute("CREATE TABLE sales (id int PRIMARY KEY, shop int, amount decimal(8, 2))")
    database.execute("INSERT INTO shops VALUES " + ", ".join(f"({i}, 't{i}')" for i in range(50)))
    database.execute("INSERT INTO sales VALUES "
                     + ", ".join(f"({i}, {i % 50}, {i}.5)" for i in range(200)))
    transvase.write("app.sql", "SELECT * FROM shops JOIN sales ON shop = shops.id "
                               f"WHERE town = {parameter}")
    best = transvase.json("design", database.url, "--workload", "app.sql")["schemas"]["workload"]
    assert dvd.shapes(best["trees"]) == ["shops(sales)"]
    assert best["collections"]["shops"]["indexes"] == ["town"]
    check_migration(transvase, best, "workload", database.url, "out", "--workload", "app.sql")


EVENTS = """
CREATE TABLE events (id INTEGER PRIMARY KEY, who INTEGER, kind INTEGER, at INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
INSERT INTO events SELECT i, i % 20, i % 7, i FROM n;
"""


@pytest.mark.parametrize("conditions, indexes", [
    (["kind = ? AND who = ?"], [["who", "kind"]]),
    (["who = ?", "who = ? AND kind = ?"], [["who", "kind"]]),
    (["at > ? AND who = ?"], [["who", "at"]]),
    (["who = ? ORDER BY at DESC LIMIT 10"], [["who", "at"]]),
    (["who = ? AND kind = ? ORDER BY at LIMIT 5"], [["who", "kind", "at"]]),
    (["at = ? AND who = ?"], [["at"]]),
    (["at = ANY($1)"], [["at"]]),
    (["at = ? OR at IN (?, ?)"], [["at"]]),
    (["at = ? OR who = ?"], None),
    (["who IS NULL"], [["who"]]),
    (["who = ? AND (at, id) > (?, ?) ORDER BY at, id LIMIT 5"], [["who", "at"]]),
    (["id = ? AND who = ?"], None)])
def test_an_index_has_the_fields_that_help(transvase, conditions, indexes):
    transvase.sqlite(EVENTS)
    transvase.write("app.sql", "".join(f"SELECT * FROM events WHERE {c};" for c in conditions))
    transvase.project(sources={"shop": "shop.db"}, workload="app.sql")
    best = transvase.json("design", "--save", "best")["schemas"]["workload"]
    assert best["trees"][0].get("indexes") == indexes
    assert transvase.json("score")["schemas"]["best"]["cost"] == pytest.approx(best["cost"])


def test_mongodb_uses_a_compound_index(transvase, mongo):
    transvase.sqlite(EVENTS)
    transvase.write("app.sql", "SELECT * FROM events WHERE who = ? ORDER BY at DESC LIMIT 10")
    transvase("migrate", "shop.db", mongo.url, "--workload", "app.sql")
    plan = mongo.connection["events"].find({"who": 3}).sort("at", -1).limit(10).explain()
    assert plan["executionStats"]["totalDocsExamined"] == 10


def test_a_lookup_on_two_columns_gets_both_in_its_index(transvase):
    transvase.sqlite(EVENTS + """CREATE TABLE rules (who, kind, PRIMARY KEY (who, kind));
                                 INSERT INTO rules VALUES (1, 1);""")
    transvase.write("app.sql", "SELECT * FROM rules LEFT JOIN events USING (who, kind)")
    flat = transvase.json("design", "shop.db", "--workload", "app.sql")["schemas"]["flat"]
    assert flat["collections"]["events"]["indexes"] == ["(who, kind)"]


@pytest.mark.parametrize("kind, text, rows", [
    ("postgres", "text", "generate_series(1, 45000) AS n(seq)"),
    ("mysql", "longtext", servers.mysql_numbers(600000))], ids=["postgres", "mysql"])
def test_a_sampled_table_hides_no_large_row(transvase, request, kind, text, rows):
    database = request.getfixturevalue(kind)
    count, width, unread = (45000, 1700, 1500) if kind == "postgres" else (600000, 1, 25000)
    database.execute("CREATE TABLE album (id int PRIMARY KEY)")
    database.execute(f"CREATE TABLE photo (id int PRIMARY KEY, album int, body {text}, tags json)")
    database.execute(f"INSERT INTO album VALUES ({unread})")
    database.execute(f"""INSERT INTO photo SELECT seq, seq,
        repeat('x', CASE seq WHEN {unread} THEN 9000000 ELSE {width} END), NULL FROM {rows}""")
    database.execute("ANALYZE photo" if kind == "postgres" else "ANALYZE TABLE photo")
    transvase.write("app.sql", "SELECT * FROM album JOIN photo ON photo.album = album.id")
    schemas = transvase.json("design", database.url, "--workload", "app.sql",
                             "--objective", "paths")["schemas"]
    assert dvd.shapes(schemas["workload"]["trees"]) == ["album", "photo"]
    photos = schemas["flat"]["collections"]["photo"]
    assert photos["documents"] == count
    assert photos["bytes"] == pytest.approx(count * (width + 50) + 9000000, rel=0.05)


def test_indexes_are_shown_under_the_names_that_the_fields_get(transvase):
    transvase.sqlite(EVENTS + 'ALTER TABLE events RENAME at TO "$a.t";')
    transvase.write("app.sql", 'SELECT * FROM events WHERE "$a.t" = ?')
    transvase.project(sources={"shop": "shop.db"}, workload="app.sql")
    designed = transvase.json("design", "--save", "best")["schemas"]["workload"]
    for schema in designed, transvase.json("score")["schemas"]["best"]:
        assert schema["collections"]["events"]["indexes"] == ["_a_t"]


def test_the_server_can_size_columns_of_any_type(transvase, postgres):
    postgres.execute("""
        CREATE TYPE mood AS ENUM ('a'); CREATE DOMAIN image AS bytea;
        CREATE TABLE "A log" (id int, m mood, i image, a int[], j jsonb, x xml, p point, b bit(3))
            PARTITION BY HASH (id)""")
    for i in range(40):
        postgres.execute(f'CREATE TABLE p{i} PARTITION OF "A log" '
                         f"FOR VALUES WITH (MODULUS 40, REMAINDER {i})")
    postgres.execute("""INSERT INTO "A log" SELECT i, 'a', 'abc', '{1,2}', '{"a": 1}', '<a/>',
                        '(1,2)', '101' FROM generate_series(1, 400) i""")
    transvase.write("app.sql", 'SELECT * FROM "A log" WHERE id = 5')
    flat = transvase.json("design", postgres.url, "--workload", "app.sql")["schemas"]["flat"]
    check_migration(transvase, flat, "flat", postgres.url, "out", "--workload", "app.sql")


@pytest.mark.parametrize("choice", [[], ["--schema", "flat"], ["--schema", "workload"]])
def test_a_query_too_wide_to_guide_a_design_is_still_translated(transvase, choice):
    transvase.sqlite(FLIGHTS)
    transvase.write("wide.sql", " UNION ALL ".join(["SELECT code FROM airports"] * 65))
    transvase.project(sources={"shop": "shop.db"}, workload="wide.sql")
    result = transvase.json("translate", *choice)
    assert result["queries"]["q1"]["collection"] == "airports"
    assert "more than 64 tables" in str(result["notes"])
    assert set(transvase.json("migrate", "--to", "out/", *choice)["tables"]) == {
        "airports", "flights"}
    assert "more than 64 tables" in transvase.error("design")
