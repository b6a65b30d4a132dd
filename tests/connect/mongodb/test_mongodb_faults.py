"""A database stays whole whatever stops the run that replaces it, and has one writer at a time."""

import threading

import pytest

import faults
from connect import swap


class Database:
    # A run whose connection drops cannot clear its staging, so the next one does.
    tolerates_litter = True

    def __init__(self, mongo):
        self.place = mongo.url
        self.database = mongo.connection

    def contents(self):
        return {name: list(self.database[name].find())
                for name in self.database.list_collection_names() if name[0] != "_"}

    def has_journal(self):
        return "_transvase_journal" in self.litter()

    def litter(self):
        return [name for name in self.database.list_collection_names()
                if name.startswith("_transvase") and name != "_transvase"]


SWEEPS = [(kind, None) for kind in ("fail", "outage", "unanswered", "kill", "interrupt")] \
    if faults.EXHAUSTIVE else [("kill", "renameCollection"), ("unanswered", "renameCollection")]


@pytest.mark.parametrize("kind, match", SWEEPS)
def test_a_fault_at_any_message_leaves_old_or_new(transvase, tmp_path, mongo, kind, match):
    swap.make_sources(transvase)
    states = []
    for fault in faults.sweep(tmp_path, kind, match):
        if not states or states[-1] != "old":
            transvase("migrate", "old.db", mongo.url, "--replace")
        states.append(swap.replace_under_fault(transvase, Database(mongo), fault))
    assert ("journal" in states) == (kind != "interrupt") and states[-1] == "new"
    assert states[0] == ("journal" if match and kind == "unanswered" else "old")


def test_a_dropped_insert_leaves_nothing(transvase, tmp_path, mongo):
    swap.make_sources(transvase)
    fault = faults.Fault(tmp_path, "fail", match="new")
    assert "kept" in transvase.error("migrate", "new.db", mongo.url, env=fault.env, status=3)
    assert mongo.connection.list_collection_names() == []


def test_the_second_of_two_runs_is_refused(transvase, mongo):
    swap.make_sources(transvase)
    with faults.paused(transvase, "migrate", "new.db", mongo.url, match="count") as first:
        assert "another run" in transvase.error("migrate", "old.db", mongo.url, "--replace",
                                                status=3)
    assert first.returncode == 0
    assert (Database(mongo).contents(), Database(mongo).litter()) == (swap.NEW, [])


def test_a_run_on_another_machine_holds_the_lock_while_it_beats(transvase, mongo):
    swap.make_sources(transvase)
    locks = mongo.connection["_transvase_lock"]
    locks.insert_one({"_id": "lock", "run": "far", "beats": 0, "machine": "elsewhere"})
    done = threading.Event()

    def beat():
        while not done.wait(0.05):
            locks.update_one({}, {"$inc": {"beats": 1}})
    heart = threading.Thread(target=beat)
    heart.start()
    try:
        assert "another run" in transvase.error("migrate", "new.db", mongo.url, status=3)
    finally:
        done.set()
        heart.join()
    if faults.EXHAUSTIVE:
        transvase("migrate", "new.db", mongo.url)
        assert (Database(mongo).contents(), Database(mongo).litter()) == (swap.NEW, [])


def test_a_run_that_was_taken_for_dead_does_not_commit(transvase, mongo):
    swap.make_sources(transvase)
    with faults.paused(transvase, "migrate", "new.db", mongo.url, match="count") as run:
        mongo.connection["_transvase_lock"].update_one({}, {"$set": {"run": "heir"}})
    assert run.returncode == 3 and "took its lock" in run.message
    assert Database(mongo).contents() == {}
    assert mongo.connection["_transvase_lock"].find_one()["run"] == "heir"
