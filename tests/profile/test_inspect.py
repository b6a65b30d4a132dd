"""What inspect measures, and the keys and links that it proposes."""

import contextlib
import sqlite3

import pytest


def table(name, **columns):
    """SQL for a table with no keys, from each column's values."""
    names = ", ".join(f'"{column}" {"TEXT" if isinstance(values[0], str) else "INT"}'
                      for column, values in columns.items())
    rows = ", ".join(f"({', '.join(map(repr, row))})" for row in zip(*columns.values()))
    return f'CREATE TABLE "{name}"({names}); INSERT INTO "{name}" VALUES {rows};'


def proposed(transvase, *tables):
    transvase.sqlite("".join(tables))
    return {link["link"]: link["match"]
            for link in transvase.json("inspect", "shop.db")["proposed_links"]}


def test_anomalies(transvase):
    transvase.sqlite("""
        CREATE TABLE p(k TEXT COLLATE NOCASE PRIMARY KEY, n INTEGER);
        CREATE TABLE c(id INT, k TEXT REFERENCES p);
        CREATE VIEW v AS SELECT * FROM p;
        INSERT INTO p VALUES ('abc', 'n/a'), ('b', 2), (NULL, 3);
        INSERT INTO c VALUES (1, 'ABC'), (1, 'abc'), (2, 'zzz'), (3, NULL);""")
    found = transvase.json("inspect", "shop.db", "--key", "c(id)")
    assert {(each["kind"], each["subject"], each["rows"]) for each in found["anomalies"]} == {
        ("misfit", "p.n", 1), ("null_key", "p", 1), ("duplicate_key", "c", 1),
        ("orphan", "c(k) -> p(k)", 1)}
    assert (found["links"][0]["nulls"], found["links"][0]["fan_out"]["max"]) == (1, 2)
    assert found["tables"]["v"]["view"]
    text = transvase("inspect", "shop.db", "--columns").stdout
    assert "66.7%" in text and "1 row has no parent" in text and "p.n " in text


@pytest.mark.parametrize("limits", [["--threads", 1], ["--threads", 3, "--memory", "64K"]])
def test_fan_outs_are_exact_at_any_limit(transvase, limits):
    transvase.sqlite("""
        CREATE TABLE p(id INTEGER PRIMARY KEY);
        CREATE TABLE c(p_id INT REFERENCES p);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
        INSERT INTO c SELECT i * i % 9001 FROM n;
        INSERT INTO p SELECT rowid FROM c LIMIT 8000;""")
    [(matched, largest)] = transvase.query("""SELECT sum(n), max(n) FROM
        (SELECT count(*) AS n FROM c JOIN p ON id = p_id GROUP BY id)""")
    [link] = transvase.json("inspect", "shop.db", *limits)["links"]
    assert link["orphans"] == 50000 - matched
    assert link["fan_out"] == {"mean": matched / 8000, "max": largest}


@pytest.mark.parametrize("parent, key, column", [
    ("customers", "id", "customer_id"),
    ("customers", "id_customer", "customerid"),
    ("customers", "id", "id_customer"),
    ("Customer", "CustomerId", "CustomerId"),
    ("tbl_customers", "ID", "CustomerID"),
    ("products", "id_prod", "prod_id"),
    ("categories", "id_category", "category"),
    ("addresses", "id", "billing_address_id"),
    ("statuses", "id", "status_id"),
    ("people", "id", "person_id"),
    ("departments", "id", "dept_id"),
    ("wp_posts", "ID", "post_id"),
    ("customer", "c_custkey", "cust_key"),
])
def test_naming_styles(transvase, parent, key, column):
    assert proposed(
        transvase, table(parent, **{key: [1, 2, 3]}), table("decoys", id=[1, 2, 3, 4]),
        table("sales", id=[1, 2, 3, 4], **{column: [1, 1, 2, 3]}),
    ) == {f"sales({column}) -> {parent}({key})": 1}


def test_overlap_alone_makes_no_link(transvase):
    small = [1, 2, 2, 3]
    assert proposed(
        transvase, table("orders", id=list(range(1, 41))), table("postmeta", id=[1, 2, 3],
                                                                 post_id=[1, 1, 2]),
        table("customers", id=[1, 2, 3, 4], quantity=small, orders=small, order=small,
              sort_order=small, num_orders=small, store_id=small, post_id=small),
    ) == {}


def test_values_decide(transvase):
    assert proposed(
        transvase, table("customers", id=[1, 2, 3]), table("stores", id=[1, 2]),
        table("sales", id=[1, 2, 3, 4], customer_id=[1, 2, 2, 99], store_id=[1, 7, 8, 9]),
    ) == {"sales(customer_id) -> customers(id)": 0.75}


def test_shapes(transvase):
    assert set(proposed(
        transvase, table("products", id_prod=[1, 2, 3], parent_id=[1, 1, 2]),
        table("inventory", prod_id=[1, 2, 3], country_code=["fr", "fr", "de"]),
        table("countries", id=[1, 2], code=["fr", "de"]),
        table("lots", prod_id=[1, 1, 2], batch_no=[1, 2, 1]),
        table("recalls", id=[1, 2], batch_no=[2, 1], prod_id=[1, 2]),
    )) == {
        "products(parent_id) -> products(id_prod)", "inventory(prod_id) -> products(id_prod)",
        "inventory(country_code) -> countries(code)", "lots(prod_id) -> products(id_prod)",
        "recalls(prod_id) -> products(id_prod)",
        "recalls(prod_id, batch_no) -> lots(prod_id, batch_no)"}


def test_chinook_without_its_constraints_gets_them_all_back(transvase, chinook_sqlite):
    declared = transvase.json("inspect", chinook_sqlite)
    with contextlib.closing(sqlite3.connect(transvase.folder / "bare.db", uri=True)) as bare:
        bare.execute("ATTACH ? AS full", [f"{chinook_sqlite.as_uri()}?mode=ro"])
        for name in declared["tables"]:
            bare.execute(f"CREATE TABLE main.{name} AS SELECT * FROM full.{name}")
    inferred = transvase.json("inspect", "bare.db", "--infer-links")
    assert ({link["link"] for link in inferred["links"]}
            == {link["link"] for link in declared["links"]})
    assert ({name: found["key"] for name, found in inferred["tables"].items()}
            == {name: found["key"] for name, found in declared["tables"].items()})
    assert len(inferred["notes"]) == len(declared["links"]) == 11


def test_csv_exports(transvase):
    transvase.write("exports/stores.csv", "id;name\n1;a\n2;b\n")
    transvase.write("exports/sales.csv", "id,store_id\n1,1\n2,2\n3,2\n4,web\n")
    found = transvase.json("inspect", "exports", "--infer-links")
    assert [(link["link"], link["match"]) for link in found["links"]] == [
        ("sales(store_id) -> stores(id)", 0.75)]
    assert found["tables"]["stores"]["columns"][0]["type"] == "text"
