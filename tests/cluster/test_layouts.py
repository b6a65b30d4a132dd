"""distribute and query: what is recorded, what is refused, and what a failure leaves."""

import decimal
import json
import os
import shutil
import subprocess

import pytest

import faults
import support
from cluster import jobs

COUNT = "SELECT count(*) FROM sales"


def stock_loss(transvase, ranks, *options, **more):
    return jobs.run(transvase, ranks, "cluster", "query", *options, **more).json["queries"][
        "stock_loss"]


def test_the_example_runs_as_the_paper_has_it(transvase):
    expected = jobs.stock_example(transvase, 20000)
    built = jobs.run(transvase, 3, "cluster", "distribute").json
    assert built["tables"]["sales"]["by_rank"] == [6667, 6667, 6666]
    assert transvase.query(COUNT, "nodes/2.db") == [(6666,)]
    (transvase.folder / "stock.db").unlink()
    result = stock_loss(transvase, 3)
    assert (result["columns"], result["rows"]) == (["code", "name", "lost"], expected)
    assert [step["exchange"] for step in result["supersteps"]] == [
        "repartition", "gather", "gather"]
    assert result["seconds"] > 0 and result["predicted_seconds"] > 0
    quiet = transvase("cluster", "query", "-n", 3, "--quiet", env=jobs.for_several_ranks({}))
    assert "lost" in quiet.stdout and "superstep" not in quiet.stdout
    assert "laid out for 3 ranks, not 2" in jobs.run(
        transvase, 2, "cluster", "query", status=2).json["error"]
    os.replace(transvase.folder / "nodes/2.db", transvase.folder / "nodes/1.db")
    assert "rank 1: nodes/1.db does not hold this rank's part" in jobs.run(
        transvase, 3, "cluster", "query", status=2).json["error"]


def test_it_joins_a_launchers_job(transvase):
    jobs.require_mpi()
    expected = jobs.stock_example(transvase)

    def launch(*arguments):
        return subprocess.run(
            ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1", "--mca",
             "btl", "self,vader", "-n", "2", support.PROGRAM, "cluster", *arguments, "--json"],
            cwd=transvase.folder, env=support.environment({"ASAN_OPTIONS": jobs.NO_LEAKS}),
            capture_output=True, check=True, timeout=60).stdout

    assert json.loads(launch("distribute"))["ranks"] == 2
    assert json.loads(launch("query"))["queries"]["stock_loss"]["rows"] == expected


@pytest.mark.parametrize("arguments, message", [
    (["--layout", "by_code", COUNT], 'hold the layout "paper", not "by_code"'),
    (["--layout", "papre", COUNT], 'did you mean "paper"'),
    (["SELECT random() FROM sales"], "the function random cannot be planned"),
    (["SELECT mystery(code) FROM sales"], "mystery cannot be planned"),
    (["WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i FROM n) SELECT * FROM n"], "WITH RECURSIVE"),
    (["DELETE FROM sales"], "DELETE cannot be planned"),
    (["DROP TABLE sales"], "is not a SELECT"),
    (["SELECT * FROM sales WHERE code = ?"], "a parameter"),
    (["SELECT cod FROM sales"], "code"),
    (["--buffer", "none", COUNT], "--buffer must be a size"),
])
def test_refusals_name_their_cause(transvase, arguments, message):
    jobs.stock_example(transvase)
    assert "cluster distribute -n 1" in transvase.error("cluster", "query", "-n", 1, COUNT)
    transvase("cluster", "distribute", "-n", 1)
    assert message in transvase.error("cluster", "query", "-n", 1, *arguments)


@pytest.mark.parametrize("section, message", [
    ({"nodes": "all.db"}, "{rank}"),
    ({"node": "a"}, '"nodes"'),
    ({"layouts": {"a": {"sale": "replicate"}}}, '"sales"'),
    ({"layouts": {"a": {"sales": {"hash": "cod"}}}}, '"code"'),
    ({"layouts": {"a": {"sales": "hash"}}}, "{hash: COLUMN}"),
    ({"layouts": {"a": {}, "b": {}}}, "--layout"),
    ({"nodes": "stock{rank}.db"}, "which no layout made"),
])
def test_a_wrong_section_changes_nothing(transvase, section, message):
    source = transvase.sqlite("CREATE TABLE sales (code INT)", "stock0.db")
    before = source.read_bytes()
    transvase.project(sources={"stock": "stock0.db"}, cluster=section)
    assert message in transvase.error("cluster", "distribute", "-n", 1)
    assert source.read_bytes() == before and not (transvase.folder / "nodes").exists()


def test_a_newer_layout_is_refused(transvase):
    jobs.stock_example(transvase)
    transvase("cluster", "distribute", "-n", 1)
    transvase.sqlite("UPDATE _transvase_layout SET record = json_set(record, '$.version', 2)",
                     "nodes/0.db")
    assert "newer Transvase" in transvase.error("cluster", "query", "-n", 1)


def test_decimals_from_files_stay_exact(transvase):
    transvase.write("shop/t.csv", "id,price,day\n" + "".join(
        f"{i},{1000 + i % 7}.10,2024-02-0{i % 2 + 1}\n" for i in range(3000)))
    transvase.project(sources={"shop": "shop"}, cluster={"layouts": {"a": {"t": "round_robin"}}})
    jobs.run(transvase, 2, "cluster", "distribute")
    sql = ("SELECT day, sum(price), sum((price - 1000) * 3), count(*) > 0 FROM t "
           "GROUP BY 1 ORDER BY 1")
    found, expected = (json.loads(each.stdout, parse_float=decimal.Decimal)["rows"] for each in (
        jobs.run(transvase, 2, "cluster", "query", sql), transvase("sql", sql, "--json")))
    assert found == expected and found[0][:2] == ["2024-02-01", 1504646]


def test_a_collation_that_the_nodes_lack_is_refused(transvase, mysql):
    mysql.execute("CREATE TABLE t (name VARCHAR(9) COLLATE utf8mb4_general_ci) CHARSET utf8mb4;"
                  "INSERT INTO t VALUES ('e'), ('é')")
    transvase.project(sources={"shop": mysql.url})
    transvase("cluster", "distribute", "-n", 1)
    assert len(transvase.json("cluster", "query", "-n", 1, "SELECT name FROM t")["rows"]) == 2
    assert "utf8mb4_general_ci" in transvase.error("cluster", "query", "-n", 1,
                                                   "SELECT DISTINCT name FROM t")


@pytest.mark.parametrize("ranks, victim, step", [(1, "0.db", 11), (2, "1.db", 47)])
def test_a_killed_rank_leaves_one_whole_layout(transvase, ranks, victim, step):
    transvase.sqlite("CREATE TABLE a (n INT); CREATE TABLE b (n INT);"
                     "INSERT INTO a VALUES (0), (0), (0); INSERT INTO b SELECT * FROM a")
    transvase.project(sources={"shop": "shop.db"},
                      cluster={"layouts": {"l": {"a": "round_robin", "b": "round_robin"}}})
    jobs.run(transvase, ranks, "cluster", "distribute")
    held = 0
    for fault in faults.sweep(transvase.folder, "kill", match=victim, step=step):
        transvase.sqlite(f"UPDATE a SET n = {fault.at}; UPDATE b SET n = {fault.at}")
        result = jobs.run(transvase, ranks, "cluster", "distribute", env=fault.env, status=None)
        if fault.struck and ranks > 1:
            assert result.status == 3 and "a rank failed" in result.json["error"]
        rows = jobs.run(transvase, ranks, "cluster", "query",
                        "SELECT n FROM a UNION ALL SELECT n FROM b").json["rows"]
        assert rows == [[fault.at]] * 6 or (fault.struck and rows == [[held]] * 6)
        held = rows[0][0]
    assert transvase.query("SELECT name FROM sqlite_schema ORDER BY 1", "nodes/0.db") == [
        ("_transvase_layout",), ("a",), ("b",)]


def test_a_rank_that_missed_the_swap_catches_up(transvase):
    transvase.sqlite("CREATE TABLE a (n INT); INSERT INTO a VALUES (1), (2)")
    transvase.project(sources={"shop": "shop.db"}, cluster={"layouts": {"l": {"a": "round_robin"}}})
    jobs.run(transvase, 2, "cluster", "distribute")
    [(layout,)] = transvase.query("SELECT id FROM _transvase_layout", "nodes/1.db")
    transvase.sqlite(f"ALTER TABLE a RENAME TO _transvase_new_{layout}_0; CREATE TABLE a (n INT);"
                     "UPDATE _transvase_layout SET state = 'staged'", "nodes/1.db")
    assert jobs.run(transvase, 2, "cluster", "query", "SELECT sum(n) FROM a").json["rows"] == [[3]]


def test_no_password_is_on_a_command_line(transvase):
    jobs.require_mpi()
    transvase.write("bin/mpirun", '#!/bin/sh\necho "$@" > words\n').chmod(0o755)
    result = jobs.run(transvase, 2, "migrate", "postgresql://ann:s3cret@localhost/a",
                      "mongodb://ann:${KEY}@localhost/a", status=3,
                      env={"PATH": f"{transvase.folder}/bin", "KEY": "s3cret"})
    words = (transvase.folder / "words").read_text()
    assert "-x KEY" in words and "s3cret" not in words + result.stdout + result.stderr


def test_corrections_reach_the_nodes(transvase):
    transvase.sqlite("CREATE TABLE a (id INTEGER PRIMARY KEY, day DATE);"
                     "INSERT INTO a VALUES (1, '2024-01-01'), (2, '2024-01-02')")
    transvase.project(sources={"shop": "shop.db"}, curation={"log": "log.db"})
    transvase("curate", "edit", "shop.a", 1, "day", "2024-01-02", "--user", "ana")
    transvase("cluster", "distribute", "-n", 1)
    assert transvase.json("cluster", "query", "-n", 1, "SELECT day, count(*) FROM a GROUP BY day")[
        "rows"] == [["2024-01-02", 2]]


def test_the_program_may_have_another_name(transvase, monkeypatch):
    transvase.sqlite("CREATE TABLE a (n INT); INSERT INTO a VALUES (1), (2)")
    transvase.project(sources={"shop": "shop.db"})
    monkeypatch.setattr(support, "PROGRAM", shutil.copy(support.PROGRAM, transvase.folder / "tv"))
    assert jobs.run(transvase, 2, "cluster", "distribute").json["ranks"] == 2
