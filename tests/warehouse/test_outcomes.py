"""What a load does in each awkward case. docs/warehouse.md lists the same cases."""

import pytest

from warehouse.mart import on_every_database


def test_a_book_that_is_sold_and_deleted_still_resolves(mart):
    mart.add_books("1, 'x', 'X'", "2, 'y', 'Y'")
    mart.load()
    mart.add_sales("1, 1, '2024-06-01', 5")
    mart.a("DELETE FROM book WHERE id = 1")
    mart.load()
    assert mart.sold() == [("1", "x", "X", 5)]
    assert mart.titles() == [("y", "Y")]


@pytest.mark.parametrize("known", [False, True])
def test_a_row_whose_identity_changes_is_the_other_entity(mart, known):
    mart.add_books("1, 'x', 'T'")
    if known:
        mart.add_books("9, 'y', 'T'", source="b")
    mart.add_sales("1, 1, '2024-06-01', 5")
    mart.load()
    mart.a("UPDATE book SET isbn = 'y'")
    mart.add_sales("2, 1, '2024-06-02', 6")
    mart.load()
    assert mart.sold() == [("1", "x", "T", 5), ("2", "y", "T", 6)]
    assert mart.titles() == [("y", "T")]
    assert len(mart.versions("y")) == 1


@on_every_database
def test_a_quarantined_insert_loads_once_it_is_fixed(mart):
    mart.book["require"] = ["title"]
    mart.add_books("1, 'x'")
    mart.load()
    assert mart.quarantined("book") == [("1", "title is required, but is NULL")]
    mart.a("UPDATE book SET title = 'X'")
    mart.load()
    assert (mart.titles(), mart.quarantined("book")) == ([("x", "X")], [])


def test_an_invalid_row_does_not_hold_back_another_sources(mart):
    mart.book["rules"] = {"long": "length(title) > 1", "noted": "note <> ''"}
    mart.add_books("1, 'x', '?'")
    mart.add_books("1, 'x', 'Good'", source="b")
    mart.load()
    assert mart.titles() == [("x", "Good")]
    assert mart.quarantined("book") == [("1", "it breaks the rule long")]


def test_a_bad_edit_leaves_the_loaded_row_until_it_is_undone(mart):
    mart.book["require"] = ["title"]
    mart.add_books("1, 'x', 'X'")
    mart.load()
    mart.a("UPDATE book SET title = NULL")
    assert mart.load()["quarantined"] == 1
    mart.a("UPDATE book SET title = 'X'")
    mart.load()
    assert (mart.versions(), mart.quarantined("book")) == ([("X", "06-01", None)], [])


def test_rows_may_be_rekeyed_or_swap_identities(mart):
    mart.add_books("1, 'x', 'X'", "2, 'y', 'Y'", "3, 'z', 'Z'")
    mart.load()
    mart.a("UPDATE book SET id = CASE id WHEN 1 THEN 2 WHEN 2 THEN 1 ELSE 30 END")
    mart.add_sales("1, 1, '2024-06-02', 1", "2, 30, '2024-06-02', 2", "3, 3, '2024-06-02', 3")
    assert mart.load()["quarantined"] == 0
    assert mart.query("SELECT count(*) FROM dim_book") == [(3,)]
    assert [isbn for _, isbn, _, _ in mart.sold()] == ["y", "z", "z"]


def test_of_rows_that_share_an_identity_the_holder_or_else_the_lowest_key_loads(mart):
    mart.add_books("10, 'x', 'ten'", "9, 'x', 'nine'")
    mart.load()
    mart.add_books("1, 'x', 'one'")
    mart.load()
    assert mart.titles() == [("x", "nine")]
    assert [key for key, _ in mart.quarantined("book")] == ["1", "10"]
    mart.a("DELETE FROM book WHERE id = 9")
    mart.load()
    assert mart.titles() == [("x", "one")]


def test_of_rows_that_share_a_key_the_holder_stays_even_if_it_comes_last(mart):
    mart.add_books("1, 'x', 'held'")
    mart.load()
    mart.a("DELETE FROM book")
    mart.add_books("1, 'x', 'other'", "1, 'x', 'held'", "1, 'x', 'held'")
    assert mart.load()["quarantined"] == 2
    before = mart.contents()
    mart.load()
    assert mart.contents() == before
    assert mart.versions() == [("held", "06-01", None)]


def test_two_lines_with_the_same_book_both_load(mart):
    mart.add_books("1, 'x', 'X'")
    mart.add_sales("1, 1, '2024-06-01', 5", "2, 1, '2024-06-01', 5", "3, NULL, NULL, 5")
    mart.load()
    assert mart.sold() == [("1", "x", "X", 5), ("2", "x", "X", 5), ("3", None, None, 5)]
    assert mart.query("SELECT * FROM dim_date") == [(20240601, "2024-06-01", 1, 6, 2, 1, 2024)]


def test_sources_that_disagree_have_one_winner(mart):
    mart.add_books("1, 'x', 'A', NULL, '2024-03-01'")
    mart.add_books("1, 'x', 'B', NULL, '2024-03-01'", source="b")
    mart.load()
    assert mart.titles() == [("x", "A")]
    mart.a("UPDATE book SET title = 'A2', at = '2024-05-01'")
    mart.load()
    mart.b("UPDATE book SET title = 'B2', at = '2024-04-01'")
    mart.load()
    mart.b("UPDATE book SET note = 'only this is newer', at = '2024-05-15'")
    mart.load()
    assert mart.versions() == [("A", "03-01", "05-01"), ("A2", "05-01", None)]
    mart.book["prefer"] = {"title": ["b.book"]}
    mart.load()
    assert mart.titles() == [("x", "B2")]


def test_a_known_value_beats_null_and_defaults_fill_the_rest(mart):
    mart.book["defaults"] = {"note": "'unknown'"}
    mart.add_books("1, 'x', 'X', 'F', '2024-01-01'", source="b")
    mart.add_books("1, 'x', 'X', NULL, '2024-02-01'", "2, 'y', 'Y'")
    mart.load()
    assert mart.query("SELECT note FROM dim_book ORDER BY isbn") == [("F",), ("unknown",)]


@on_every_database
def test_a_fact_is_updated_marked_gone_and_revived(mart):
    mart.add_books("1, 'x', 'X'", "2, 'y', 'Y'")
    mart.add_sales("1, 1, '2024-06-01', 5", "2, 1, '2024-06-01', 6", "3, 1, '2024-06-01', 7")
    mart.load()
    mart.a("UPDATE book SET isbn = 'z' WHERE id = 1; DELETE FROM sale WHERE id = 2;"
           "UPDATE sale SET amount = 50 WHERE id = 1; UPDATE sale SET book = 2 WHERE id = 3")
    counts = mart.load()["tables"]["fact_sales"]
    assert (counts["inserted"], counts["updated"], counts["retired"]) == (0, 2, 1)
    assert mart.sold() == [("1", "x", "X", 50), ("2", "x", "X", 6), ("3", "y", "Y", 7)]
    gone = "SELECT source_key FROM fact_sales WHERE gone_at IS NOT NULL"
    assert mart.query(gone) == [("2",)]
    mart.add_sales("2, 1, '2024-06-01', 6")
    mart.load()
    assert (mart.query(gone), len(mart.sold())) == ([], 3)


@on_every_database
def test_facts_may_keep_history_and_be_removed(mart):
    mart.sales.update(on_change="history", on_delete="remove")
    mart.add_sales("1, NULL, NULL, 5", "2, NULL, NULL, 6")
    mart.load()
    mart.a("UPDATE sale SET amount = 50; DELETE FROM sale WHERE id = 2")
    mart.load()
    assert mart.sold() == [("1", None, None, 50)]
    assert mart.query("SELECT source_key, amount FROM fact_sales_history") == [("1", 5)]


def test_an_edited_fact_may_be_quarantined(mart):
    mart.sales["on_change"] = "quarantine"
    mart.add_sales("1, NULL, NULL, 5")
    mart.load()
    mart.sales.update(keep=["twice"])
    mart.sales["from"][0]["fields"] = {"twice": "amount * 2"}
    assert mart.load()["quarantined"] == 0
    mart.a("UPDATE sale SET amount = 50")
    assert mart.load()["quarantined"] == 1
    assert mart.query("SELECT amount, twice FROM fact_sales") == [(5, 10)]


def test_an_early_fact_waits_even_if_its_source_forgets_it(mart):
    mart.add_sales("1, 7, '2024-06-01', 5", "2, 7, '2024-06-01', 6")
    mart.load()
    mart.a("DELETE FROM sale WHERE id = 2")
    mart.load()
    assert mart.query("SELECT since FROM quarantine_sales") == [("2024-06-01 00:00:00",)] * 2
    mart.add_books("7, 'x', 'X'")
    mart.load()
    mart.load()
    assert mart.sold() == [("1", "x", "X", 5), ("2", "x", "X", 6)]
    assert mart.query("SELECT source_key FROM fact_sales WHERE gone_at IS NOT NULL") == [("2",)]
    assert mart.quarantined("sales") == []


@on_every_database
def test_a_row_that_is_deleted_and_returns_has_a_gap(mart):
    mart.add_books("1, 'x', 'X', NULL, '2024-01-01'", "2, 'y', 'Y'")
    mart.load()
    mart.a("DELETE FROM book WHERE id = 1")
    mart.load()
    mart.add_books("1, 'x', 'X', NULL, '2024-01-01'")
    mart.load()
    assert mart.versions() == [("X", "01-01", "06-02"), ("X", "06-03", None)]


def test_null_empty_text_and_a_value_are_a_version_each(mart):
    mart.add_books("1, 'x'")
    for title in ("NULL", "''", "'v'", "NULL"):
        mart.a(f"UPDATE book SET title = {title}")
        mart.load()
    assert [title for title, _, _ in mart.versions()] == [None, "", "v", None]


def test_a_late_fact_takes_the_version_of_its_date(mart):
    mart.add_books("1, 'x', 'old', NULL, '2024-02-01'")
    mart.load()
    mart.a("UPDATE book SET title = 'new', at = '2024-04-01 15:00:00'")
    mart.load()
    mart.add_sales(*(f"{i}, 1, '2024-{day}', 1"
                     for i, day in enumerate(["01-01", "03-31", "04-01"])))
    mart.load()
    assert [title for _, _, title, _ in mart.sold()] == ["old", "old", "new"]


def test_a_change_dated_before_the_current_version_is_refused(mart):
    mart.add_books("1, 'x'")
    for title, month in (("a", 1), ("c", 3), ("b", 2)):
        mart.a(f"UPDATE book SET title = '{title}', at = '2024-0{month}-01'")
        mart.load()
    assert mart.versions() == [("a", "01-01", "03-01"), ("c", "03-01", None)]
    assert "dated before" in mart.quarantined("book")[0][1]


def test_a_change_whose_date_did_not_move_takes_effect_with_the_load(mart):
    mart.add_books("1, 'x', 'a', NULL, '2024-01-01'")
    mart.load()
    mart.a("UPDATE book SET title = 'b'")
    mart.load()
    assert mart.versions() == [("a", "01-01", "06-02"), ("b", "06-02", None)]


@pytest.mark.parametrize("rows, kept, stops", [(3, 0, True), (100, 49, True), (100, 50, False),
                                               (99, 1, False)])
def test_a_mass_delete_stops_the_load(mart, rows, kept, stops):
    mart.a("INSERT INTO book (id, isbn) VALUES " + ",".join(f"({i}, {i})" for i in range(rows)))
    mart.load()
    before = mart.contents()
    mart.a(f"DELETE FROM book WHERE id >= {kept}")
    if stops:
        assert "--allow-mass-delete" in mart.run(status=2).stderr
        assert mart.contents() == before
    mart.load(*["--allow-mass-delete"] * stops)
    assert len(mart.titles()) == kept


def test_a_column_that_appears_is_named_and_one_that_disappears_is_an_error(mart):
    mart.add_books("1, 'x', 'X', 'kept'")
    mart.load()
    mart.a("ALTER TABLE book ADD COLUMN w TEXT DEFAULT 'n'")
    assert 'new column "w"' in mart.load()["notes"][0]
    mart.a("ALTER TABLE book DROP COLUMN note")
    assert 'column "note" has disappeared' in mart.run(status=2).stderr
    assert mart.query("SELECT note FROM dim_book") == [("kept",)]


@on_every_database
def test_an_added_attribute_is_filled_without_a_new_version(mart):
    mart.book["attributes"] = {"title": 2}
    mart.add_books("1, 'x', 'X', 'n'")
    mart.load()
    mart.book["attributes"] = {"note": 2, "id": 3, "title": 2}
    mart.load()
    assert mart.query("SELECT title, note, id, previous_id FROM dim_book") == [("X", "n", 1, None)]


def test_a_dimension_may_gain_versions(mart):
    mart.book["attributes"] = {"title": 1}
    mart.add_books("1, 'x', 'X'", "2, 'y', 'Y'")
    mart.load()
    mart.a("DELETE FROM book WHERE id = 2")
    mart.load()
    mart.book["attributes"] = {"title": 2}
    mart.a("UPDATE book SET title = 'X2'")
    mart.load()
    assert mart.versions() == [("X", "06-01", "06-03"), ("X2", "06-03", None)]
    assert mart.versions("y") == [("Y", "06-01", "06-02")]


@on_every_database
def test_a_load_with_no_changes_writes_only_its_audit_row(mart):
    mart.add_books("1, 'x', 'X'", "2, 'x', 'same'", "NULL, 'n', 'N'")
    mart.add_sales("1, 1, '2024-06-01', 5", "2, 99, '2024-06-01', 5")
    mart.load()
    before = mart.contents()
    if mart.server is None:
        tables = mart.query("SELECT name FROM sqlite_master WHERE type = 'table'"
                            " AND name <> 'transvase_loads'")
        mart.transvase.sqlite("".join(
            f"CREATE TRIGGER {event}_{table} BEFORE {event} ON {table}"
            " BEGIN SELECT raise(ABORT, 'written'); END;"
            for table, in tables for event in ("insert", "update", "delete")), "dw.db")
    assert mart.load()["unchanged"] == 2
    assert mart.contents() == before
    assert mart.query("SELECT rows_read, rows_quarantined FROM transvase_loads") == [(5, 3)] * 2


def test_each_type_of_attribute(mart):
    mart.book["attributes"] = {"title": 2, "note": 1, "three": 3, "four": 4}
    mart.book["from"] = [
        {"table": "a.book", "key": "id", "fields": {"three": "note", "four": "note"}}]
    mart.add_books("1, 'x', 'X', 'p'")
    mart.load()
    for change in ("title = 'X2'", "note = 'q'", "note = 'r'"):
        mart.a(f"UPDATE book SET {change}")
        mart.load()
    assert mart.query("SELECT title, note, three, previous_three, four FROM dim_book") == [
        ("X", "r", "r", "q", "r"), ("X2", "r", "r", "q", "r")]
    assert mart.query("SELECT isbn, four, date(valid_from), date(valid_to)"
                      " FROM dim_book_history") == [
        ("x", "p", "2024-06-01", "2024-06-03"), ("x", "q", "2024-06-03", "2024-06-04")]
