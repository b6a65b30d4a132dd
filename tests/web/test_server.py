"""The server's guards, and the requests that only the page makes."""

import json
import socket
import sqlite3
from pathlib import Path

import pytest
import yaml

from web.workbench import QUERIES, serve, shop


@pytest.fixture
def workbench(transvase):
    shop(transvase)
    with serve(transvase) as served:
        yield served


def schema(*trees, name="by_order"):
    return {"schema": {"name": name, "trees": list(trees)}}


def test_only_the_token_opens_it(workbench):
    token = workbench.address.path
    assert len(token) == 34 and workbench.fetch("").status == 200
    wrong = token[:-2] + ("0" if token[-2] != "0" else "1") + "/"
    for root in ("/", wrong, token[:-2] + "/"):
        assert workbench.fetch(root).status == 403
        assert workbench.fetch(root + "app.js").status == 403
        assert workbench.fetch(root + "api/project", "{}").status == 403


def test_each_start_has_its_own_token(transvase, workbench):
    with serve(transvase) as second:
        assert second.address.path != workbench.address.path


@pytest.mark.parametrize("name, value", [
    ("Host", "example.com"), ("Host", "127.0.0.1.example.com"), ("Host", "localhost:1@x"),
    ("Origin", "http://example.com"), ("Origin", "null"), ("Origin", "http://127.0.0.1:1")])
def test_a_foreign_host_or_origin_is_refused(workbench, name, value):
    own = {"Origin": f"http://{workbench.address.netloc}"}
    assert workbench.fetch("api/project", "{}", own).status == 200
    assert workbench.fetch("api/project", "{}", {name: value}).status == 403


def test_it_listens_on_loopback_only(workbench):
    lines = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    assert [line[1] for line in lines if line[3] == "0A" and line[1].endswith(
        f":{workbench.address.port:04X}")] == [f"0100007F:{workbench.address.port:04X}"]


def test_every_response_has_a_strict_policy(workbench):
    for request in (("",), ("/",), ("api/project", "{}")):
        response = workbench.fetch(*request)
        policy = response.getheader("Content-Security-Policy")
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and response.getheader("X-Content-Type-Options") == "nosniff"


def test_it_offers_only_what_the_views_need(workbench):
    assert workbench.fetch("transvase.yaml").status == 404
    assert workbench.fetch("../shop.db").status == 404
    assert workbench.fetch("api/migrate").status == 404
    for name, body in [("help", {}), ("sql", {"arguments": ["other.db", "SELECT 1"]}),
                       ("init", {"options": {"project": "other.yaml"}}),
                       ("sql", {"arguments": [1]}), ("project", [])]:
        assert workbench.fetch(f"api/{name}", json.dumps(body)).status == 400
    assert workbench.fetch("api/project", " " * (9 << 20)).status == 413
    steps = [{"map": [{"to": "x", "native": "other.so:f"}]}]
    assert "native" in workbench.ask("preview", arguments=["t"], draft={
        "transform": {"name": "t", "from": "orders", "steps": steps}})["error"]


@pytest.mark.parametrize("body", [{}, {"draft": 1, "tree": 2, "table": 3, "sql": 4},
                                  {"draft": {"schema": {"trees": {}}, "source": {}}}])
def test_a_request_with_missing_parts_gets_an_error(workbench, body):
    for name in ("score", "links", "tree-sql", "sample", "add-query", "preview"):
        assert workbench.ask(name, **body)["status"] == 2, name


def test_a_taken_port_is_named(transvase):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}" in transvase.error("ui", "--port", port, status=3)


def test_no_password_reaches_the_page_or_the_file(transvase, postgres):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY)")
    login = postgres.login()
    transvase.project(sources={"shop": login.url}, migrate={"to": login.url}, transforms={
        "copy": {"from": "t", "steps": [], "to": {"at": login.url}}})
    before = (transvase.folder / "transvase.yaml").read_text()
    with serve(transvase) as workbench:
        answers = [workbench.ask(name) for name in ("project", "inspect", "study", "migrate")]
        answers.append(workbench.ask("save", draft={"source": {"name": "b", "at": login.url}}))
    assert "***" in answers[0]["sources"]["shop"] and "t" in answers[1]["tables"]
    assert "password" in answers[-1]["error"] and login.password not in json.dumps(answers)
    assert (transvase.folder / "transvase.yaml").read_text() == before


def test_a_draft_scores_as_the_command_scores_it_and_holds_no_lock(transvase, workbench):
    draft = schema({"table": "customers", "embed": [{"table": "orders"}]})
    draft |= {"weights": {"ind_path": 0.25}, "query_weights": {"order_page": 0.5, "history": 2}}
    workbench.ask("study")
    scored = workbench.ask("score", draft=draft)["schema"]
    writer = sqlite3.connect(transvase.folder / "shop.db", timeout=0)
    writer.executescript("BEGIN EXCLUSIVE; COMMIT")
    writer.close()
    assert "error" not in workbench.ask("save", draft=draft)
    assert scored == transvase.json("score")["schemas"]["by_order"]


def test_every_offered_link_can_be_embedded(transvase):
    transvase.sqlite("""CREATE TABLE port (id INTEGER PRIMARY KEY, hub REFERENCES port);
        CREATE TABLE route (a INTEGER REFERENCES port, b INTEGER REFERENCES port,
                            PRIMARY KEY (a, b));
        CREATE TABLE apart (id INTEGER PRIMARY KEY);
        INSERT INTO port VALUES (1, NULL), (2, 1), (3, 2); INSERT INTO route VALUES (1, 3);""")
    transvase.project(sources={"shop": "shop.db"})
    with serve(transvase) as workbench:
        offers = [offer["tree"] for offer in workbench.ask("links", table="port")["links"]]
        samples = [workbench.ask("sample", tree={"table": "port", "embed": [tree | {"as": "x"}]})
                   for tree in offers]
    found = {json.dumps([port["x"] for port in sample["documents"]]) for sample in samples}
    assert len(offers) == len(found) == 6


def test_a_sample_is_what_a_migration_writes(transvase, workbench):
    tree = workbench.ask("project")["schemas"]["by_order"][0]
    transvase("migrate")
    sample = workbench.ask("sample", tree=tree)
    assert sample["documents"] == transvase.documents("out/orders.jsonl")


def source_of(transvase, request, place, script):
    if place == "sqlite":
        transvase.sqlite(script)
        return "shop.db"
    server = request.getfixturevalue(place)
    server.execute(script)
    return server.url


FAMILIES = """CREATE TABLE p (id {key} PRIMARY KEY, up {key} REFERENCES p (id));
    CREATE TABLE t (id {key} PRIMARY KEY, word TEXT);
    CREATE TABLE c (id INTEGER PRIMARY KEY, p {key} REFERENCES p (id), t {key} REFERENCES t (id),
                    price NUMERIC(8, 2), day DATE);"""


@pytest.mark.parametrize("key", ["INTEGER", "VARCHAR(9)"])
@pytest.mark.parametrize("place", ["sqlite", "postgres", "mysql"])
def test_a_sample_of_a_larger_source_is_its_first_documents(transvase, request, place, key):
    rows = [("p", [f"{i}, {i // 2 or 'NULL'}" for i in range(1, 900)]),
            ("t", [f"{i}, 'word {i}'" for i in range(700)]),
            ("c", [f"{i}, {i % 899 + 1}, {i * i % 700 or 'NULL'}, {i}.5, '2024-01-31'"
                   for i in range(4000)])]
    script = FAMILIES.format(key=key) + "".join(
        f"INSERT INTO {table} VALUES ({'), ('.join(values)});" for table, values in rows)
    source = source_of(transvase, request, place, script)
    tree = {"table": "p", "where": "up is not null", "embed": [
        {"table": "c", "embed": ["t"]}, {"table": "t", "through": "c", "as": "words"},
        {"table": "c", "as": "dear", "where": "price > 2000", "fields": {"twice": "2 * price"}},
        {"table": "p", "as": "above", "via": ["parent.up"]}]}
    transvase.project(sources={"shop": source}, schemas={"s": [tree]})
    transvase("migrate", "--to", "out")
    with serve(transvase) as workbench:
        sample = workbench.ask("sample", tree=tree)
    assert sample["documents"] == transvase.documents("out/p.jsonl")[:10] and "cut" not in sample


@pytest.mark.parametrize("rows, is_cut", [(1000, False), (3000, True)])
@pytest.mark.parametrize("place", ["sqlite", "postgres", "mysql"])
def test_a_large_document_is_shown_alone_or_in_part(transvase, request, place, rows, is_cut):
    children = ", ".join(f"({i % 2}, '{'x' * 200}')" for i in range(2 * rows))
    transvase.project(sources={"shop": source_of(transvase, request, place, f"""
        CREATE TABLE p (id INTEGER PRIMARY KEY); INSERT INTO p VALUES (0), (1);
        CREATE TABLE c (p INT REFERENCES p (id), body TEXT); INSERT INTO c VALUES {children};""")})
    with serve(transvase) as workbench:
        sample = workbench.ask("sample", tree={"table": "p", "embed": ["c"]})
    [document] = sample["documents"]
    assert (len(document["c"]) < rows, sample.get("cut") == "c") == (is_cut, is_cut)


def test_the_study_describes_the_source_as_inspect_does(transvase, workbench):
    study, found = workbench.ask("study"), transvase.json("inspect")
    assert [(name, table["rows"], table["key"]) for name, table in study["tables"].items()] == [
        (name, table["rows"], table["key"]) for name, table in found["tables"].items()]
    assert study["links"] == [{name: link[name] for name in ("link", "table", "target", "fan_out")}
                              for link in found["links"]]


def test_one_query_is_translated_alone(transvase, workbench):
    whole = workbench.ask("translate")["queries"]
    assert workbench.ask("translate", options={"query": "history"})["queries"] == {
        "history": whole["history"]}
    assert 'did you mean "history"' in transvase.error("translate", "--query", "histry")


def test_what_a_pipeline_learnt_lasts_until_the_next_reading(transvase):
    transvase.sqlite("CREATE TABLE t(id INTEGER PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
    transvase.write("queries.sql", "SELECT id FROM t WHERE n > 0")
    transvase.project(sources={"shop": "shop.db"}, workload="queries.sql")
    with serve(transvase) as workbench:
        def pipelines():
            return workbench.ask("translate")["queries"]

        before = pipelines()
        transvase.sqlite("INSERT INTO t VALUES (2, 'text')")
        after = transvase.json("translate")["queries"]
        assert pipelines() == before != after
        workbench.ask("study", quick=True)
        assert pipelines() == after
        transvase.sqlite("ALTER TABLE t ADD COLUMN m INT; DELETE FROM t WHERE id = 2")
        assert pipelines() == transvase.json("translate")["queries"] != after


def test_a_comment_on_a_removed_node_is_kept(transvase, workbench):
    workbench.ask("save", draft=schema({"table": "products"}))
    text = (transvase.folder / "transvase.yaml").read_text()
    assert yaml.safe_load(text)["schemas"] == {"by_order": [{"table": "products"}]}
    assert text.count("#") == 4 and "# a copy" in text


def test_a_second_schema_does_not_change_what_is_migrated(transvase, workbench):
    workbench.ask("save", draft=schema({"table": "products"}, name="other"))
    assert transvase.json("migrate", "--dry-run")["trees"][0]["table"] == "orders"


def test_only_a_sound_query_is_added(transvase, workbench):
    for name, sql in [("x", "SELECT nothing FROM orders"), ("history", "SELECT * FROM orders"),
                      ("x", "SELECT * FROM orders; SELECT * FROM orders"), ("a\nb", "SELECT 1")]:
        assert "error" in workbench.ask("add-query", name=name, sql=sql)
    assert (transvase.folder / "queries.sql").read_text() == QUERIES
    for name in ("one", "two"):
        workbench.ask("add-query", name=name, sql="SELECT * FROM products -- all")
    assert [query["name"] for query in workbench.ask("study")["queries"]] == [
        "order_page", "history", "one", "two"]


def test_a_place_put_for_a_table_shows_no_password(transvase):
    shop(transvase, "transforms:\n  t: {from: 'postgresql://ana:hunter2@db/shop', steps: []}\n")
    with serve(transvase) as workbench:
        assert workbench.ask("project")["transforms"]["t"]["from"] == "postgresql://ana:***@db/shop"


@pytest.mark.parametrize("step", [
    {"to": "postgresql://ana:hunter2@db/shop"},
    {"filter": "city <> 'mysql://ana:hunter2@db/shop' and id > 0"},
    {"map": [{"to": "x", "js": "// odbc:DSN=erp;PWD=hunter2\nreturn 1;"}]}])
def test_a_password_in_a_step_is_neither_shown_nor_lost(transvase, step):
    project = shop(transvase, f"transforms:\n  t: {{from: customers, steps: {json.dumps([step])}}}")
    before = project.read_text()
    with serve(transvase) as workbench:
        shown = workbench.ask("project")["transforms"]["t"]
        saved = workbench.ask("save", draft={"transform": shown | {"name": "t"}})
    assert json.dumps(shown["steps"]) == json.dumps([step]).replace("hunter2", "***")
    assert "password" in saved["error"] and project.read_text() == before


CODE = """transforms:
  t:
    from: customers
    steps:
      - map:
          - from: city
            to: loud
            js: |  # why
              // not a # comment

              if (city)
                return city + "!";
          - from: id
            sql: |-
              id
              + 1
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_saving_keeps_blocks_of_code(transvase, line_end):
    project = shop(transvase, CODE + "# The end.\n")
    before = project.read_text().replace("\n", line_end).encode()
    project.write_bytes(before)
    with serve(transvase) as workbench:
        transform = workbench.ask("project")["transforms"]["t"]
        assert "error" not in workbench.ask("save", draft={"transform": transform | {"name": "t"}})
    assert project.read_bytes() == before


@pytest.mark.parametrize("tail", ["", "\n", "\n" + " " * 30 + "# far in\n"])
def test_saved_text_reads_back_the_same(transvase, workbench, tail):
    project = transvase.folder / "transvase.yaml"
    start = project.read_text() + "transforms:\n  t:\n    from: orders\n    steps: []  # note"
    for text in ("a\nb", "a\nb\n", " a\nb", "\na", "a\n\n", "a\r\nb", "a \n\tb ", "a\n\x01", "\n"):
        project.write_text(start + tail)
        steps = [{"filter": text}, {"sql": text}]
        workbench.ask("save", draft={"transform": {"name": "t", "steps": steps}})
        assert yaml.safe_load(project.read_text())["transforms"]["t"]["steps"] == steps
        assert "# note" in project.read_text()


def test_a_save_that_would_break_an_alias_is_refused(transvase):
    project = shop(transvase, "transforms:\n  t: {from: orders, steps: &s [map: [id]]}\n"
                              "  u: {from: customers, steps: *s}\n")
    before = project.read_text()
    with serve(transvase) as workbench:
        answer = workbench.ask("save", draft={"transform": {"name": "t", "steps": []}})
    assert "break another part" in answer["error"] and "*s" in answer["error"]
    assert project.read_text() == before
