"""A table is wholly old or wholly new, wherever its writer is killed or fails."""

import subprocess
import time

import pytest

import faults
import support

OLD = [(1,), (2,)]
NEW = [(7,), (8,), (9,)]


def write(transvase, *arguments, env=None):
    done = subprocess.run([support.BUILD / "tests/connect-write-table", *arguments], text=True,
                          cwd=transvase.folder, env=support.environment(env), capture_output=True,
                          timeout=60)
    assert not support.SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


def restore(transvase, place):
    """A server takes a moment to see that a killed run's connection, and so its lock, is gone."""
    for _ in range(200):
        done = write(transvase, "old.csv", place, "replace")
        if "holds the lock" not in done.stderr:
            break
        time.sleep(0.01)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("kind", ["kill", "fail"])
@pytest.mark.parametrize("mode, indexed",
                         [("replace", False), ("replace", True), ("append", False)])
@pytest.mark.parametrize("system", ["sqlite", "postgres", "mysql"])
def test_all_or_nothing(transvase, request, system, mode, indexed, kind):
    transvase.write("old.csv", "n\n1\n2\n")
    transvase.write("new.csv", "n\n7\n8\n9\n")
    if system == "sqlite":
        place, query, execute = "shop.db", transvase.query, transvase.sqlite
        listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
    else:
        database = request.getfixturevalue(system)
        place, query, execute = database.url, database.execute, database.execute
        schema = "current_schema" if system == "postgres" else "database()"
        listing = f"SELECT table_name FROM information_schema.tables WHERE table_schema = {schema}"
    restore(transvase, place)
    if indexed:
        execute("CREATE INDEX by_n ON t (n)")
    whole = NEW if mode == "replace" else OLD + NEW
    for fault in faults.sweep(transvase.folder, kind, step=3):
        done = write(transvase, "new.csv", place, mode, env=fault.env)
        rows = sorted(query("SELECT n FROM t"))
        assert rows == whole or (rows == OLD and done.returncode != 0), fault.at
        restore(transvase, place)
        assert list(query(listing)) == [("t",)], fault.at
