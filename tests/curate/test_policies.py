"""Several people: the worked example under each policy, and the cases that it leaves out."""

import json

import pytest

import support
from curate.desk import Desk

CASE = json.loads((support.ROOT / "tests/cases/curation.json").read_text())


@pytest.fixture(scope="module")
def article(tmp_path_factory):
    transvase = support.Runner(tmp_path_factory.mktemp("article"))
    for name, page in CASE["imported"].items():
        transvase.write(f"{name}/article.csv", f"id,title,last_page\n1,MultiPrInt,{page}\n")
    desk = Desk(transvase, {name: f"{name}/" for name in CASE["imported"]})
    for op in CASE["operations"]:
        what = ([op["value"]] if op["kind"] == "edit" else ["--from", f"{op['from']}.article"])
        desk(op["kind"], f"{op['target']}.article", 1, "last_page", *what,
             user=op["user"], at=op["at"], log=f"{op['user']}.db")
    desk("merge", *sorted({f"{op['user']}.db" for op in CASE["operations"]}))
    return desk


@pytest.mark.parametrize("matched", [True, False])
@pytest.mark.parametrize("expected", CASE["expected"], ids=lambda case: case["policy"])
def test_the_worked_example(article, expected, matched):
    match = {"article": {"tables": [f"{name}.article" for name in CASE["imported"]], "by": "title"}}
    article.configure(curation={"policy": expected["policy"], "trust": expected.get("trust"),
                                "match": match if matched else None})
    assert {name: article.value(f"{name}.article", 1, "last_page", user=expected.get("user", "me"))
            for name in CASE["imported"]} == expected["final"]


def test_the_worked_example_tells_what_lost_and_what_was_redone(article):
    article.configure()
    operations = article("status", "--all")["operations"]
    assert [(op["user"], op["status"]) for op in operations] == [
        ("X4", "lost"), ("X5", "lost"), ("X5", "redone"), ("X6", "redone"), ("X3", "redone"),
        ("X2", "agreed"), ("X2", "applied"), ("X7", "applied"), ("X1", "applied")]
    story = article("why", "Fábio.article", 1, "last_page")
    assert (story["imported"], story["operations"][0]["redone_as"]) == (42, 24)
    assert [op["user"] for op in story["lineage"]] == ["X1"]


@pytest.fixture
def desk(transvase):
    transvase.write("a/t.csv", "id,isbn,x,y\n1,k,10,20\n2,m,30,40\n3,n,50,60\n")
    transvase.write("b/t.csv", "id,isbn,x,y\n7,k,11,20\n8,m,30,40\n9,p,0,0\n")
    return Desk(transvase, {"a": "a/", "b": "b/"})


def apart(desk, *work):
    """Each (user, minute, command...) is done in the user's own log, and then all are merged."""
    ids = [desk.log(*command, user=user, at=f"2024-01-01T10:{minute:02}:00", log=f"{user}.db")
           for user, minute, *command in work]
    desk("merge", *sorted({f"{user}.db" for user, *_ in work}))
    return ids


def test_votes_count_people_over_the_matched_rows(desk):
    ids = apart(desk, ("ana", 1, "edit", "a.t", 1, "x", 5), ("rui", 2, "edit", "a.t", 1, "x", 6),
                ("eva", 0, "edit", "b.t", 7, "x", 5))
    assert desk.value("a.t", 1, "x", policy="vote") == 6
    desk.configure(curation={"match": {"t": {"tables": ["a.t", "b.t"], "by": "isbn"}}})
    assert desk.value("a.t", 1, "x", policy="vote") == 5
    [conflict] = desk("status")["conflicts"]
    assert (conflict["value"], [op["votes"] for op in conflict["operations"]]) == (6, [2, 1])
    assert conflict["recommendation"] == {
        "id": ids[0], "user": "ana", "value": 5, "reason": "more people chose its value"}


def test_reputation_comes_from_earlier_votes(desk):
    apart(desk, ("ana", 1, "edit", "a.t", 1, "x", 5), ("eva", 2, "edit", "a.t", 1, "x", 5),
          ("rui", 3, "edit", "a.t", 1, "x", 6),
          ("ana", 4, "edit", "a.t", 2, "x", 1), ("rui", 5, "edit", "a.t", 2, "x", 2))
    assert [desk.value("a.t", key, "x", policy="reputation") for key in (1, 2)] == [6, 1]


@pytest.mark.parametrize("rules", [{"a.t.x": "x < 100"}, {"a.t": {"x": ["value > 0", "x < 100"]}},
                                   {"x": "x < 100"}])
def test_a_value_that_passes_the_rules_wins(desk, rules):
    apart(desk, ("ana", 1, "edit", "a.t", 1, "x", 5), ("rui", 2, "edit", "a.t", 1, "x", 500))
    desk.configure(curation={"rules": rules})
    assert [desk.value("a.t", 1, "x", policy=name) for name in ("valid", "timestamp")] == [5, 500]
    desk.configure(curation={"rules": {"a.t.xx": "true"}})
    assert 'did you mean "x"' in desk.refuse("status")


def test_a_tie_goes_to_the_first_name(desk):
    apart(desk, ("rui", 1, "edit", "a.t", 1, "x", 6), ("ana", 1, "edit", "a.t", 1, "x", 5))
    assert desk.value("a.t", 1, "x") == 5


POLICIES = ["timestamp", "timestamp_drop", "remove_all", "vote", "trust_user", "trust_source",
            "reputation", "valid", "local"]


def test_a_pick_outranks_every_policy_until_it_is_undone(desk):
    early, _ = apart(desk, ("ana", 1, "edit", "a.t", 1, "x", 5),
                     ("rui", 2, "edit", "a.t", 1, "x", 6))
    pick = desk.log("prefer", early[:8], user="eva")
    assert {desk.value("a.t", 1, "x", policy=name, user="rui") for name in POLICIES} == {5}
    assert desk("status")["conflicts"][0]["picked"]
    desk("undo", pick)
    assert desk.value("a.t", 1, "x") == 6


def test_an_operation_beats_what_its_author_saw(desk):
    desk.configure(curation={"trust": {"users": {"ana": 9}}})
    first = desk.log("edit", "a.t", 1, "x", 5, at="2024-06-01")
    desk("edit", "a.t", 1, "x", 6, user="rui", at="2024-01-01")
    assert {desk.value("a.t", 1, "x", policy=name) for name in POLICIES} == {6}
    assert desk("status")["conflicts"] == []
    desk("prefer", first)
    assert desk.value("a.t", 1, "x") == 5


@pytest.mark.parametrize("minute, exists", [(0, True), (9, False)])
def test_a_removal_conflicts_with_an_edit_of_its_row(desk, minute, exists):
    apart(desk, ("ana", 5, "edit", "a.t", 1, "x", 5), ("rui", minute, "remove", "a.t", 1))
    story = desk("why", "a.t", 1, "x")
    assert (story["row_exists"], story["value"]) == (exists, 5 if exists else None)
    assert [op["user"] for op in desk("status")["lost"]] == ["rui" if exists else "ana"]


def test_of_two_insertions_one_holds_whole(desk):
    apart(desk, ("ana", 1, "insert", "a.t", "id=4", "x=1", "y=1"),
          ("rui", 2, "insert", "a.t", "id=4", "x=2"))
    assert [desk.value("a.t", 4, column) for column in "xy"] == [2, None]


@pytest.mark.parametrize("flags, second", [([], 1), (["--atomic"], 30)])
def test_one_clash_undoes_a_batch_only_if_it_is_atomic(desk, flags, second):
    desk.bulk([{"key": key, "column": "x", "value": 1} for key in (1, 2)], *flags, table="a.t",
              at="2020-01-01")
    apart(desk, ("rui", 1, "edit", "a.t", 1, "x", 2))
    assert [desk.value("a.t", key, "x") for key in (1, 2)] == [2, second]


def test_diff_lines_up_corrected_rows(desk):
    desk.configure(curation={"match": {"t": {"tables": ["a.t", "b.t"], "by": "isbn"}}})
    match = desk("diff", status=1)["matches"]["t"]
    assert (match["columns"], match["differing"], match["incomplete"], match["agreeing"]) == (
        ["x", "y"], 1, 2, 1)
    assert match["rows"][0] == {"by": {"isbn": "k"}, "differing": ["x"], "missing": [], "sides": [
        {"table": "a.t", "key": "1", "values": {"x": 10, "y": 20}},
        {"table": "b.t", "key": "7", "values": {"x": 11, "y": 20}}]}
    assert "(no row)" in desk.transvase("curate", "diff", "t", status=1).stdout
    assert desk("copy", "a.t", 1, "x", from_="b.t")["operations"][0]["from"]["key"] == "7"
    desk("remove", "b.t", 9)
    desk("insert", "b.t", "id=10", "isbn=n", "x=50", "y=60")
    assert desk("diff")["matches"]["t"]["agreeing"] == 3
