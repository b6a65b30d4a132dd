"""A target's layout is rebuilt from its manifest, whatever a new design would say."""

import json

import pytest

SHOP = """
    CREATE TABLE p (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE c (id INTEGER PRIMARY KEY, p INT NOT NULL REFERENCES p, other INT);
    INSERT INTO p VALUES (1, 'a'); INSERT INTO c VALUES (1, 1, 1);
"""


@pytest.fixture
def migrated(transvase):
    transvase.sqlite(SHOP)
    transvase("migrate", "shop.db", "out")
    return transvase


def test_declarations_need_no_project_file(transvase, tmp_path):
    transvase.write("data/p.csv", b"code|name\n0|none\n1|caf\xe9\n")
    transvase.write("data/c.csv", "id|p|day\n1|1|01/02/2024\n2|0|02/01/2024\n")
    transvase.project(
        sources={"old": {"at": "data", "keys": {"p": ["code"]}, "links": ["c(p) -> p(code)"],
                         "no_link": [0], "types": {"c.id": "text"},
                         "csv": {"encoding": "windows-1252", "date_order": "dmy"}}},
        schemas={"s": [{"table": "old.p", "embed": [{"table": "c"}]}]})
    transvase("migrate", "--to", "out")
    (tmp_path / "transvase.yaml").unlink()
    (tmp_path / "data").rename(tmp_path / "moved")
    assert transvase.json("verify", "moved", "out")["equal"]


def test_inferred_links_are_not_inferred_again(transvase):
    transvase.write("data/orders.csv", "id,total\n1,5\n2,6\n")
    transvase.write("data/lines.csv", "order_id,item\n1,a\n1,b\n2,c\n")
    transvase.project(sources={"old": "data"},
                      schemas={"s": [{"table": "orders", "embed": [{"table": "lines"}]}]})
    transvase("migrate", "--to", "out", "--infer-links")
    assert transvase.json("verify", "data", "out")["equal"]


def test_new_links_and_keys_do_not_change_the_layout(migrated):
    migrated.sqlite("""DROP TABLE c; CREATE TABLE c (id INTEGER PRIMARY KEY,
                           p INT UNIQUE REFERENCES p, other INT REFERENCES p);
                       INSERT INTO c VALUES (1, 1, 1);""")
    assert migrated.json("verify", "shop.db", "out")["equal"]


@pytest.mark.parametrize("change, words", [
    ("ALTER TABLE p ADD COLUMN w TEXT", 'column "w" of "p" is new'),
    ("ALTER TABLE p DROP COLUMN name", 'column "name" of "p" is gone'),
    ("ALTER TABLE p DROP COLUMN name; ALTER TABLE p ADD name DATE", "was text and is now date"),
    ("DROP TABLE c", 'table "c" is gone'),
    ("CREATE TABLE late (a); INSERT INTO late VALUES (1)", "late"),
])
def test_a_changed_source_is_reported(migrated, change, words):
    migrated.sqlite(change)
    assert words in migrated("verify", "shop.db", "out", status=1).stdout


@pytest.mark.parametrize("member, value, words", [
    ("version", 2, "newer"), ("tables", None, "damaged"), ("options", 7, "damaged"),
    ("trees", [{"table": "p"}], "shape"), ("collections", [3], "shape")])
def test_a_manifest_that_cannot_be_followed_is_refused(migrated, tmp_path, member, value, words):
    path = tmp_path / "out/_transvase.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), member: value}))
    assert words in migrated.error("verify", "shop.db", "out")
