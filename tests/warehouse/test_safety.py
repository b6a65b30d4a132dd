"""A load happens whole or not at all, one at a time, and tells what it did."""

import shlex
import shutil

import pytest

import faults
from warehouse.mart import on_every_database

LOAD = ("warehouse", "load", "--at", "2024-07-01")


def prepare_changes(mart):
    mart.add_books("1, 'x', 'X'", "2, 'y', 'Y'", "3, 'y', 'same'")
    mart.add_sales("1, 1, '2024-06-01', 5", "2, 4, '2024-06-01', 6")
    mart.load()
    mart.a("UPDATE book SET title = 'X2' WHERE id = 1; DELETE FROM book WHERE id = 2;"
           "UPDATE sale SET amount = 7 WHERE id = 1")
    mart.add_books("4, 'z', 'Z'")


@pytest.mark.parametrize("kind", ["kill", "fail", "outage", "interrupt"])
def test_a_fault_at_any_write_leaves_the_old_warehouse_or_the_new(mart, transvase, tmp_path, kind):
    prepare_changes(mart)
    old = mart.contents()
    shutil.copy(tmp_path / "dw.db", tmp_path / "old")
    transvase(*LOAD)
    new = mart.contents()
    for fault in faults.sweep(tmp_path, kind, step=1 if kind == "kill" else 5):
        shutil.copy(tmp_path / "old", tmp_path / "dw.db")
        status = transvase(*LOAD, env=fault.env, status=None).status
        assert mart.contents() in ([new] if status == 0 else [old, new])
        transvase(*LOAD)
        assert mart.contents() == new


def test_a_first_load_that_is_killed_can_be_run_again(mart, transvase, tmp_path):
    mart.add_books("1, 'x', 'X'")
    mart.declare()
    for fault in faults.sweep(tmp_path, "kill", step=3):
        (tmp_path / "dw.db").unlink(missing_ok=True)
        transvase(*LOAD, env=fault.env, status=None)
        transvase(*LOAD)
        assert mart.versions() == [("X", "07-01", None)]


@pytest.mark.parametrize("mart", ["postgres", "mysql"], indirect=True)
def test_a_crash_at_any_message_leaves_a_server_as_it_was(mart, transvase, tmp_path):
    prepare_changes(mart)
    old = mart.contents()
    for fault in faults.sweep(tmp_path, "kill", step=11):
        transvase(*LOAD, env=fault.env, status=None)
        if mart.contents() != old:
            break
    assert fault.at > 20
    assert mart.sold() == [("1", "x", "X", 7), ("2", "z", "Z", 6)]
    assert transvase.json(*LOAD)["loaded"] == 0


@on_every_database
def test_a_second_load_waits_for_the_first(mart, transvase):
    prepare_changes(mart)
    match = "INSERT INTO transvase_loads" if mart.server else "dw.db-journal"
    with faults.paused(transvase, *LOAD, match=match) as first:
        second = transvase.start(*LOAD)
        with pytest.raises(Exception, match="timed out"):
            second.wait(0.2)
    second.communicate(timeout=60)
    assert (first.returncode, second.returncode) == (0, 0)
    assert mart.versions() == [("X", "06-01", "07-01"), ("X2", "07-01", None)]


@on_every_database
def test_a_failed_assertion_or_too_much_quarantine_rolls_back(mart):
    prepare_changes(mart)
    before = mart.contents()
    mart.assertions["small"] = "SELECT source_key FROM fact_sales WHERE amount > 6;"
    assert mart.run("--json", status=1).json["broken"] == {"small": [{"source_key": "1"}]}
    mart.assertions = {"writes": "DELETE FROM fact_sales"}
    assert 'assertion "writes"' in mart.run(status=2).stderr
    mart.assertions = {}
    mart.add_sales("3, 99, NULL, 1")
    assert "--max-quarantined" in mart.run("--max-quarantined", 0, status=2).stderr
    assert mart.contents() == before
    mart.load("--max-quarantined", 1)


@pytest.mark.parametrize("damage, message", [
    ("UPDATE transvase_warehouse SET version = 2", "version 2"),
    ("UPDATE transvase_state SET data = x'00ff' WHERE block = 1", "damaged"),
    ("DROP TABLE fact_sales", "has gone"),
    ("DROP TABLE transvase_warehouse", "no load made"),
])
def test_a_warehouse_that_was_tampered_with_is_refused(mart, transvase, damage, message):
    prepare_changes(mart)
    transvase.sqlite(damage, "dw.db")
    assert message in mart.run(status=2).stderr


def test_state_that_is_out_of_date_does_not_pile_up(mart):
    mart.add_sales("1, NULL, NULL, 0")
    for _ in range(8):
        mart.a("UPDATE sale SET amount = amount + 1")
        mart.load()
    assert mart.query("SELECT max(block) <= 2 FROM transvase_state") == [(1,)]
    assert mart.sold() == [("1", None, None, 8)]


@on_every_database
def test_status_and_quarantine(mart, transvase):
    mart.declare()
    assert "not been loaded" in transvase.error("warehouse", "status")
    mart.add_sales("1, 7, NULL, 5", "2, 7, NULL, 6")
    mart.load()
    first, second = transvase.json("warehouse", "quarantine", "sales")["rows"]
    assert first["row"] == {"amount": 5, "book": 7, "day": None, "id": 1}
    assert first["fix"] == "transvase curate edit a.sale id=1 book VALUE"
    assert second["reason"] in transvase("warehouse", "quarantine").stdout
    assert "no row" in transvase.error("warehouse", "quarantine", "--discard", "3")
    transvase("warehouse", "quarantine", "--discard", first["id"])
    mart.add_books("7, 'x', 'X'")
    mart.load()
    assert (mart.sold(), mart.quarantined("sales")) == ([("2", "x", "X", 6)], [])
    assert [(load["read"], load["loaded"], load["quarantined"], load["discarded"])
            for load in transvase.json("warehouse", "status")["loads"]] == [
        (2, 0, 2, 0), (3, 2, 0, 1)]
    assert "a.sale" in transvase("warehouse", "status").stdout


def test_the_suggested_fix_is_safe_for_a_shell_and_works(mart, transvase):
    mart.book.update(require=["title"], **{"from": [{"table": "a.book"}]})
    mart.a("DROP TABLE book; CREATE TABLE book (isbn TEXT PRIMARY KEY, title TEXT, note TEXT);"
           "INSERT INTO book (isbn) VALUES ('it''s $(x); a,b=c')")
    mart.load()
    words = shlex.split(transvase.json("warehouse", "quarantine")["rows"][0]["fix"])
    transvase(*words[1:-1], "Fixed", "--user", "tester")
    mart.load()
    assert mart.titles() == [("it's $(x); a,b=c", "Fixed")]
