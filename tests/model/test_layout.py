"""Links, names, homes and keys, seen through `migrate`."""

import json

import pytest

AIRLINE = """
    CREATE TABLE airports (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE flights (id INTEGER PRIMARY KEY, origin_id INT REFERENCES airports,
                          destination_id INT REFERENCES airports);
    CREATE TABLE crew (id INTEGER PRIMARY KEY, name TEXT, boss INT REFERENCES crew);
    CREATE TABLE duty (flight INT REFERENCES flights, crew INT REFERENCES crew, seat INT,
                       PRIMARY KEY (flight, crew));
    INSERT INTO airports VALUES (1, 'CWB'), (2, 'GRU');
    INSERT INTO flights VALUES (10, 1, 2), (11, 1, 1);
    INSERT INTO crew VALUES (1, 'Zoe', NULL), (2, 'Al', 1), (3, 'Mo', 1);
    INSERT INTO duty VALUES (10, 3, 1), (10, 1, 3), (10, 2, 2);
"""


def migrate(transvase, trees, *options, source="shop.db", **section):
    transvase.project(sources={"shop": source}, schemas={"s": trees},
                      migrate={"to": "out", **section})
    return transvase.json("migrate", "--replace", "--verify", *options)


def column(documents, name):
    return [document[name] for document in documents]


@pytest.mark.parametrize("tree, words", [
    ("{table: airport}", ['no table "airport"', 'did you mean "airports"']),
    ("{table: airports, embed: [{table: flights}]}",
     ['cannot embed "flights" in "airports": two links',
      '"via: [origin_id]"', '"via: [destination_id]"']),
    ("{table: airports, embed: [{table: flights, via: [id, origin_id]}]}", ["no link between"]),
    ("{table: airports, embed: [{table: crew}]}", ["no link joins", "declare the link"]),
    ("{table: flights, embed: [{table: crew}]}", ["through: duty"]),
    ("{table: airports, embed: [{table: crew, through: duty}]}", ["does not link to both"]),
    ("{table: crew, exclude: [nme]}", ['no column "nme"', 'did you mean "name"']),
    ("{table: crew, rename: {boss: name}}", ['would be called "name"']),
    ("{table: crew, rename: {boss: b}, exclude: [boss]}", ["also excluded"]),
    ("{table: crew, embed: [{table: duty, as: name}]}", ['already has a field "name"']),
    ("{table: crew, embed: [{table: duty, order_by: set desc}]}", ['no column "set"']),
    ("{table: crew, embed: [{table: crew, value: id, embed: [{table: duty}]}]}", ["bare values"]),
    ("{table: crew, value: id}", ["collection's root"]),
    ("{table: crew, where: nme > 1}", ["nme"]),
    ("{table: crew, indexes: [[duty.seat]]}", ['cannot index "duty.seat"']),
    ("{table: crew, embed: [{table: duty}, {table: crew}], indexes: [[duty.seat, crew.id]]}",
     ["both arrays"]),
    ("{table: crew, as: x}, {table: duty, as: x}", ['two collections are called "x"']),
    ("{table: crew, embed: [" * 48 + "{table: crew}" + "]}" * 48, ["48", "deep"]),
], ids=lambda value: value[:60] if isinstance(value, str) else "")
def test_a_wrong_tree_is_refused_at_its_line(transvase, tmp_path, tree, words):
    transvase.sqlite(AIRLINE)
    transvase.project(f"version: 1\nsources: {{shop: shop.db}}\nschemas:\n  s: [{tree}]\n")
    message = transvase.error("migrate", "--to", "out")
    assert all(word in message for word in [*words, "transvase.yaml:4:"]), message
    assert not (tmp_path / "out").exists()


def test_via_chooses_a_link_and_its_direction(transvase):
    transvase.sqlite(AIRLINE)
    migrate(transvase, [
        {"table": "airports",
         "embed": [{"table": "flights", "via": ["destination_id"], "value": "id"}]},
        {"table": "crew", "embed": [
            {"table": "crew", "as": "staff", "value": "name"},
            {"table": "crew", "as": "above", "via": ["parent.boss"], "value": "name"},
            {"table": "crew", "as": "chief", "via": ["id"], "value": "name"}]}])
    assert column(transvase.documents("out/airports.jsonl"), "flights") == [[11], [10]]
    crew = transvase.documents("out/crew.jsonl")
    assert column(crew, "staff") == [["Al", "Mo"], [], []]
    assert column(crew, "above") == column(crew, "chief") == [None, "Zoe", "Zoe"]


@pytest.mark.parametrize("order, names", [
    ([], ["Zoe", "Al", "Mo"]), (["name"], ["Al", "Mo", "Zoe"]), (["seat"], ["Mo", "Al", "Zoe"])])
def test_through_is_ordered_by_either_table(transvase, order, names):
    transvase.sqlite(AIRLINE)
    report = migrate(transvase, [{"table": "flights", "embed": [
        {"table": "crew", "through": "duty", "order_by": order}]}])
    assert column(transvase.documents("out/flights.jsonl")[0]["crew"], "name") == names
    assert 'columns of "duty" left behind: seat' in report["notes"]


@pytest.mark.parametrize("depth", [1, 2, 5, 47])
def test_a_self_reference_with_cycles_keeps_every_row(transvase, depth):
    transvase.sqlite("""CREATE TABLE n (id INTEGER PRIMARY KEY, up INT REFERENCES n (id));
                        INSERT INTO n VALUES (1, NULL), (2, 1), (3, 3), (4, 5), (5, 4);""")
    tree = {"table": "n"}
    for _ in range(depth):
        tree = {"table": "n", "embed": [tree]}
    migrate(transvase, [tree])
    documents = transvase.documents("out/n.jsonl")
    assert column(documents, "up") == [None, 1, 3, 5, 4]
    inner = documents[3]
    for _ in range(depth):
        inner, = inner["n"]
    assert inner == {"id": 4 + depth % 2, "up": 5 - depth % 2}


@pytest.mark.parametrize("link", ["l(no, site) -> h(no, site)", "l(site, no) -> h(site, no)"])
def test_a_declared_composite_link(transvase, link):
    transvase.sqlite("""CREATE TABLE h (site TEXT, no INT, PRIMARY KEY (site, no));
                        CREATE TABLE l (id INTEGER PRIMARY KEY, no INT, site TEXT);
                        INSERT INTO h VALUES ('a', 1), ('b', 1);
                        INSERT INTO l VALUES (1, 1, 'b');""")
    migrate(transvase, [{"table": "h", "embed": [{"table": "l", "value": "id"}]}],
            source={"at": "shop.db", "links": [link]})
    assert [(each["_id"], each["l"]) for each in transvase.documents("out/h.jsonl")] == [
        ({"site": "a", "no": 1}, []), ({"site": "b", "no": 1}, [1])]


def test_a_tree_over_two_sources_whose_keys_differ_in_type(transvase):
    transvase.sqlite("""CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE same (a);
                        INSERT INTO p VALUES (0), (7);""")
    transvase.sqlite("""CREATE TABLE c (id INTEGER PRIMARY KEY, p TEXT); CREATE TABLE same (b);
                        INSERT INTO c VALUES (1, '7'), (2, 'x'), (3, '0');""", "old.db")
    transvase.project(
        sources={"shop": "shop.db",
                 "old": {"at": "old.db", "links": ["c(p) -> shop.p(id)"], "no_link": [0]}},
        schemas={"s": [{"table": "p", "embed": [{"table": "c", "value": "id"}]}]})
    report = transvase.json("migrate", "--to", "out")
    assert set(report["collections"]) == {"p", "shop_same", "old_same", "c_unattached"}
    assert column(transvase.documents("out/p.jsonl"), "c") == [[], [1]]
    assert column(transvase.documents("out/c_unattached.jsonl"), "id") == [2, 3]
    transvase("verify", "--to", "out")
    assert "project file" in transvase.error("verify", "shop.db", "out")


@pytest.mark.parametrize("fate", ["keep", "drop"])
def test_lookups_are_copied_and_strays_are_counted(transvase, tmp_path, fate):
    transvase.sqlite("""
        CREATE TABLE p (id INTEGER PRIMARY KEY);
        CREATE TABLE kind (id INTEGER PRIMARY KEY, name TEXT);
        CREATE TABLE c (id INTEGER PRIMARY KEY, p INT REFERENCES p, k INT REFERENCES kind);
        INSERT INTO p VALUES (1);
        INSERT INTO kind VALUES (1, 'bolt'), (2, 'unused'), (3, 'only an orphan has it');
        INSERT INTO c VALUES (1, 1, 1), (2, 99, 3), (3, NULL, 1), (4, 1, 1), (5, 1, 1);""")
    report = migrate(transvase, [{"table": "p", "embed": [
        {"table": "c", "embed": [{"table": "kind"}]}]}], "--unattached", fate)
    items = transvase.documents("out/p.jsonl")[0]["c"]
    assert column(items, "kind") == [{"id": 1, "name": "bolt"}] * 3
    assert column(report["tables"].values(), "unattached") == [0, 2, 2]
    assert sum("2 rows of" in note for note in report["notes"]) == 2
    strays = {path.stem: column(transvase.documents(path), "id")
              for path in tmp_path.glob("out/*_unattached.jsonl")}
    assert strays == ({"c_unattached": [2, 3], "kind_unattached": [2, 3]} if fate == "keep" else {})


COLLATED = """
    CREATE TABLE p (k VARCHAR(9) COLLATE {0} PRIMARY KEY);
    CREATE TABLE c (id INT PRIMARY KEY, k VARCHAR(9) COLLATE {0}, FOREIGN KEY (k) REFERENCES p (k));
    INSERT INTO p VALUES ('abc'), ('B'), ('_z');
    INSERT INTO c VALUES (1, 'ABC'), (2, '{1}'), (3, 'b');
"""


@pytest.mark.parametrize("system", ["sqlite", "mysql"])
def test_keys_join_as_the_source_joins_them(transvase, request, system):
    if system == "mysql":
        database = request.getfixturevalue("mysql")
        database.execute(COLLATED.format("utf8mb4_general_ci", "abc "))
        source = database.url
    else:
        source = transvase.sqlite(COLLATED.format("NOCASE", "aBc"))
    report = migrate(transvase, [{"table": "p", "embed": [{"table": "c"}]},
                                 {"table": "c", "embed": [{"table": "p"}]}], source=source)
    found = {each["k"]: column(each["c"], "id") for each in transvase.documents("out/p.jsonl")}
    assert found == {"abc": [1, 2], "B": [3], "_z": []}
    children = transvase.documents("out/c.jsonl")
    assert column(children, "p") == [{"k": "abc"}, {"k": "abc"}, {"k": "B"}]
    assert children[0]["k"] == "ABC" and report["equal"]


@pytest.mark.parametrize("collation", ["BINARY", "NOCASE"])
def test_no_link_holds_under_any_collation(transvase, collation):
    transvase.sqlite(f"""CREATE TABLE p (k TEXT COLLATE {collation} PRIMARY KEY);
                         CREATE TABLE c (k TEXT NOT NULL REFERENCES p);
                         INSERT INTO p VALUES ('N/A'), ('A'); INSERT INTO c SELECT k FROM p;""")
    transvase("migrate", "shop.db", "out", "--no-link", "N/A", "--verify")
    assert column(transvase.documents("out/p.jsonl"), "c") == [[], [{"k": "A"}]]
    assert column(transvase.documents("out/c_unattached.jsonl"), "k") == ["N/A"]


def test_the_rest_is_kept_or_named(transvase):
    transvase.sqlite(AIRLINE + "CREATE TABLE Tmp_1 (a); CREATE VIEW v AS SELECT name FROM crew;")
    report = migrate(transvase, [{"table": "crew"}], "--skip", "duty", skip=["tmp_*", "typo"])
    assert set(report["collections"]) == {"crew", "airports", "flights"}
    notes = "\n".join(report["notes"])
    assert all(word in notes for word in ["Tmp_1", "duty", "as views: v", "typo"])
    report = migrate(transvase, [{"table": "v"}], "--rest", "drop")
    assert set(report["collections"]) == {"v"}
    assert all(name in report["notes"][0] for name in ["airports", "flights", "crew", "duty"])


def test_unsafe_fields_get_distinct_names(transvase):
    transvase.sqlite("""
        CREATE TABLE t (_id INTEGER PRIMARY KEY, "a.b", a_b, "$c", "", at DATETIME, at_us, _id_);
        INSERT INTO t VALUES (1, 2, 3, 4, 5, '2020-01-01 00:00:00.000007', 6, 8);""")
    report = transvase.json("migrate", "shop.db", "out", "--format", "bson", "--verify")
    document, = transvase.documents("out/t.bson")
    del document["at"]
    assert document == {"_id": 1, "_id__2": 1, "a_b_2": 2, "a_b": 3, "_c": 4, "_": 5, "at_us_2": 7,
                        "at_us": 6, "_id_": 8}
    for name in "_id__2", "a_b_2", "_c", "_", "at_us_2":
        assert any(f'named "{name}"' in note for note in report["notes"])


@pytest.mark.parametrize("form", ["jsonl", "bson", "columns"])
def test_unsafe_collections_get_distinct_files(transvase, tmp_path, form):
    names = ["../x", "/x", ".", "system.x", "_Transvase", "É", "é", "a$b", "50%41", "", "rowkey",
             "n" * 300 + "1", "n" * 300 + "2", "c_unattached"]
    transvase.sqlite("".join(f'CREATE TABLE "{name}" (n); INSERT INTO "{name}" VALUES ({number});'
                             for number, name in enumerate(names)) + """
        CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE c (n INT NOT NULL REFERENCES p);
        INSERT INTO c VALUES (99);""")
    report = transvase.json("migrate", "shop.db", "out", "--format", form)
    written = list(report["collections"])
    assert len({name.casefold() for name in written}) == len(names) + 2
    assert not any(name.lower().startswith((".", "system.", "_transvase")) or len(name) > 130
                   or set(name) & set("/$%") for name in written)
    assert {path.name for path in tmp_path.iterdir()} == {"shop.db", "out"}
    assert report["collections"]["c_unattached_2"]["documents"] == 1
    transvase("verify", "shop.db", "out")


def test_families_are_distinct_in_their_row(transvase):
    transvase.sqlite(AIRLINE)
    migrate(transvase, [{"table": "crew", "embed": [
        {"table": "crew"}, {"table": "duty", "as": "rowkey"},
        {"table": "flights", "through": "duty", "as": "a:b"}]}], "--format", "columns")
    row = transvase.documents("out/crew.jsonl")[0]
    assert set(row) == {"rowkey", "crew", "crew_2", "rowkey_", "duty", "a_b"}
    assert row["a_b"]["10_origin_id"] == "1"


@pytest.mark.parametrize("kind, values", [
    ("TEXT", "('a'), (NULL)"), ("INT", "(NULL), (NULL)"),
    ("DATETIME", "('2020-01-01 10:00:00'), ('2020-01-01T10:00:00')"), ("JSON", "('[1]'), ('[2]')")])
def test_a_key_that_cannot_be_an_id_gives_way_to_a_hash(transvase, kind, values):
    transvase.sqlite(f"CREATE TABLE t (k {kind} PRIMARY KEY); INSERT INTO t VALUES {values};")
    report = transvase.json("migrate", "shop.db", "out", "--format", "bson")
    hashes = set(column(transvase.documents("out/t.bson"), "_id"))
    assert [len(each) for each in hashes] == [32, 32]
    assert sum("hash" in note for note in report["notes"]) == 1
    transvase("verify", "shop.db", "out")


def test_indexes_are_unique_only_where_the_documents_are(transvase, tmp_path):
    transvase.sqlite("""
        CREATE TABLE p (id INTEGER PRIMARY KEY, mail TEXT UNIQUE, at DATETIME UNIQUE, x INT UNIQUE);
        CREATE TABLE c (id INTEGER PRIMARY KEY, p INT REFERENCES p, n INT);""")
    migrate(transvase, [{"table": "p", "rename": {"mail": "email"}, "fields": {"x": "1"},
                         "indexes": [["id", "lines.n"]],
                         "embed": [{"table": "c", "as": "lines", "indexes": [["id"]]}]}],
            "--format", "bson")
    indexes = json.loads((tmp_path / "out/p.metadata.json").read_text())["indexes"]
    assert {" ".join(index["key"]): index.get("unique", False) for index in indexes
            if "_id" not in index["key"]} == {
        "id lines.n": False, "lines.id": False, "email": True, "at": False}


def test_skip_takes_a_table_out_of_the_trees(transvase):
    transvase.sqlite(AIRLINE)
    trees = [{"table": "flights", "embed": [
        {"table": "airports", "via": ["origin_id"]},
        {"table": "crew", "through": "duty", "as": "staff", "exclude": ["name"]}]}]
    report = migrate(transvase, trees, "--skip", "airports")
    assert set(report["collections"]) == {"flights"}
    assert 'left out by "skip": airports' in report["notes"]
    assert "airports" not in transvase.documents("out/flights.jsonl")[0]
    for skipped, kept in [("duty", {"flights", "airports_unattached"}),
                          ("flights", {"airports", "duty"})]:
        report = migrate(transvase, trees, skip=[skipped])
        assert set(report["collections"]) == kept | {"crew"}
        assert transvase.documents("out/crew.jsonl")[0] == {"_id": 1, "id": 1, "boss": None}
        assert transvase.json("verify")["equal"]
