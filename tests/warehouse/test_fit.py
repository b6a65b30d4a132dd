"""Types that widen, and values that a type or a database cannot hold."""

import pytest

from warehouse.mart import on_every_database


class Files:
    """A dimension and a fact, from CSV files whose types are guessed."""

    def __init__(self, mart):
        self.mart = mart
        self.source = {"at": "in/"}
        self.store = {"identity": "code", "attributes": {"zip": 2, "size": 3, "staff": 4},
                      "from": [{"table": "store", "key": "code"}]}
        self.sale = {"references": {"store": "store", "day": "date"}, "measures": ["amount"],
                     "keep": ["note"], "on_change": "history",
                     "from": [{"table": "sale", "key": "id"}]}
        self.day = 0

    def load(self, stores, sales, **settings):
        transvase = self.mart.transvase
        transvase.write("in/store.csv", "code,zip,size,staff\n" + stores)
        transvase.write("in/sale.csv", "id,store,day,amount,note\n" + sales)
        transvase.project(sources={"s": self.source}, warehouse={
            "to": self.mart.server.url if self.mart.server else "dw.db",
            "dimensions": {"store": self.store}, "facts": {"sale": self.sale}})
        self.day += 1
        return transvase("warehouse", "load", "--json", "--at", f"2024-06-{self.day:02} 12:00",
                         **settings)


@on_every_database
def test_whole_numbers_and_dates_widen_when_their_file_does(mart):
    files = Files(mart)
    first = "1,1,2024-06-01,10,2024-06-01\n"
    files.load("1,1,10,3\n", first)
    result = files.load("1,1,10.5,3.5\n", first + "2,1,2024-06-02,12.50,2024-06-02 09:30:00\n")
    assert (result.json["unchanged"], result.json["quarantined"]) == (1, 0)
    assert [(amount, str(note)) for amount, note in
            mart.query("SELECT amount, note FROM fact_sale ORDER BY 1")] == [
        (10, "2024-06-01 00:00:00"), (12.5, "2024-06-02 09:30:00")]
    files.load("1,1,11,4\n", first + "2,1,2024-06-02,13,2024-06-02\n")
    assert mart.query("SELECT size, previous_size FROM dim_store") == [(11, 10.5)]
    assert mart.query("SELECT staff FROM dim_store_history ORDER BY 1") == [(3,), (3.5,)]
    assert mart.query("SELECT amount FROM fact_sale_history") == [(12.5,)]


@on_every_database
def test_codes_keep_their_zeros_and_load_once_they_are_declared_text(mart):
    files = Files(mart)
    stores, sales = "7,4000,1,1\n", "1,7,2024-06-01,10,x\n"
    files.load(stores, sales)
    stores, sales = stores + "007,1,1,1\n8,04700,1,1\n", sales + "2,007,2024-06-02,20,x\n"
    result = files.load(stores, sales)
    assert result.json["quarantined"] == 3 and "declare the column as text" in result.stderr
    files.source["types"] = {"store.code": "text", "store.zip": "text"}
    assert files.load(stores, sales).json["quarantined"] == 0
    assert mart.query("SELECT code, zip, amount FROM dim_store LEFT JOIN fact_sale"
                      " USING (store_key) ORDER BY 1") == [
        ("007", "1", 20), ("7", "4000", 10), ("8", "04700", None)]
    assert files.load(stores, sales).json["unchanged"] == 5


def test_a_view_that_stops_a_widening_rolls_the_load_back(mart):
    files = Files(mart)
    files.load("1,1,1,1\n", "1,1,2024-06-01,10,x\n")
    mart.transvase.sqlite("CREATE VIEW takings AS SELECT amount FROM fact_sale", "dw.db")
    refusal = files.load("1,1,1,1\n", "1,1,2024-06-01,10.5,x\n", status=2).stderr
    assert 'could not widen the column "amount"' in refusal and "drop any view" in refusal
    assert mart.query("SELECT * FROM takings") == [(10,)]


@pytest.mark.parametrize("mart, rows", [
    ("sqlite", ["b,1,2024-06-01,1234567890.0123456789,x"]),
    ("postgres", ["b,1,2024-06-01,1,x\0y", "c\0d,1,2024-06-01,1,x"]),
    ("mysql", [f"b,1,2024-06-01,0.{'0' * 30}1,x", f"{'c' * 381},1,2024-06-01,1,x"]),
], indirect=["mart"])
def test_a_value_that_the_database_cannot_hold_stops_only_its_row(mart, rows):
    files = Files(mart)
    for amount in (1.5, 2.5):
        sales = "\n".join([f"{'é' * 380},1,2024-06-01,{amount},x", *rows, ""])
        assert files.load("1,1,1,1\n", sales).json["quarantined"] == len(rows)
        assert mart.query("SELECT amount FROM fact_sale") == [(amount,)]
    assert all("cannot hold" in reason for _, reason in mart.quarantined("sale"))


def test_a_day_that_is_text_takes_the_same_version_as_a_date(mart):
    mart.a("CREATE TABLE typed (id INTEGER, book INTEGER, day TEXT, amount INTEGER)")
    mart.sales["rules"] = {"recent": "day > '2024-04-30 12:00:00'"}
    mart.sales["from"].append({"table": "a.typed", "key": "id"})
    mart.add_books("1, 'x', 'old', NULL, '2024-05-01'")
    mart.load()
    mart.a("UPDATE book SET title = 'new', at = '2024-05-02 09:00:00';"
           "INSERT INTO typed VALUES (2, 1, '2024-05-02', 1), (3, 1, '2024-05-02 08:00:00', 1),"
           " (4, 1, '2024-04-30', 1)")
    mart.add_sales("1, 1, '2024-05-02', 1")
    mart.load()
    assert [row[2] for row in mart.sold()] == ["new", "new", "old"]
