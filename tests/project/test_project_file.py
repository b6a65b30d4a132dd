"""Reading the project file, and what it declares about sources."""

import json
import re

import pytest

import support

SHOP = """
CREATE TABLE orders(id INT, placed TEXT, site TEXT);
INSERT INTO orders VALUES (1, '2024-01-31', 'a'), (2, 'soon', 'a'), (2, NULL, 'b');
CREATE TABLE "li(n)es"(n INT, site TEXT);
INSERT INTO "li(n)es" VALUES (1, 'a'), (2, 'b'), (0, 'a'), (1, 'b');
"""
HEAD = "version: 1\nsources:\n  shop: shop.db\n"
SOURCE = "version: 1\nsources:\n  shop:\n    at: shop.db\n    "


@pytest.fixture(autouse=True)
def shop(transvase):
    transvase.sqlite(SHOP)


@pytest.mark.parametrize("content", [
    "\ufeff" + HEAD.replace("\n", "\r\n"),
    HEAD.replace("\n", "\r"),
    "---\n# é\n" + HEAD + "schemas:\nmigrate:\n...\n",
    json.dumps({"version": 1, "sources": {"shop": "shop.db"}, "schemas": {"😀\\ud83d": []}},
               indent="\t"),
    HEAD + "schemas:\n  a: [&t {table: orders}, {<<: *t, as: b}]\n  b: [*t]\n",
])
def test_files_as_people_save_them(transvase, content):
    transvase.write("transvase.yaml", content)
    assert transvase.json("inspect")["tables"]["orders"]["rows"] == 3


def test_the_manuals_example_is_valid(transvase):
    manual = (support.ROOT / "docs/project-file.md").read_text()
    transvase.write("transvase.yaml", re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    assert "SHOP_PASSWORD is not set" in transvase.error("inspect")


@pytest.mark.parametrize("content, place, expected", [
    ("", "1:1", '"version" is missing'),
    ("verison: 1\n", "1:1", 'did you mean "version"?'),
    ("version: 2\nnovelty: 1\n", "1:10", "a newer Transvase"),
    ("version: 1\n", "1:1", '"sources" is missing'),
    ("version: 1\nsources: [a.db]\n", "2:10", "is a list"),
    ("version: 1\nsources:\n\tshop: a.db\n", "3:1", "not tabs"),
    (HEAD + "  shop: b.db\n", "4:3", "first stands on line 3"),
    (HEAD + "shemas: {}\n", "4:1", 'did you mean "schemas"?'),
    (HEAD + "schemas:\n  é: [{table: é, embeds: []}]\n", "5:18", 'did you mean "embed"?'),
    (HEAD + "schemas: {a: [{as: b}]}\n", "4:15", '"table" is missing'),
    (HEAD + "schemas: {a: [{table: t, fields: {x: f(a, b)}}]}\n", "4:45", "needs quotes"),
    (HEAD + "migrate: {rest: dorp}\n", "4:17", "choose from keep, drop"),
    (HEAD + "migrate: {validator: 7}\n", "4:22", "true or false"),
    (HEAD + "migrate: {skip: *_tmp}\n", "4:17", "put quotes"),
    ("```yaml\n" + HEAD, "1:1", "line 1 has a Markdown fence"),
    (HEAD.replace(" 1", "\u00a01"), "2:8", "line 1 has a no-break space"),
    (HEAD + "---\na: 1\n", "4:1", "a second YAML document"),
    (HEAD.encode() + b"# caf\xe9\n", "4:6", "not UTF-8"),
    (SOURCE + "links: [orders -> x]\n", "5:13", "cannot read the link"),
    (SOURCE + "links: [orders(id) -> ordrs(id)]\n", "5:13", 'did you mean "orders"?'),
    (SOURCE + "links: ['orders(id) -> orders(id, site)']\n", "5:13", "the same number"),
    (SOURCE + "keys: {orders: [idd]}\n", "5:21", 'did you mean "id"?'),
    (SOURCE + "types: {orders.placed: daet}\n", "5:28", 'did you mean "date"?'),
    (SOURCE + "types: {orders.plaecd: date}\n", "5:13", 'did you mean "placed"?'),
])
def test_a_fault_has_its_place_and_a_way_out(transvase, content, place, expected):
    transvase.write("transvase.yaml", content)
    message = transvase.error("inspect")
    assert f"--> transvase.yaml:{place}\n" in message and expected in message


@pytest.mark.parametrize("tail, limit", [
    ("#" * (9 << 20), "8 MiB"),
    ("weights: " + "[" * 100000, "128 levels"),
    ("weights:\n- &a0 [x]\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
     "1000000 values"),
    ("schemas: {a: " + "[{table: t, embed: " * 49 + "[]" + "}]" * 49 + "}", "48 tables"),
], ids=["size", "depth", "aliases", "tree"])
def test_limits(transvase, tail, limit):
    transvase.write("transvase.yaml", HEAD + tail)
    assert f"limit of {limit}" in transvase.error("inspect")


def test_paths_start_at_the_files_folder(transvase):
    transvase.project(name="deep/p.yaml", sources={"shop": "../${NAME}.db"})
    found = transvase.json("inspect", "-p", "deep/p.yaml", env={"NAME": "shop"})
    assert "orders" in found["tables"]


def test_declarations_and_their_flags_agree(transvase):
    link = '"li(n)es"(n, site) -> Orders'
    transvase.project(sources={"shop": {
        "at": "shop.db", "keys": {"orders": ["id", "site"]}, "links": [link], "no_link": [0],
        "types": {"orders.placed": "date"}}})
    found = transvase.json("inspect")
    flags = ["--key", "orders(id, site)", "--link", link, "--type", "orders.placed=date"]
    assert found == transvase.json("inspect", "shop.db", "--no-link", 0, *flags)
    assert found["tables"]["orders"]["key"] == ["id", "site"]
    placed = found["tables"]["orders"]["columns"][1]
    assert (placed["type"], placed["nulls"], placed["misfits"]) == ("date", 1, 1)
    assert [(each["link"], each["nulls"], each["orphans"]) for each in found["links"]] == [
        ('"li(n)es"(n, site) -> orders(id, site)', 1, 1)]


def test_a_link_may_cross_sources(transvase):
    transvase.sqlite("CREATE TABLE orders(n TEXT); INSERT INTO orders VALUES ('1'), ('9')",
                     "old.db")
    transvase.project(sources={"old": {"at": "old.db", "links": ["orders(n) -> shop.orders(id)"]},
                               "shop": "shop.db"})
    [link] = transvase.json("inspect")["links"]
    assert (link["table"], link["target"], link["orphans"]) == ("old.orders", "shop.orders", 1)


def test_a_source_that_is_not_needed_stays_closed(transvase):
    transvase.project(sources={"gone": "${TRANSVASE_UNSET}", "shop": "shop.db"})
    assert transvase.json("inspect", "shop")["sources"] == {"shop": "shop.db"}
    assert "TRANSVASE_UNSET" in transvase.error("inspect")


@pytest.mark.parametrize("tail", [
    "  old:postgresql://app:s3cret@127.0.0.1:1/shop:\n",
    "migrate: {mongodb://app:s3cret@127.0.0.1:1/shop}\n",
    "migrate: {format: 'odbc:DSN=erp;PWD=s3cret'}\n",
])
def test_a_misplaced_password_is_not_printed(transvase, tail):
    transvase.write("transvase.yaml", HEAD + tail)
    result = transvase("inspect", "--json", status=2)
    assert "***" in result.stderr and "s3cret" not in result.stdout + result.stderr
