"""Real output is altered in one way at a time, and verify must name exactly that."""

import copy
import datetime
import decimal
import random

import bson
import pytest

from verify import shop


@pytest.fixture(params=["jsonl", "ejson", "bson", "mongodb"])
def target(request, transvase):
    shop.create(transvase)
    if request.param == "mongodb":
        return shop.Mongo(transvase, request.getfixturevalue("mongo"))
    return shop.Folder(transvase, request.param)


def altered(value):
    """The nearest other value of the same type."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return type(value)(value + 1000)
    if isinstance(value, float):
        return value * (1 + 2 ** -51)
    if isinstance(value, bson.Decimal128):
        return bson.Decimal128(value.to_decimal() + decimal.Decimal("0.01"))
    if isinstance(value, datetime.datetime):
        return value + datetime.timedelta(milliseconds=1)
    if isinstance(value, dict):
        return {"gift": value["gift"][:2]}
    return value[:-1] + (b"x" if isinstance(value, bytes) else "x")


def check(target, change, collection="orders"):
    """`change` alters the documents and returns the differences that it makes."""
    original = target.load(collection)
    documents = copy.deepcopy(original)
    expected = change(documents)
    target.store(collection, documents)
    assert sorted(shop.differences(target), key=str) == sorted(expected, key=str)
    target.store(collection, original)


def test_rewriting_and_reordering_change_nothing(target):
    documents = [dict(reversed(document.items())) for document in target.load("orders")]
    target.store("orders", documents[::-1])
    result = target.transvase.json("verify", "--to", target.place)
    assert (result["equal"], result["differences"]) == (True, [])
    assert result["verified"]["orders"]["documents"] == shop.ORDERS


@pytest.mark.parametrize("table", ["orders", "lines", "products", "tags"])
def test_each_value_is_named(target, table):
    rng = random.Random(table)

    def pick(documents):
        order = rng.choice(documents)
        line = rng.choice(order["lines"])
        return {"orders": order, "lines": line, "products": line["product"],
                "tags": rng.choice(order["tags"])}[table]

    others = {"_id", "lines", "product", "tags", "coupons"}
    for column in sorted(pick(target.load("orders")).keys() - others):
        def change(documents):
            row = pick(documents)
            key = row["id"]
            row[column] = altered(row[column])
            return [("changed", table, key, column)]

        check(target, change)


def drop_element(orders):
    del orders[0]["lines"][1]
    return [("missing", "lines", 11, None)]


def double_element(orders):
    orders[0]["lines"].insert(0, orders[0]["lines"][0])
    return [("doubled", "lines", 10, None)]


def swap_elements(orders):
    orders[1]["lines"][:2] = orders[1]["lines"][1::-1]
    return [("order", "lines", 21, None)]


def move_element(orders):
    orders[2]["lines"].append(orders[3]["lines"].pop())
    return [("extra", "lines", 42, None), ("missing", "lines", 42, None)]


def exchange_elements(orders):
    first, second = orders[0]["lines"], orders[1]["lines"]
    first[0], second[0] = second[0], first[0]
    return [(kind, "lines", key, None) for kind in ("missing", "extra") for key in (10, 20)]


def null_subdocument(orders):
    line = orders[4]["lines"][2]
    line["product"] = None
    return [("missing", "products", line["product_id"], None)]


def null_element(orders):
    orders[4]["tags"].append(None)
    return [("extra", "order_tags", None, None)]


def drop_far_row(orders):
    tag = orders[5]["tags"].pop(0)
    return [("missing", "order_tags", {"order_id": 6, "tag_id": tag["id"]}, None)]


def change_bare_value(orders):
    orders[6]["coupons"][1] = "other"
    return [("changed", "coupons", "C_7_1", "code")]


def drop_array(orders):
    del orders[6]["coupons"]
    return [("missing", "coupons", f"C_7_{i}", None) for i in range(3)]


def drop_field(orders):
    del orders[7]["lines"][0]["quantity"]
    return [("missing", "lines", 80, "quantity")]


def add_field(orders):
    orders[7]["surplus"] = None
    return [("extra", "orders", 8, "surplus")]


def number_as_text(orders):
    orders[8]["lines"][0]["quantity"] = str(orders[8]["lines"][0]["quantity"])
    return [("changed", "lines", 90, "quantity")]


def drop_document(orders):
    del orders[9]
    return [("missing", "orders", 10, None)]


def add_document(orders):
    orders.append({**orders[0], "_id": 77})
    return [("extra", "orders", 77, None)]


def change_id(orders):
    orders[0]["_id"] = 78
    return [("missing", "orders", 1, None), ("extra", "orders", 78, None)]


def test_each_change_of_structure_is_named(target):
    for change in [drop_element, double_element, swap_elements, move_element, exchange_elements,
                   null_subdocument, null_element, drop_far_row, change_bare_value, drop_array,
                   drop_field, add_field, number_as_text, drop_document, add_document, change_id]:
        check(target, change)


def test_unattached_rows_are_checked(target):
    def change(lines):
        lines[0]["quantity"] = altered(lines[0]["quantity"])
        del lines[1]
        return [("changed", "lines", 900, "quantity"), ("missing", "lines", 901, None)]

    check(target, change, "lines_unattached")


def test_one_of_several_equal_rows_is_missed(target):
    def change(visits):
        visit = visits.pop()
        return [("missing", "visits", {"page": visit["page"], "seconds": visit["seconds"]}, None)]

    check(target, change, "visits")


@pytest.mark.parametrize("target", ["ejson", "bson", "mongodb"], indirect=True)
def test_types_count(target):
    def change(orders):
        line = orders[0]["lines"][0]
        line["order_id"] = int(line["order_id"])
        line["quantity"] = float(line["quantity"])
        line["product"]["price"] = bson.Decimal128(f"{line['product']['price']}0")
        orders[1]["receipt"] = bson.Binary(orders[1]["receipt"], 5)
        orders[1]["day"] = "2024-04-02"
        del orders[2]["placed_us"]
        return [("changed", "lines", 10, "order_id"), ("changed", "lines", 10, "quantity"),
                ("changed", "products", line["product_id"], "price"),
                ("changed", "orders", 2, "receipt"), ("changed", "orders", 2, "day"),
                ("missing", "orders", 3, "placed_us")]

    check(target, change)


def test_column_families(transvase):
    shop.create(transvase)
    target = shop.Folder(transvase, "columns")

    def change_cells(orders):
        orders[0]["orders"]["note"] += " "
        orders[1]["lines"]["21_quantity"] = "0"
        del orders[2]["lines"]["30_quantity"]
        orders[3]["lines"]["40_colour"] = "red"
        orders[4]["coupons"]["C\\_5\\_0_code"] = "C"
        orders[5]["other"] = {"a": "b"}
        return [("changed", "orders", 1, "note"), ("changed", "lines", 21, "quantity"),
                ("missing", "lines", 30, "quantity"), ("extra", "lines", 40, "colour"),
                ("changed", "coupons", "C_5_0", "code"), ("extra", "orders", 6, "other")]

    def move_row(orders):
        orders[1]["coupons"]["C\\_1\\_0_code"] = orders[0]["coupons"].pop("C\\_1\\_0_code")
        return [("missing", "coupons", "C_1_0", None), ("extra", "coupons", "C\\_1\\_0", "code")]

    for change in (change_cells, move_row, drop_document):
        check(target, change)


@pytest.mark.parametrize("form", ["jsonl", "ejson", "bson", "columns"])
def test_damaged_files(transvase, form):
    shop.create(transvase)
    target = shop.Folder(transvase, form)
    path = target.path("orders")
    whole = path.read_bytes()

    path.write_bytes(whole[:-9])
    assert shop.differences(target) == [("malformed", "orders", None, None),
                                        ("missing", "orders", shop.ORDERS, None)]
    path.write_bytes(whole + target.encode(transvase.documents(
        transvase.write("whole" + path.suffix, whole), extended=form == "ejson")[2]))
    assert shop.differences(target) == [("doubled", "orders", 3, None)]
    path.unlink()
    assert shop.differences(target)[0] == ("missing", "orders", None, None)

    rng = random.Random(form)
    # The last digit of a float, or the spelling of a subtype, may change and mean the same.
    places = [at for at in range(len(whole)) if not whole[at:at + 1].isdigit()]
    for at in rng.sample(places, 12):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:])
        assert shop.differences(target), at
