"""Logs: merging them, sharing one, and crashes."""

import concurrent.futures
import os
import random
import shutil

import pytest

import faults
from curate.desk import Desk

SEEDS = range(int(os.environ.get("TRANSVASE_SEEDS", 2)))
POLICIES = ["timestamp", "timestamp_drop", "remove_all", "vote", "trust_user", "trust_source",
            "reputation", "valid", "local"]
HOLDS = {"applied", "redone", "agreed", "satisfied"}
USERS = ["ana", "eva", "rui"]


@pytest.fixture
def desk(transvase):
    transvase.write("s/t.csv", "id,n\n" + "".join(f"{key},{key}\n" for key in range(100)))
    return Desk(transvase, {"s": "s/"})


@pytest.fixture(params=["sqlite", "postgres"])
def shared(request):
    return "team.db" if request.param == "sqlite" else request.getfixturevalue("postgres").url


def act(desk, chance, user):
    """One random command, in the user's own log. It may be refused, as for a removed row."""
    options = {"user": user, "log": f"{user}.db", "at": f"2024-01-0{chance.randint(1, 4)}",
               "status": None}

    def change():
        row = {"table": f"{chance.choice('ab')}.t", "key": chance.randint(1, 4), "column": "n"}
        return row | chance.choice([
            {"value": chance.randint(1, 5)},
            {"from": f"{chance.choice('ab')}.t", "from_key": chance.randint(1, 4)}])

    roll = chance.random()
    if roll < 0.65:
        desk.bulk([change() for _ in range(chance.randint(1, 3))],
                  *chance.choice([[], ["--atomic"]]), **options)
    elif roll < 0.72:
        desk("remove", "a.t", chance.randint(1, 5), **options)
    elif roll < 0.8:
        desk("insert", "a.t", "id=5", f"n={chance.randint(1, 2)}", **options)
    elif roll < 0.88:
        desk("merge", f"{chance.choice(USERS)}.db", **options)
    elif ids := list(desk.statuses(log=options["log"])):
        desk(chance.choice(["undo", "prefer"]), chance.choice(ids), **options)


def check_outcome(desk, status, policy):
    transactions, settled = {}, {}
    for op in status["operations"]:
        if "table" not in op:
            continue
        if op["status"] not in {"replaced", "undone", "obsolete"}:
            transactions.setdefault(op["transaction"], set()).add(op["status"] in HOLDS)
        if op["status"] in HOLDS and op["column"] != "id":
            settled.setdefault((op["table"], op["key"], op["column"]), []).append(op)
    assert all(len(fates) == 1 for fates in transactions.values()), "all or nothing"
    check_stories(desk, status, log="all0.db", policy=policy)
    documents = desk.migrate("--log", "all0.db", "--policy", policy, "--user", "ana")
    final = {(f"{name[0]}.t", str(row["id"])): row["n"]
             for name, rows in documents.items() for row in rows}
    for (table, key, column), ops in settled.items():
        assert sum(op["status"] == "applied" for op in ops) <= 1, "one winner"
        assert {op["redone_as"] if op["status"] == "redone" else op["value"] for op in ops} == {
            final[table, key] if column else (table, key) in final}


def check_stories(desk, status, **options):
    """`why` reads only a part of the log, and `status` all of it."""
    fates = {op["id"]: op for op in status["operations"]}
    for row in sorted({(op["table"], op["key"]) for op in fates.values() if "table" in op})[::2]:
        told = desk("why", *row, **options)["operations"]
        assert told == [op for op in fates.values() if (op.get("table"), op.get("key")) == row]


@pytest.mark.parametrize("seed", SEEDS)
def test_merging_is_a_union_and_its_outcome_is_consistent(transvase, seed):
    chance = random.Random(seed)
    for source in "ab":
        transvase.write(f"{source}/t.csv", "id,n\n1,1\n2,2\n3,3\n4,4\n")
    desk = Desk(transvase, {"a": "a/", "b": "b/"},
                schemas={"flat": [{"table": f"{name}.t", "as": f"{name}_t"} for name in "ab"]},
                curation={"trust": {"users": {"eva": 1}, "sources": {"b": 1}},
                          "rules": {"n": "n < 4"},
                          "match": {"t": {"tables": ["a.t", "b.t"], "by": "id"}}})
    for user in USERS:
        desk("edit", "b.t", 1, "n", chance.randint(1, 5), user=user, log=f"{user}.db")
    for _ in range(24):
        act(desk, chance, chance.choice(USERS))
    if seed % 2:
        transvase.write("a/t.csv", "id,n\n1,1\n2,5\n4,4\n")
    logs = [f"{user}.db" for user in USERS]
    desk("merge", *logs, log="all0.db")
    for log in chance.sample(logs[::-1] * 2, 6):
        desk("merge", log, log="all1.db")
    assert desk("merge", "all0.db", log="all1.db")["merged"] == 0
    for policy in POLICIES:
        one, other = (desk("status", "--all", log=f"all{i}.db", policy=policy) | {"log": None}
                      for i in (0, 1))
        assert one == other
        check_outcome(desk, one, policy)


def test_merge_only_reads_the_other_log_and_asks_about_its_sources(desk, transvase):
    transvase.project(name="rui.yaml", sources={"theirs": "s/"}, curation={"log": "rui.db"})
    desk("edit", "t", 1, "n", 5, project="rui.yaml", user="rui")
    desk("begin", project="rui.yaml", user="rui")
    desk("edit", "t", 2, "n", 5, project="rui.yaml", user="rui")
    before = (transvase.folder / "rui.db").read_bytes()
    assert "--map theirs=s" in desk.refuse("merge", "rui.db")
    assert desk("merge", "rui.db", map="theirs=s")["merged"] == 1
    assert (transvase.folder / "rui.db").read_bytes() == before
    desk("commit", project="rui.yaml", user="rui")
    desk("merge", "rui.db", map="theirs=s")
    assert [desk.value("t", key, "n") for key in (1, 2)] == [5, 5]


def test_manual_integration_shows_others_work_at_each_merge(desk, shared):
    desk.configure(curation={"log": shared, "integrate": "manual"})
    desk("edit", "t", 1, "n", 5)
    desk("edit", "t", 1, "n", 6, user="rui")
    assert [desk.value("t", 1, "n", user=user) for user in USERS] == [5, 1, 6]
    assert [op["user"] for op in desk("merge")["lost"]] == ["ana"]
    desk("edit", "t", 1, "n", 7, user="rui")
    assert [desk.value("t", 1, "n", user=user) for user in USERS] == [6, 1, 7]


def test_eight_writers_lose_nothing(desk, shared):
    desk.configure(curation={"log": shared})

    def work(writer):
        return [desk.log("edit", "t", key, "n", -key, user=f"user{writer}")
                for key in range(writer * 5 + 1, writer * 5 + 6)]

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        ids = [id for part in pool.map(work, range(8)) for id in part]
    assert desk.statuses() == dict.fromkeys(ids, "applied")
    assert desk.rows("t")[:41] == [(key, -key) for key in range(41)]


@pytest.mark.parametrize("kind", ["kill", "fail"])
def test_a_crash_leaves_each_batch_whole_or_absent(desk, transvase, tmp_path, shared, kind):
    desk.configure(curation={"log": shared})
    transvase.write("fixes.csv", "table,key,column,value\n" +
                    "".join(f"t,{key},n,0\n" for key in range(100)))
    logged = 0
    for fault in faults.sweep(tmp_path, kind, step=2):
        result = transvase("curate", "import", "fixes.csv", env=fault.env, status=None)
        now = sum(desk("status")["counts"].values())
        assert now - logged in ({100} if result.status == 0 else {0, 100})
        logged = now
    assert logged >= 100


def test_one_edit_reads_only_what_bears_on_its_row(desk, transvase):
    desk("edit", "t", 1, "n", 5)
    copy = desk.log("copy", "t", 2, "n", from_="t", from_key=1)
    desk("edit", "t", 3, "n", 7)
    transvase.sqlite("UPDATE transvase_operations SET value = x'69780a' WHERE entry = 3",
                     "corrections.db")
    desk("edit", "t", 1, "n", 6)
    assert desk.value("t", 2, "n") == 6
    desk("undo", copy[:6])
    desk("insert", "t", "id=100")
    assert desk.value("t", 2, "n") == 2
    assert "entry 3" in desk.refuse("why", "t", 3)


def test_a_long_transaction_is_followed_to_its_end(transvase, shared):
    rows = "id,n\n" + "".join(f"{key},0\n" for key in range(600))
    transvase.write("s/t.csv", rows)
    desk = Desk(transvase, {"s": "s/"}, curation={"log": shared})
    desk.bulk([{"key": key, "column": "n", "value": 1} for key in range(600)], "--atomic",
              table="t")
    assert desk.value("t", 0, "n") == 1
    transvase.write("s/t.csv", rows.replace("599,0", "599,2"))
    assert desk.value("t", 0, "n") == 0


def test_a_newer_or_damaged_log_is_refused(desk, transvase):
    desk("edit", "t", 1, "n", 5)
    shutil.copy(transvase.folder / "corrections.db", transvase.folder / "newer.db")
    transvase.sqlite("UPDATE transvase_log SET version = 2", "newer.db")
    assert "has version 2" in desk.refuse("merge", "newer.db")
    transvase.sqlite("UPDATE transvase_operations SET value = x'69780a'", "corrections.db")
    assert "entry 1 of the log" in transvase.error("migrate", "--to", "out/")
