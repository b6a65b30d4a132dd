"""The migrate command as a whole."""

import contextlib
import datetime
import decimal
import json
import shutil
import sqlite3
import uuid

import bson
import pytest

import faults
import support

SHOP = """
    CREATE TABLE orders (id INTEGER PRIMARY KEY, total DECIMAL(9, 2));
    CREATE TABLE lines (order_id INT NOT NULL REFERENCES orders, no INT NOT NULL, item TEXT,
                        PRIMARY KEY (order_id, no));
    INSERT INTO orders VALUES (1, 9.5), (2, NULL);
    INSERT INTO lines VALUES (1, 2, 'nut'), (1, 1, 'bolt');
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("sample, parent, child", [("chinook", None, None),
                                                   ("sakila", "actor", "film_actor"),
                                                   ("northwind", "Orders", "Order Details")])
def test_a_sample_migrates_with_no_project_file(transvase, request, sample, parent, child):
    source = request.getfixturevalue(f"{sample}_sqlite")
    report = transvase.json("migrate", source, "out")
    with contextlib.closing(sqlite3.connect(f"file:{source}?mode=ro", uri=True)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' "
                                    "AND name NOT LIKE 'sqlite%'").fetchall()
        expected = {name: connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0]
                    for name, in tables}
    found = dict.fromkeys(expected, 0)
    for name in report["collections"]:
        for document in transvase.documents(f"out/{name}.jsonl"):
            found[name.removesuffix("_unattached")] += 1
            for field, value in document.items():
                if isinstance(value, list):
                    found[field] += len(value)
    assert found == expected == {name: count["read"] for name, count in report["tables"].items()}
    assert parent is None or transvase.documents(f"out/{parent}.jsonl")[0][child]
    transvase("verify", source, "out")


def test_the_example_shop(transvase, tmp_path):
    shutil.copytree(support.ROOT / "examples/shop", tmp_path, dirs_exist_ok=True)
    transvase.sqlite((tmp_path / "shop.sql").read_text())
    assert "Migrated" in transvase("migrate", "--to", "out/").stdout
    order = transvase.documents("out/orders.jsonl")[0]
    assert order["customer"]["name"] == "Ana Souza"
    assert order["lines"][0]["product"]["tags"] == ["coffee", "gift"]
    transvase("verify", "--to", "out/")


@pytest.mark.parametrize("form", ["jsonl", "bson", "columns"])
def test_an_unattached_row_hides_what_its_home_hides(transvase, tmp_path, form):
    transvase.sqlite("""
        CREATE TABLE teams(id INTEGER PRIMARY KEY);
        CREATE TABLE users(id INTEGER PRIMARY KEY, team INT REFERENCES teams, password, card TEXT);
        INSERT INTO teams VALUES (1);
        INSERT INTO users VALUES (1, 1, 'secret', 'secret 11'), (2, 9, 'secret', 'secret 22')""")
    transvase.project(sources={"shop": "shop.db"}, schemas={"s": [{"table": "teams", "embed": [
        {"table": "users", "exclude": ["password", "team"], "fields": {"card": "right(card, 2)"}}
    ]}]})
    transvase("migrate", "--to", "out", "--format", form)
    transvase("verify", "shop.db", "out")
    assert not any(b"secret" in path.read_bytes() for path in (tmp_path / "out").iterdir())
    if form != "columns":
        assert transvase.documents(f"out/users_unattached.{form}") == [
            {"_id": 2, "id": 2, "card": "22", "team": 9}]


def test_a_dry_run_prints_the_plan_and_writes_nothing(transvase, tmp_path):
    transvase.sqlite(SHOP)
    steps = transvase.json("migrate", "shop.db", "out", "--dry-run")["plan"]["orders"]
    assert [(step["table"], step["operation"], step["join"]) for step in steps] == [
        ("lines", "map-reduce", "lines.order_id = orders.id"), ("orders", "map", None)]
    assert "(id) -> _id, id, total" in transvase("migrate", "shop.db", "out", "--dry-run").stdout
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("arguments, cause", [
    (["missing.db", "out"], "missing.db"),
    (["ragged.csv", "out"], "ragged.csv:3"),
    (["-p", "bad.yaml", "--to", "out"], "bad.yaml:3"),
    (["shop.db", "out", "--format", "xml"], "xml"),
    (["shop.db", "out", "--misfits", "error"], "'n/a'"),
    (["shop.db", "out", "--schema", "none"], "schema"),
    (["shop.db", "out", "--skip", "*"], "no tables"),
    (["shop.db"], "no target"),
    (["out", "out"], "own folder"),
    (["out/orders.jsonl", "out"], "own folder"),
])
def test_a_mistake_is_named_and_the_target_untouched(transvase, tmp_path, arguments, cause):
    transvase.sqlite(SHOP + "INSERT INTO orders VALUES (3, 'n/a');")
    transvase.write("ragged.csv", "id,a\n1,x\n2,p,q\n3,y\n")
    transvase.write("bad.yaml", "version: 1\nsources: {shop: shop.db}\nmigrat: {}\n")
    transvase("migrate", "shop.db", "out")
    before = contents(tmp_path / "out")
    assert cause in transvase.error("migrate", *arguments, "--replace")
    assert contents(tmp_path / "out") == before


def test_a_wrong_password_is_named_and_not_shown(transvase, tmp_path, postgres):
    login = postgres.login()
    message = transvase.error("migrate", login.wrong_url, "out")
    assert "password" in message and login.wrong_url not in message
    assert not (tmp_path / "out").exists()


def test_no_file_holds_the_password(transvase, tmp_path, postgres):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY); GRANT SELECT ON t TO PUBLIC")
    login = postgres.login()
    transvase("init", login.url)
    transvase("migrate", env={"TRANSVASE_PASSWORD": login.password})
    transvase("migrate", login.url, "direct")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) > 4 and not any(login.password in path.read_text() for path in files)


def test_a_wrong_guess_starts_again_and_leaves_no_trace(transvase):
    transvase.write("data/t.csv", "id,v\n" + "".join(f"{n},{n}\n" for n in range(200000)) + "7,x\n")
    report = transvase.json("migrate", "data", "out", "--key", "t(id)")
    assert report["tables"]["t"]["read"] == report["collections"]["t"]["documents"] == 200001
    assert not any("not fit" in note for note in report["notes"])
    with open(transvase.folder / "out/t.jsonl") as lines:
        assert json.loads(next(lines))["v"] == "0"
    transvase("verify", "data", "out")


MOMENT = datetime.datetime(2024, 2, 29, 10, 0, 0, 123000)
CODE = "00112233-4455-6677-8899-aabbccddeeff"
VALUES = [  # PostgreSQL's type and text, then plain JSON, then BSON
    ("int", "-7", -7, -7),
    ("bigint", "9223372036854775807", 2 ** 63 - 1, bson.Int64(2 ** 63 - 1)),
    ("numeric", "1.50", decimal.Decimal("1.50"), bson.Decimal128("1.50")),
    ("numeric", "1" * 35, int("1" * 35), "1" * 35),
    ("float8", "0.1", decimal.Decimal("0.1"), 0.1),
    ("float8", "-Infinity", "-Infinity", float("-inf")),
    ("boolean", "true", True, True),
    ("date", "0007-05-06", "0007-05-06", datetime.datetime(7, 5, 6)),
    ("timestamp", "2024-02-29 10:00:00.123", "2024-02-29T10:00:00.123", MOMENT),
    ("timestamptz", "2024-02-29 12:00:00.123456+02", "2024-02-29T10:00:00.123456Z", MOMENT),
    ("time", "13:05", "13:05:00", "13:05:00"),
    ("interval", "1 year 2 days", "P1Y2D", "P1Y2D"),
    ("text", "é\n", "é\n", "é\n"),
    ("bytea", "\\x00ff", "AP8=", b"\0\xff"),
    ("uuid", CODE, CODE, bson.Binary(uuid.UUID(CODE).bytes, 4)),
    ("jsonb", '{"a": [1]}', {"a": [1]}, {"a": [1]}),
    ("jsonb", '{"$a": 1}', {"$a": 1}, '{"$a": 1}'),
    ("text[]", "{a,NULL}", ["a", None], ["a", None]),
]


def create_values(postgres):
    columns = ", ".join(f"c{n} {value[0]}" for n, value in enumerate(VALUES))
    literals = ", ".join(f"'{value[1]}'" for value in VALUES)
    postgres.execute(f"""CREATE TABLE t (id int PRIMARY KEY, {columns});
                         INSERT INTO t VALUES (1, {literals}); INSERT INTO t VALUES (2)""")


@pytest.mark.parametrize("form", ["jsonl", "ejson", "bson"])
def test_the_table_of_values(transvase, tmp_path, postgres, form):
    create_values(postgres)
    transvase("migrate", postgres.url, "out", "--format", form, "--verify",
              env={"TZ": "Asia/Tokyo"})
    exactly = bson.CodecOptions(uuid_representation=bson.UuidRepresentation.UNSPECIFIED)
    if form == "bson":
        full, empty = bson.decode_all((tmp_path / "out/t.bson").read_bytes(), exactly)
    else:
        full, empty = transvase.documents("out/t.jsonl", extended=form == "ejson", exact=True)
    for number, (kind, _, plain, binary) in enumerate(VALUES):
        found = full[f"c{number}"]
        found = bson.Binary(found.bytes, 4) if isinstance(found, uuid.UUID) else found
        assert repr(found) == repr(plain if form == "jsonl" else binary), kind
        assert empty[f"c{number}"] is None
    assert full.get("c9_us") == (None if form == "jsonl" else 456)


MISFITS = """
    CREATE TABLE p (at DATETIME PRIMARY KEY, n INTEGER NOT NULL, name TEXT NOT NULL, anything);
    CREATE TABLE c (p DATETIME NOT NULL REFERENCES p, n INTEGER, d DECIMAL);
    INSERT INTO p VALUES ('2021-01-02 03:04:05.000001', 1, 'a', 1), ('2021-01-03', 'n/a', 'b', 'x'),
                         ('2021-01-04', 2.5, 'c', NULL);
    INSERT INTO c VALUES ('2021-01-03', x'00', 'none'), ('1999-01-01', 'stray', 1.5);
"""


@pytest.mark.parametrize("policy, kept", [("keep", [1, "n/a", 2.5]), ("null", [1, None, None])])
def test_misfits_follow_the_policy(transvase, policy, kept):
    transvase.sqlite(MISFITS)
    report = transvase.json("migrate", "shop.db", "out", "--misfits", policy)
    assert [document["n"] for document in transvase.documents("out/p.jsonl")] == kept
    assert any(note.startswith("p.n: 2 values") for note in report["notes"])
    transvase("verify", "shop.db", "out")


@pytest.mark.parametrize("policy", ["keep", "null"])
def test_the_validator_takes_every_document_and_refuses_others(transvase, mongo, postgres, policy):
    transvase.sqlite(MISFITS)
    create_values(postgres)
    transvase.project(sources={"shop": "shop.db", "values": postgres.url}, schemas={"s": [
        {"table": "p", "embed": [{"table": "c"}, {"table": "c", "as": "days", "value": "p"}]},
        {"table": "p", "as": "bare", "exclude": ["at"], "fields": {"twice": "name || name"}}]})
    report = transvase.json("migrate", "--to", mongo.url, "--validator", "--misfits", policy)
    database = mongo.connection
    for name, count in report["collections"].items():
        validator = database[name].options()["validator"]
        assert database[name].count_documents(validator) == count["documents"] > 0
    good = {**database.p.find_one(), "_id": {"at": MOMENT}}
    for wrong in {"name": 5}, {"c": None}, {"c": [{"n": 1}]}, {"at_us": "x"}:
        with pytest.raises(Exception, match="validation"):
            database.p.insert_one({**good, **wrong})
    database.p.insert_one(good)


def test_plain_json_satisfies_its_schema(transvase, tmp_path, mongo):
    transvase.sqlite(MISFITS)
    for name in transvase.json("migrate", "shop.db", "out")["collections"]:
        schema = json.loads((tmp_path / f"out/{name}.schema.json").read_text())
        validator = schema if "$jsonSchema" in schema else {"$jsonSchema": schema}
        collection = mongo.connection.create_collection(name, validator=validator)
        collection.insert_many(transvase.documents(f"out/{name}.jsonl"))
        with pytest.raises(Exception, match="validation"):
            collection.insert_one({"_id": "other"})


@pytest.mark.parametrize("form", ["jsonl", "bson"])
def test_a_failed_verification_blocks_the_swap(transvase, tmp_path, form):
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 'old');"
                     "CREATE TABLE u (id INTEGER PRIMARY KEY); INSERT INTO u VALUES (1);")
    transvase("migrate", "shop.db", "out", "--format", form)
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    transvase.sqlite("UPDATE t SET v = 'new'")
    with faults.paused(transvase, "migrate", "shop.db", "out", "--format", form, "--replace",
                       "--verify", match=f"u.{form}") as run:
        [staged] = (tmp_path / "out").glob(f"_transvase*/t.{form}")
        staged.write_bytes(staged.read_bytes().replace(b"new", b"now"))
    assert run.returncode == 1
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize("place", ["postgres:/u:s3cret@db/x", "postgres//u:s3cret@db/x",
                                   "u:s3cret@db:5432/x", "postgresql:u:s3cret@db/x"])
def test_a_mistyped_url_shows_no_password(transvase, place):
    result = transvase("migrate", place, "out", "--json", status=2)
    assert "s3cret" not in result.stdout + result.stderr
