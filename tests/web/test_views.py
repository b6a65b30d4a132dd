"""Each view, driven in Chromium by scenarios.js. Run with -s to see the times of rescoring."""

import json

import yaml

import support
from web import erp
from web.workbench import MARKUP, serve, shop


def drive(transvase, scenario):
    with serve(transvase) as workbench:
        return workbench.drive(scenario)


def test_a_tree_is_edited_and_saved_by_keyboard(transvase):
    project = shop(transvase)
    drive(transvase, "designByKeyboard")
    text = project.read_text()
    assert yaml.safe_load(text)["schemas"]["by_order"][0]["embed"] == [
        {"table": "customers", "as": "customer"}, {"table": "order_lines"}]
    assert all(comment in text for comment in (
        "# the live one", "# Orders are read whole.", "orders  # the root", "customer}  # a copy"))
    assert yaml.safe_load(text)["weights"] == {"ind_path": 0.25}
    queries = transvase.json("score")["schemas"]["by_order"]["queries"]
    assert {name: query["weight"] for name, query in queries.items()} == {
        "order_page": 3, "history": 7}


def test_a_project_is_started_with_a_source_and_a_query(transvase):
    shop(transvase).unlink()
    (transvase.folder / "queries.sql").unlink()
    transvase.write("towns.csv", "id,name\n1,Lyon\n")
    drive(transvase, "startFromNothing")
    assert list(transvase.json("score")["schemas"]["default"]["queries"]) == ["buyers"]
    assert "towns" in transvase.json("inspect")["tables"]


def test_130_tables_are_drawn_apart_and_rescored(transvase):
    transvase.sqlite(erp.script())
    transvase.write("queries.sql", erp.workload() + "SELECT * FROM site;\n" * 40)
    transvase("init", "shop.db", "--workload", "queries.sql")
    times = json.loads(drive(transvase, "largeSchema"))
    print("milliseconds to rescore:", times)
    assert len(times) == 10


def test_a_large_source_is_measured_while_its_trees_are_edited(transvase):
    shop(transvase)
    transvase.sqlite("""CREATE TABLE visits (order_id INT REFERENCES orders);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000)
        INSERT INTO visits SELECT 101 FROM n;""")
    drive(transvase, "largeSource")


def test_a_migration_is_run_verified_and_cancelled(transvase):
    project = shop(transvase)
    transvase("migrate", "--to", "stale")
    orders = transvase.folder / "stale/orders.jsonl"
    orders.write_text(orders.read_text().replace(MARKUP, "Curitiba"))
    transvase.sqlite("CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT "
                     "i + 1 FROM n WHERE i < 1e9) SELECT i % 2 AS odd FROM n;")
    project.write_text(project.read_text().replace(
        "migrate:\n", "  slow: [{table: endless, where: odd > 1}]\nmigrate:\n  schema: by_order\n"))
    drive(transvase, "migrate")
    assert transvase.json("verify")["equal"]
    assert not list(transvase.folder.glob("never/*.jsonl"))


def test_a_mapping_is_previewed_saved_and_queried(transvase):
    project = shop(transvase, """transforms:
  people:
    from: customers
    steps:
      - map:
          - id
          - city  # as typed
    to: {at: people.jsonl}
""")
    drive(transvase, "transforms")
    assert transvase.documents("people.jsonl")[1] == {"id": 2, "city": "Utrecht", "shout": "BRAM"}
    assert "city  # as typed" in project.read_text()


def test_a_change_in_the_file_is_replaced_only_on_request(transvase):
    project = shop(transvase, "transforms:\n  people: {from: customers, steps: [map: [id]]}\n")
    drive(transvase, "fileChangedMeanwhile")
    saved = yaml.safe_load(project.read_text())
    assert saved["schemas"]["by_order"] == [{"table": "products"}]
    assert saved["transforms"]["people"]["steps"] == [{"map": ["id"]}]


def test_a_warehouse_is_loaded_and_a_counterexample_is_stepped_through(transvase):
    example = support.ROOT / "examples/bookshop"
    for source in ("sakila", "ebooks"):
        transvase.sqlite((example / f"{source}-1.sql").read_text(), f"{source}.db")
    transvase.sqlite("UPDATE book SET isbn = '12' WHERE id = 1;", "sakila.db")
    project = yaml.safe_load((example / "transvase.yaml").read_text())
    project["warehouse"]["assert"] = {
        "one_version": "select isbn from dim_book group by isbn having count(*) > 1"}
    transvase.write("transvase.yaml", yaml.safe_dump(project, sort_keys=False))
    drive(transvase, "warehouse")
    assert len(transvase.json("warehouse", "status")["loads"]) == 1


def test_cells_are_copied_edited_and_settled(transvase):
    project = shop(transvase, """curation:
  log: corrections.db
  match:
    people: {tables: [shop.customers, crm.people], by: id}
""")
    project.write_text(project.read_text().replace("sources:\n", "sources:\n  crm: crm.db\n"))
    transvase.sqlite("CREATE TABLE people (id INTEGER PRIMARY KEY, city TEXT); INSERT INTO people "
                     "VALUES (1, 'Curitiba'), (2, 'Gouda'), (3, 'Lyon');", "crm.db")
    for user, city in (("ana", "Nice"), ("bram", "Metz")):
        transvase("curate", "edit", "shop.customers", 3, "city", city, "--user", user,
                  "--log", f"{user}.db")
    transvase("curate", "merge", "ana.db", "bram.db", status=None)
    drive(transvase, "corrections")
    assert transvase.json("sql", "SELECT city FROM shop.customers ORDER BY id")["rows"] == [
        ["Curitiba"], ["--Delft"], ["Nice"]]


def test_layouts_are_compared(transvase):
    shop(transvase, """cluster:
  source: shop
  nodes: nodes/{rank}.db
  layouts:
    scattered: {orders: round_robin, order_lines: round_robin}
""")
    drive(transvase, "cluster")
