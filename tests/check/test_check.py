"""`warehouse check` through the command line."""

import os
import subprocess
from math import comb

import pytest

import support
from check import projects
from warehouse.mart import Mart

TINY = ["--changes", "2", "--cells", "1"]
PATIENCE = 1200


def check(transvase, *options, status=0):
    """A slow machine must not turn a verdict into "incomplete"."""
    patience = [] if "--seconds" in options else ["--seconds", str(PATIENCE)]
    return transvase.json("warehouse", "check", *options, *patience, status=status,
                          timeout=PATIENCE)


def changes(finding):
    return [(step["load"], change["op"], change["table"], change["row"])
            for step in finding["trace"] for change in step["changes"]]


def reproduce(transvase, finding):
    path = f"{support.PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(["sh", finding["reproduce"]], cwd=transvase.folder, text=True,
                          capture_output=True, env=os.environ | {"PATH": path})


def one_table(transvase, columns, **dimension):
    transvase.sqlite(f"CREATE TABLE t (id INTEGER PRIMARY KEY, {columns})")
    transvase.project(sources={"shop": "shop.db"}, warehouse={
        "to": "dw.db", "dimensions": {"d": {"from": [{"table": "t"}], **dimension}}})


def test_the_bookshop_holds_and_shows_a_whole_run(transvase):
    projects.bookshop(transvase)
    result = check(transvase, "--changes", "3", "--cells", "2")
    assert result["verdict"] == "holds"
    assert {finding["verdict"] for finding in result["properties"].values()} == {"holds"}
    assert result["assertions"]["described"]["verdict"] == "holds"
    assert all(firing["count"] > 0 for firing in result["quarantined"])
    (run,) = result["run"]
    order = [task["id"] for task in run["tasks"]]
    assert sorted(order) == [task["id"] for task in result["tasks"]]
    assert all(order.index(need) < order.index(task["id"])
               for task in result["tasks"] for need in task["needs"])
    assert all(task["rows"] > 0 for task in run["tasks"])
    assert len(run["tables"]["fact_orders"]["rows"]) == 2
    assert not (transvase.folder / "orders_dm.db").exists()


@pytest.mark.parametrize("scope", [[], ["--loads", "4", "--keys", "1"]])
def test_every_kind_of_declaration_holds(transvase, scope):
    projects.library(transvase)
    result = check(transvase, *scope)
    assert result["verdict"] == "holds"
    assert result["domains"]["a.loan"]["member"] == ["M1111", "M2222", "a"]


def test_mistakes_get_least_counterexamples_that_a_real_load_reproduces(transvase):
    projects.mistakes(transvase)
    result = check(transvase, "--save", "found", status=1)
    assert result["verdict"] == "counterexample"
    merged, null = result["assertions"].values()
    assert changes(merged) == [(1, "insert", "shop.product", {"id": 1, "code": "a", "name": "a"}),
                               (1, "insert", "shop.product", {"id": 2, "code": "A", "name": "a"})]
    assert null["changes"] == 1 and changes(null)[-1][3]["quantity"] is None
    for name, finding in result["assertions"].items():
        done = reproduce(transvase, finding)
        assert done.returncode == 1 and f'The assertion "{name}" fails' in done.stdout
    assert "not an empty folder" in transvase.error("warehouse", "check", "--save", "found")


def test_a_counterexample_is_told_as_a_story(transvase):
    projects.mistakes(transvase)
    text = transvase("warehouse", "check", *TINY, status=1).stdout
    assert ("Load 1, on 2024-01-02, follows these changes:\n"
            '  insert shop.product: id = 1, code = "a", name = "a"\n'
            '  insert shop.product: id = 2, code = "A", name = "a"\n'
            "After it, the query returns rows.\n") in text


def test_the_mistakes_once_mended_hold(transvase):
    projects.mistakes(transvase)
    path = transvase.folder / "transvase.yaml"
    path.write_text(path.read_text().replace("clean: {code: upper(code)}", "")
                    .replace("measures:", "require: [quantity]\n      measures:"))
    assert check(transvase)["verdict"] == "holds"


@pytest.mark.parametrize("query, least", [
    ("select * from dim_book where not is_current", 2),
    ("select isbn from dim_book group by isbn having count(*) > 1", 2),
    ("select * from dim_book where title = 'it''s; --'", 1),
    ("select * from fact_orders where value > 1000 and quantity = 7", 1),
    ("select * from fact_orders where quantity > 1000", 1),
    ("select * from fact_orders where gone_at is not null and feed = 'ebooks.order_lines'", 2),
    ("select 1 from fact_orders join dim_customer using (customer_key) where gender = 'x'", 2),
    ("select * from dim_date where year = 2023", 1),
    ("select * from dim_date where year = 2030", 1),
    ("select * from fact_orders where ordered_on_key > 20300101", 1),
    ("select * from quarantine_orders where reason like 'unknown customer%'", 1),
    ("select 1 where not exists (select 1 from dim_customer)", 0),
])
def test_what_is_found_is_least_and_happens_in_a_real_load(transvase, query, least):
    projects.bookshop(transvase)
    found = check(transvase, "--find", query, "--save", "out", status=1)["assertions"]["find"]
    assert found["changes"] == least
    done = reproduce(transvase, found)
    assert done.returncode == 1 and 'The assertion "find" fails' in done.stdout


@pytest.mark.parametrize("query, least", [
    ("select * from dim_p where name = 'x' and colour = 'red' and size = 7", 1),
    ("select 1 from fact_s join dim_p using (p_key) join dim_c using (c_key)"
     " where colour = 'red' and tier = 'gold' and q > 9 and note = 'z'", 3),
    ("select 1 from dim_p a, dim_p b where a.name = 'x' and a.colour = 'red' and a.size is null"
     " and b.name is null and b.colour is null", 2),
    ("select o from fact_s group by o having count(*) > 1", 2),
    ("select * from dim_p where name > 'm'", 1),
    ("select * from dim_p where name <> trim(name)", 1),
    ("select * from dim_p where name <> lower(name)", 1),
    ("select * from (select colour, sum(size) t from dim_p group by 1) where t > 100", 1),
    ("select 1 where (select sum(size) from dim_p) > 100", 1),
    ("select 1 where 'red' in (select colour from dim_p union select city from dim_c)", 1),
    ("with recursive r (n) as (select size from dim_p union select n from r)"
     " select * from r where n = 50", 1),
    ("select 1 from dim_p join dim_c on name = city where city = 'Rome'", 2),
    ("select * from dim_p where size <> abs(size)", 1),
    ("select * from fact_s where price <> round(price)", 1),
    ("select * from dim_p where size + 10 < 5", 1),
    ("select * from dim_p where size / 100 > 5", 1),
    ("select * from dim_date where year > 2030 and month = 5", 1),
    ("select * from dim_date where date > date('now')", 1),
    ("select * from dim_date where date > current_date", 1),
    ("select * from dim_date where strftime('%Y', date) = '1999'", 1),
    ("select * from fact_s where price <> cast(price as integer)", 1),
])
def test_a_query_that_needs_particular_values_is_found(transvase, query, least):
    projects.order_lines(transvase)
    found = check(transvase, "--find", query, "--save", "out", status=1)["assertions"]["find"]
    assert found["changes"] == least
    assert 'The assertion "find" fails' in reproduce(transvase, found).stdout


@pytest.mark.parametrize("scaling", [
    {"clean": {"x": "x / 100"}}, {"from": [{"table": "t", "fields": {"x": "x / 100"}}]}])
def test_a_bound_on_a_scaled_field_is_passed(transvase, scaling):
    one_table(transvase, "x INTEGER", identity="id", attributes={"x": 1}, **scaling)
    found = check(transvase, "--find", "select * from dim_d where x > 50", status=1)
    assert changes(found["assertions"]["find"])[0][3]["x"] > 5000


def test_a_recursion_without_end_is_a_counterexample(transvase):
    one_table(transvase, "boss INTEGER", identity="id", attributes={"boss": 1})
    query = ("with recursive up (id) as (select boss from dim_d union all"
             " select boss from dim_d join up using (id)) select * from up where id <> id")
    found = check(transvase, "--find", query, "--keys", "1", status=1)["assertions"]["find"]
    assert changes(found) == [(1, "insert", "t", {"id": 1, "boss": 1})]
    assert "has not ended" in found["trace"][-1]["violation"]


def test_what_cannot_happen_is_not_found(transvase):
    projects.bookshop(transvase)
    query = "select * from fact_orders where quantity <= 0"
    assert "Verdict: not found" in transvase("warehouse", "check", "--find", query, *TINY).stdout


@pytest.mark.parametrize("query", [
    "select * from dim_book where note is null and title = 'z'",
    "select * from dim_book a, dim_book b where a.isbn = b.isbn and a.title <> b.title",
    "select * from dim_book where valid_to < valid_from",
    "select * from fact_sales where book_key is null and amount = 5",
    "select * from fact_sales join dim_book using (book_key) where title is null",
    "select * from fact_sales left join dim_date on day_key = date_key where date is null",
    "select * from quarantine_book where reason like 'duplicate key%'",
    "select * from quarantine_book where reason like '%dated before%'",
    "select count(*) from fact_sales having count(*) > 2",
])
def test_the_reductions_agree_with_the_unreduced_search(transvase, query):
    Mart(transvase).declare()
    reduced, unreduced = (
        check(transvase, "--changes", "2", "--cells", "2", "--find", query, *option, status=None)
        for option in ([], ["--unreduced"]))
    assert reduced["verdict"] == unreduced["verdict"] != "incomplete"
    assert reduced["histories"] < unreduced["histories"]
    first, second = (result["assertions"]["find"] for result in (reduced, unreduced))
    costs = [(finding["changes"], finding.get("cells")) for finding in (first, second)]
    has_given_rows = any(step["load"] == 0 for step in first["trace"])
    assert costs[0] <= costs[1] if has_given_rows else costs[0] == costs[1]


def test_every_history_is_counted_once(transvase):
    """Three rows, each absent or one of six."""
    one_table(transvase, "x TEXT NOT NULL, y TEXT", identity="x", attributes={"y": 1})
    result = check(transvase, "--keys", "3", "--loads", "1", "--changes", "3", "--cells", "99",
                   "--unreduced", "--find", "select * from dim_d where 0")
    assert result["domains"]["t"] == {"id": [1, 2, 3], "x": ["a", "b"], "y": ["a", "b", None]}
    assert result["histories"] == sum(comb(3, rows) * 6 ** rows for rows in range(4))


def test_threads_do_not_change_the_result(transvase):
    projects.mistakes(transvase)
    assert (check(transvase, "--threads", "1", status=1) ==
            check(transvase, "--threads", "5", status=1))


@pytest.mark.parametrize("limit, option", [("time", ["--seconds", "0.05"]),
                                           ("memory", ["--memory", "16M"])])
def test_a_scope_too_large_is_incomplete(transvase, limit, option):
    projects.bookshop(transvase)
    result = check(transvase, "--keys", "9", "--loads", "5", "--changes", "9", *option, status=1)
    assert (result["verdict"], result["limit"]) == ("incomplete", limit)
    assert {finding["verdict"] for finding in result["properties"].values()} == {"incomplete"}


def test_a_large_declaration_stops_when_its_time_is_up(transvase):
    """Its one whole run must not try every pair of tasks, which would not end."""
    transvase.sqlite("CREATE TABLE t (id INTEGER PRIMARY KEY, code TEXT, n INTEGER, day DATE)")
    names = [f"d{number}" for number in range(100)]
    transvase.project(sources={"shop": "shop.db"}, warehouse={
        "dimensions": {name: {"identity": "code", "attributes": {"n": 2}, "from": ["t"]}
                       for name in names},
        "facts": {f"f{name}": {"references": {"who": name, "day": "date"}, "measures": ["n"],
                               "rules": {"positive": "n > 0"},
                               "from": [{"table": "t", "fields": {"who": "id"}}]}
                  for name in names}})
    result = transvase.json("warehouse", "check", "--seconds", "0.001", status=1)
    assert (result["verdict"], result["limit"]) == ("incomplete", "time")
    assert not [note for note in result["notes"] if "broke the rule" in note]


@pytest.mark.parametrize("rule", [
    "x like '%@%.__'", "x like '978%' and length(x) = 13", r"x ~ '^\+?[[:digit:]]{3}-(ab|c)+$'",
    "cast(x as integer) between 100 and 200", "x = 'p' and y = 70", "position('@' in x) > 1",
    "cast(x as date) > date '2031-05-05'", "y * 2 > 10 and y % 2 = 1", "x = upper(x)",
    "left(x, 2) = 'PT'",
])
def test_rows_are_found_on_both_sides_of_a_rule(transvase, rule):
    one_table(transvase, "x TEXT, y INTEGER", identity="id", attributes={"x": 1, "y": 1},
              rules={"r": rule})
    result = check(transvase, *TINY)
    assert len(result["run"][0]["tables"]["dim_d"]["rows"]) == 1
    assert [firing["count"] > 0 for firing in result["quarantined"] if firing["reason"] == "rule"] \
        == [True]


def test_a_check_that_can_load_nothing_does_not_hold(transvase):
    one_table(transvase, "x TEXT", identity="x", rules={"never": "x <> x"})
    result = check(transvase, *TINY, status=1)
    assert result["verdict"] == "incomplete" and "no row of t" in result["notes"][0]


def test_a_rule_that_never_fires_is_named(transvase):
    one_table(transvase, "x TEXT", identity="x", rules={"always": "x = x"})
    assert "broke the rule always" in check(transvase, *TINY)["notes"][0]


@pytest.mark.parametrize("default, y", [("10 / (y - 2)", 2), ("10 / y", 0)])
def test_a_default_that_stops_the_load_is_a_counterexample(transvase, default, y):
    one_table(transvase, "x INTEGER, y INTEGER", identity="id", attributes={"x": 1, "y": 1},
              defaults={"x": default})
    finding = check(transvase, "--save", "out", status=1)["properties"]["tasks_finish"]
    assert changes(finding) == [(1, "insert", "t", {"id": 1, "x": None, "y": y})]
    assert "cannot compute the default" in reproduce(transvase, finding).stderr


def test_assertions_are_in_the_dialect_of_a_warehouse_that_is_never_opened(transvase):
    projects.mistakes(transvase)
    path = transvase.folder / "transvase.yaml"
    path.write_text(path.read_text().replace("warehouse.db", "postgresql://127.0.0.1:1/none"))
    found = check(transvase, "--find", "select * from dim_product where name::text ilike 'Z'",
                  "--save", "out", status=1)["assertions"]["find"]
    assert 'The assertion "find" fails' in reproduce(transvase, found).stdout


def test_an_assertion_finds_a_date_among_timestamps(transvase):
    one_table(transvase, "day DATE", identity="id", attributes={"day": 1})
    path = transvase.folder / "transvase.yaml"
    path.write_text(path.read_text().replace("dw.db", "postgresql://127.0.0.1:1/none"))
    query = "select * from dim_d where day in (select day::timestamp from dim_d)"
    assert check(transvase, "--find", query, *TINY, status=1)["assertions"]["find"]["changes"] == 1


@pytest.mark.parametrize("options, message", [
    (["--keys", "0"], "--keys"), (["--seconds", "0"], "--seconds"),
    (["--find", "select * from dim_prodcut"], "dim_product"),
    (["--find", "delete from dim_product"], "must be a SELECT"),
])
def test_a_wrong_call_is_refused(transvase, options, message):
    projects.mistakes(transvase)
    assert message in transvase.error("warehouse", "check", *options)


@pytest.mark.parametrize("cells, is_narrowed", [("1", True), ("6", False)])
def test_the_verdict_says_whether_cells_left_histories_out(transvase, cells, is_narrowed):
    one_table(transvase, "code TEXT, name TEXT", identity="code", attributes=["name"])
    options = ["--changes", "2", "--cells", cells]
    assert check(transvase, *options)["narrowed_by_cells"] == is_narrowed
    text = transvase("warehouse", "check", *options).stdout
    assert "Verdict: holds, within the scope" in text
    assert ("Not ruled out: a history that alters over 1 cell in 2 changes" in text) == is_narrowed
