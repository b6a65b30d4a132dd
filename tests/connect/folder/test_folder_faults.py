"""A folder stays whole whatever stops the run that replaces it."""

import resource
import shutil

import pytest

import faults
from connect import swap

FILES = {"_transvase.json", "notes.txt"} | {
    name + ending for name in swap.OLD | swap.NEW for ending in (".jsonl", ".schema.json")}


class Folder:
    place = "out"
    tolerates_litter = False

    def __init__(self, transvase):
        self.transvase = transvase
        self.path = transvase.folder / self.place

    def contents(self):
        assert (self.path / "notes.txt").read_text() == "mine"
        return {path.stem: self.transvase.documents(path) for path in self.path.glob("*.jsonl")}

    def has_journal(self):
        return (self.path / "_transvase.journal").exists()

    def litter(self):
        return [path.name for path in self.path.iterdir() if path.name not in FILES]


@pytest.mark.parametrize("kind", ["fail", "outage", "kill", "interrupt"])
def test_a_fault_at_any_operation_leaves_old_or_new(transvase, tmp_path, kind):
    swap.make_sources(transvase)
    transvase.write("before/notes.txt", "mine")
    transvase("migrate", "old.db", "before")
    states = []
    for fault in faults.sweep(tmp_path, kind, step=2 if kind in ("outage", "interrupt") else 1):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        shutil.copytree(tmp_path / "before", tmp_path / "out")
        states.append(swap.replace_under_fault(transvase, Folder(transvase), fault))
    assert states == sorted(states, key=["old", "journal", "new"].index)
    assert set(states) == ({"old", "new"} if kind == "interrupt" else {"old", "journal", "new"})


def test_a_run_that_is_killed_while_it_finishes_another_loses_nothing(transvase, tmp_path):
    swap.make_sources(transvase)
    transvase.write("before/notes.txt", "mine")
    transvase("migrate", "old.db", "before")
    transvase("migrate", "new.db", "before", "--replace", status=-9,
              env=faults.Fault(tmp_path, "kill", match="gone.jsonl").env)
    for fault in faults.sweep(tmp_path, "kill"):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        shutil.copytree(tmp_path / "before", tmp_path / "out")
        transvase("migrate", "old.db", "out", env=fault.env, status=None)
        transvase.error("migrate", "old.db", "out")
        assert (Folder(transvase).contents(), Folder(transvase).litter()) == (swap.NEW, [])


def test_a_failed_first_run_leaves_not_even_its_folders(transvase, tmp_path):
    swap.make_sources(transvase)
    for fault in faults.sweep(tmp_path, "fail", step=2):
        result = transvase("migrate", "new.db", "a/b/out", env=fault.env, status=None)
        if result.status == 0 or list(tmp_path.glob("a/b/out/_transvase.j*")):
            shutil.rmtree(tmp_path / "a")
        else:
            assert "No space left on device" in result.stderr
        assert not (tmp_path / "a").exists()


def test_data_is_on_disk_before_the_commit_point(transvase, tmp_path):
    swap.make_sources(transvase)
    for name in ("kept.jsonl", "added.schema.json", "staging/_transvase.json"):
        # A file's first operation is its write.
        fault = faults.Fault(tmp_path, "fail", 2, match=name)
        assert "flush" in transvase.error("migrate", "new.db", "out", env=fault.env, status=3)
        assert not (tmp_path / "out").exists()


def test_a_real_limit_on_file_size_is_reported(transvase, tmp_path):
    transvase.sqlite("CREATE TABLE t(v); INSERT INTO t VALUES (hex(zeroblob(100000)))")
    message = transvase.error(
        "migrate", "shop.db", "out", status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000)))
    assert "out/t.jsonl" in message and "too large" in message
    assert not (tmp_path / "out").exists()


def test_the_second_of_two_runs_is_refused(transvase):
    swap.make_sources(transvase)
    with faults.paused(transvase, "migrate", "new.db", "out", match="kept.jsonl") as first:
        assert "another run" in transvase.error("migrate", "old.db", "out", "--replace", status=3)
    assert first.returncode == 0
    assert transvase.documents("out/kept.jsonl") == swap.NEW["kept"]


def test_a_file_made_during_the_run_is_not_overwritten(transvase):
    swap.make_sources(transvase)
    with faults.paused(transvase, "migrate", "new.db", "out", match="kept.jsonl") as run:
        mine = transvase.write("out/added.jsonl", "mine")
    assert (run.returncode, mine.read_text()) == (2, "mine")
    assert list(mine.parent.iterdir()) == [mine]
