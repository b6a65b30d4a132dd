"""examples/bookshop over its three days."""

from decimal import Decimal

import pytest

import support

EXAMPLE = support.ROOT / "examples/bookshop"
SALES = """
    SELECT feed, source_key, title, fullname, gender, ordered_on_key, value, gone_at IS NOT NULL
    FROM fact_orders JOIN dim_book USING (book_key) JOIN dim_customer USING (customer_key)
    ORDER BY 1, 2"""
WEB, SHOP = "ebooks.order_lines", "sakila.orders_view"
ONE, TWO = ("Customer One", "F"), ("Customer Second", "M")


def run_three_days(transvase, project, run_script, query):
    transvase.write("transvase.yaml", project)
    waiting = []
    for day in (1, 2, 3):
        for shop in ("sakila", "ebooks"):
            run_script(shop, (EXAMPLE / f"{shop}-{day}.sql").read_text())
        waiting.append(transvase.json("warehouse", "load", "--at", f"2024-03-0{day} 23:00:00")
                       ["quarantined"])
    assert waiting == [2, 1, 0]
    assert [(*row[:6], Decimal(str(row[6])), bool(row[7])) for row in query(SALES)] == [
        (WEB, "1", "Iracema", *ONE, 20240301, Decimal("4.99"), False),
        (WEB, "2", "Os Maias: Episodios", *TWO, 20240302, Decimal("6.50"), False),
        (SHOP, "1", "Os Maias", *ONE, 20240301, Decimal("37.50"), False),
        (SHOP, "2", "Os Maias", *ONE, 20240301, Decimal("12.50"), True),
        (SHOP, "3", "Mensagem", *TWO, 20240301, Decimal("8.00"), False),
        (SHOP, "4", "Dom Casmurro", *ONE, 20240302, Decimal("9.90"), False),
        (SHOP, "5", "Os Maias", *TWO, 20240228, Decimal("12.00"), False)]


def test_on_sqlite(transvase):
    run_three_days(transvase, (EXAMPLE / "transvase.yaml").read_text(),
                   lambda shop, sql: transvase.sqlite(sql, f"{shop}.db"),
                   lambda sql: transvase.query(sql, "orders_dm.db"))


@pytest.fixture
def second_mysql():
    database = support.server("mysql").create()
    yield database
    database.drop()


def test_from_mariadb_to_postgres(transvase, mysql, second_mysql, postgres):
    shops = {"sakila": mysql, "ebooks": second_mysql}
    project = (EXAMPLE / "transvase.yaml").read_text()
    for name, database in {**shops, "orders_dm": postgres}.items():
        project = project.replace(f"{name}.db", database.url)

    def run_script(shop, sql):
        for statement in sql.split(";\n")[:-1]:
            shops[shop].execute(statement)

    run_three_days(transvase, project, run_script, postgres.execute)
