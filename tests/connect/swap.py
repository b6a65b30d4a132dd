"""What must hold after a fault, for any target that swaps its data in."""

import signal

OLD = {"kept": [{"_id": 1, "id": 1, "v": "old"}], "gone": [{"_id": 2, "id": 2}]}
NEW = {"kept": [{"_id": 1, "id": 1, "v": "new"}], "added": [{"_id": 3, "id": 3}]}


def make_sources(transvase):
    """old.db and new.db, whose documents are OLD and NEW."""
    for name, other, key in (("old", "gone", 2), ("new", "added", 3)):
        transvase.sqlite(f"""
            CREATE TABLE kept(id INTEGER PRIMARY KEY, v TEXT);
            INSERT INTO kept VALUES (1, '{name}');
            CREATE TABLE {other}(id INTEGER PRIMARY KEY); INSERT INTO {other} VALUES ({key});
            """, f"{name}.db")


def replace_under_fault(transvase, target, fault):
    """Replaces OLD with NEW, and returns "old", "journal" or "new" for where the fault left it.
    `target` has a `place`, `contents()`, `has_journal()` and `litter()`."""
    result = transvase("migrate", "new.db", target.place, "--replace", env=fault.env, status=None)
    story = f"operation {fault.at}: status {result.status}: {result.stderr}"
    assert result.status in ((0, 3, -signal.SIGKILL) if fault.struck else (0,)), story

    if target.has_journal():
        state = "journal"
        assert result.status != 0, story
        assert "unfinished" in transvase.error("verify", "new.db", target.place), story
    else:
        state = "new" if target.contents() == NEW else "old"
        assert target.contents() in (OLD, NEW), story
        assert result.status != 0 or state == "new", story
        if fault.env["FAULT_KIND"] in ("fail", "interrupt") and state == "old":
            assert target.litter() == [] or target.tolerates_litter, story

    if state == "journal" or target.litter():
        assert "--replace" in transvase.error("migrate", "new.db", target.place), story
        assert target.contents() == (OLD if state == "old" else NEW), story
        assert target.litter() == [], story
    return state
