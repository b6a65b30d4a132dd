"""The init command."""

import re

import pytest
import yaml


@pytest.fixture
def exports(transvase):
    transvase.write("data/orders.csv", "id;total\n1;5\n2;6\n")
    transvase.write("data/lines.csv", "order_id;item\n1;a\n1;b\n2;c\n")
    return transvase


def source_in(path):
    source, = yaml.safe_load(path.read_text())["sources"].values()
    return source


@pytest.mark.parametrize("path", ["transvase.yaml", "elsewhere/project.yaml"])
def test_the_file_runs_and_gives_the_default_documents(transvase, tmp_path, path):
    transvase.sqlite("""CREATE TABLE "no: #1" (id INTEGER PRIMARY KEY);
                        CREATE TABLE "null" (p INT NOT NULL REFERENCES "no: #1");
                        INSERT INTO "no: #1" VALUES (1); INSERT INTO "null" VALUES (1);""")
    (tmp_path / "elsewhere").mkdir()
    transvase("init", "shop.db", "-p", path)
    transvase("migrate", "-p", path)
    assert transvase.documents((tmp_path / path).parent / "out/no: #1.jsonl") == [
        {"_id": 1, "id": 1, "null": [{"p": 1}]}]


def test_it_never_overwrites(exports):
    path = exports.write("transvase.yaml", "mine")
    assert "already exists" in exports.error("init", "data")
    assert path.read_text() == "mine"


def test_a_failure_leaves_no_file(transvase, tmp_path):
    assert "missing.db" in transvase.error("init", "missing.db")
    assert not list(tmp_path.iterdir())


def test_proposals_are_comments_that_work_once_uncommented(exports, tmp_path):
    exports("init", "data")
    path = tmp_path / "transvase.yaml"
    assert source_in(path) == {"at": "data"} and "100.0% of rows match" in path.read_text()
    path.write_text(re.sub(r"(?m)^    # ", "    ", path.read_text()))
    assert source_in(path)["links"] == ["lines(order_id) -> orders(id)"]
    exports("migrate")
    assert exports.documents("out/orders.jsonl")[0]["_id"] == 1


def test_options_are_written_down(exports, tmp_path):
    exports("init", "data", "--infer-links", "--separator", ";", "--no-link", "0",
            "--type", "orders.total=text")
    source = source_in(tmp_path / "transvase.yaml")
    assert source["links"] == ["lines(order_id) -> orders(id)"]
    assert source["csv"] == {"separator": ";"} and len(source["no_link"]) == 1
    exports("migrate")
    assert exports.documents("out/orders.jsonl")[0]["total"] == "5"


def test_the_next_step_names_the_same_project(transvase):
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY, up INT);")
    transvase.write("q.sql", "SELECT * FROM t")
    assert "does not exist" in transvase.error("init", "shop.db", "-p", "none/p.yaml")
    project = ["-p", "my p.yaml"]
    assert transvase("init", "shop.db", *project).stdout.endswith("migrate -p 'my p.yaml'\n")
    design = ["design", *project, "--workload", "q.sql", "--save", "x"]
    assert "cannot rest on --link" in transvase.error(*design, "--link", "t(up) -> t")
    assert transvase(*design).stdout.endswith("Next: transvase migrate --schema x -p 'my p.yaml'\n")
    assert "is not read" in transvase("migrate", "shop.db", "--dry-run", *project).stderr


def test_a_generator_is_named_like_a_schema(transvase):
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY);")
    plan = ["migrate", "shop.db", "--dry-run", "--schema"]
    assert transvase.json(*plan, "Zhao")["trees"] == [{"table": "t"}]
    assert 'did you mean "zhao"' in transvase.error(*plan, "zaho")
