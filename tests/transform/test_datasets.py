"""Transforms as tables of other commands."""
PROJECT = """
version: 1
sources:
  shop: {at: shop.db, links: ["totals(customer) -> customers(id)"]}
transforms:
  large: {from: orders, steps: [filter: total > 1]}
  totals:
    from: large
    steps:
      - reduce: {by: customer, map: [{to: spent, sql: sum(total)}]}
      - map: ["*", {from: spent, to: band, js: "return row.spent > 5 ? 'high' : 'low';"}]
    key: customer
  customers: {from: shop.customers, steps: [map: [id, {to: name, sql: upper(name)}]]}
  broken: {from: nowhere}
  a: {from: b}
  b: {steps: [sql: SELECT * FROM a]}
schemas:
  one: [{table: shop.customers, embed: [{table: totals}]}, {table: large}]
migrate: {to: out/, rest: drop}
"""


def shop(transvase):
    transvase.sqlite("""
        CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, total DECIMAL(8,2));
        INSERT INTO customers VALUES (1, 'ana'), (2, 'rui');
        INSERT INTO orders VALUES (1, 1, 2.2), (2, 1, 3.3), (3, 2, 0.5);""", "shop.db")
    transvase.write("transvase.yaml", PROJECT)


def test_datasets_migrate_and_verify_like_tables(transvase):
    shop(transvase)
    transvase("migrate", "--verify")
    totals = [d["totals"] for d in transvase.documents("out/customers.jsonl")]
    assert [t and (str(t["spent"]), t["band"]) for t in totals] == [("5.5", "high"), None]
    assert len(transvase.documents("out/large.jsonl")) == 2
    transvase("verify")
    assert "only its project file" in transvase("verify", "shop.db", "out/", status=2).stderr
    transvase.write("transvase.yaml", PROJECT.replace("'high'", "'top'"))
    transvase("verify", status=1)


def test_only_the_datasets_that_are_named_are_made(transvase):
    shop(transvase)
    transvase("inspect")
    query = "SELECT name, spent FROM customers JOIN totals ON customer = id"
    assert [name for name, _ in transvase.json("sql", query)["rows"]] == ["ANA"]
    assert 'no table "nowhere"' in transvase("sql", "SELECT * FROM broken", status=2).stderr


def test_a_cycle_is_named(transvase):
    shop(transvase)
    assert "cycle: b -> a -> b" in transvase("transform", "a", status=2).stderr


def test_corrections_reach_a_dataset_that_a_link_names(transvase):
    shop(transvase)
    transvase.write("transvase.yaml", PROJECT + "curation: {log: log.db}\n")
    transvase("curate", "edit", "shop.orders", "1", "total", "4.5", "--user", "ana")
    assert transvase.json("sql", "SELECT spent FROM totals")["rows"] == [[7.8]]


def test_a_warehouse_is_fed_from_a_dataset(transvase):
    shop(transvase)
    transvase.write("transvase.yaml", PROJECT + """warehouse:
      to: dw.db
      dimensions:
        buyer: {identity: customer, attributes: {band: 1}, from: [{table: totals, key: customer}]}
    """)
    transvase("warehouse", "load")
    assert transvase.query("SELECT band FROM dim_buyer WHERE customer = 1", "dw.db") == [("high",)]
