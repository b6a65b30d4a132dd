"""A column's type holds for the whole file, and no guess loses anything."""

import datetime
import random

import pytest

from connect.files.reading import exact, migrate, read, refusal

SAME = Ellipsis
FILLER = 3000  # rows: more than are sampled


def table(cells, separator=","):
    return f"id{separator}v\n" + "".join(
        f'{n}{separator}"{cell}"\n' if separator in cell else f"{n}{separator}{cell}\n"
        for n, cell in enumerate(cells))


def column(transvase, cells, *options, separator=","):
    return [row["v"] for row in read(transvase, table(cells, separator), *options)]


def numbers(*digits):
    return [exact(each) if "." in each else int(each) for each in digits]


@pytest.mark.parametrize("cells, expected", [
    (["0", "-12", " 5 ", "9223372036854775807", ""], [0, -12, 5, 2 ** 63 - 1, None]),
    (["1", "2.50", ".5", "1.5e-05", "1.25E+03"], numbers("1", "2.50", "0.5", "0.000015", "1250")),
    (["1,234.50", "12,34,567.5", "(17.50)", "3.25-"],
     numbers("1234.50", "1234567.5", "-17.50", "-3.25")),
    (["1,234,567", "1,234"], [1234567, 1234]),
    (["1.234,5", "1 234,5", "1\u00a0234", "1.234"], numbers("1234.5", "1234.5", "1234", "1234")),
    (["1.234", "5.678"], numbers("1.234", "5.678")),
    (["TRUE", "false"], [True, False]),
    (["2024/1/31", "2024-02-29", "5 Mar 2024", "March 6, 2024", "07-MAR-2024"],
     ["2024-01-31", "2024-02-29", "2024-03-05", "2024-03-06", "2024-03-07"]),
    (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
    (["01/02/2024", "2/13/2024"], ["2024-01-02", "2024-02-13"]),
    (["01.02.2024"], ["2024-02-01"]),
    (["2024-01-31", "1/31/2024 12:05 AM", "2024-01-31 1:05:09.5"],
     ["2024-01-31T00:00:00", "2024-01-31T00:05:00", "2024-01-31T01:05:09.500"]),
    (["2024-01-31 10:00:00+02"], ["2024-01-31T08:00:00Z"]),
    *[(["1", code], SAME) for code in (
        "007", "1e3", "+1555", "-0", "1.", "12345678901234567890", "555 123 456", "0x1F", "NaN",
        "192.168.100.200", "123.456.789", "1,2,3", "true", "2024-01-31")],
    *[(["2024-01-31", other], SAME) for other in (
        "2023-02-29", "0000-00-00", "1/2/24", "1.2.3", "2024-01-31T10:00:00Z",
        "2024-01-31T10:00:00.1234567")],
    (["1.5", "1,5"], SAME),
    (["13/01/2024", "01/13/2024"], SAME),
    (["true", "yes"], SAME),
], ids=str)
def test_guesses(transvase, cells, expected):
    assert column(transvase, cells) == (cells if expected is SAME else expected)


@pytest.mark.parametrize("cell, separator, answers", [
    ("01/02/2024", ",", {"--date-order=dmy": "2024-02-01", "--date-order=mdy": "2024-01-02"}),
    ("1,234", ",", {"--decimal=point": 1234, "--decimal=comma": exact("1.234")}),
    ("1.234", ";", {"--decimal=,": 1234, "--decimal=.": exact("1.234")}),
])
def test_what_is_ambiguous_needs_an_option(transvase, cell, separator, answers):
    message = refusal(transvase, table(["", cell], separator))
    assert "t.csv:3" in message and cell in message
    for option, expected in {**answers, "--type=t.v=text": cell}.items():
        assert option.split("=")[0] in message
        assert column(transvase, [cell], option, separator=separator) == [expected]


def test_other_columns_settle_a_doubt(transvase):
    assert read(transvase, "a;b;c;d\n1.234;0,5;01/02/2024;01/31/2024\n") == [
        {"a": 1234, "b": exact("0.5"), "c": "2024-01-02", "d": "2024-01-31"}]


@pytest.mark.parametrize("usual, last, options", [
    ("1", "2.5", []), ("1", "007", []), ("1", "-0", []), ("1", '""', []), ("1.5", "n/a", []),
    ("", "12", []), ("1", "1,234,567", []), ("1.234", "1,5", []), ("true", "t", []),
    ("2024-01-31", "2024-01-31 10:00", []), ("2024-01-31", "31/01/2024", []),
    ("01/02/2024", "01/13/2024", []), ("12345678901234567890", "0.5", []),
    ("1", "5000000000", ["--type=t.v=int"]), ("1", "1,5", ["--type=t.v=decimal"]),
    ("2024-01-31", "31/01/2024", ["--type=t.v=date"]),
])
def test_a_late_value_counts_as_an_early_one_does(transvase, usual, last, options):
    first, second = column(transvase, [usual, last], *options)
    assert column(transvase, [usual] * FILLER * 2 + [last], *options) == \
        [first] * FILLER * 2 + [second]


def test_the_value_that_made_a_column_text_is_named(transvase):
    _, notes = migrate(transvase, transvase.write("t.csv", table(["1.5"] * FILLER + ["n/a"])))
    assert "\"v\" is read as text, since it holds 'n/a'" in notes


@pytest.mark.parametrize("kind, cells, expected", [
    ("integer", ["007", "+5", "2.0", "2.5", "n/a"], [7, 5, 2, "2.5", "n/a"]),
    ("float", ["1e3", "0,5"], [exact("1000.0"), exact("0.5")]),
    ("boolean", ["t", "0", "Yes", "7"], [True, False, True, "7"]),
    ("date", ["31/01/24", "0000-00-00"], ["2024-01-31", "0000-00-00"]),
    ("json", ["[1]", "{", '1 "'], [[1], "{", '1 "']),
    ("binary", ["\\x00ff", "AP8="], ["AP8=", "AP8="]),
])
def test_declared_types_keep_misfits_as_text(transvase, kind, cells, expected):
    assert column(transvase, cells, f"--type=t.v={kind}") == expected


def test_a_wrong_type_or_column_is_named(transvase):
    assert '"t.v"' in refusal(transvase, table(["1"]), "--type=t.w=text")
    assert "colour" in refusal(transvase, table(["1"]), "--type=t.v=colour")


def test_plain_values_agree_with_python(transvase):
    chance = random.Random(1)
    rows = []
    for _ in range(4000):
        whole = chance.randrange(10 ** chance.randrange(1, 19)) * chance.choice([1, 1, -1])
        price = f"{chance.randrange(10 ** chance.randrange(8))}.{chance.randrange(100)}"
        day = datetime.date.fromordinal(chance.randrange(1, 3652059)).isoformat()
        rows.append({"n": whole, "price": exact(price), "day": day})
    text = "".join(f"{row['n']},{row['price'][1]},{row['day']}\n" for row in rows)
    assert read(transvase, "n,price,day\n" + text) == rows


@pytest.mark.parametrize("filler", [0, FILLER * 2])
def test_both_ends_of_a_link_get_one_type(transvase, filler):
    transvase.write("in/part.csv", "code\n7\n" + "8\n" * filler * 2 + "007\n")
    transvase.write("in/use.csv", "id,code\n1,7\n")
    transvase.project(sources={"s": {"at": "in", "links": ["use(code) -> part(code)"]}},
                      schemas={"s": [{"table": "part", "embed": [{"table": "use", "as": "uses"}]}]})
    transvase("migrate", "--to", "out")
    parts = transvase.documents("out/part.jsonl")
    assert (parts[0]["uses"], parts[-1]["uses"]) == ([{"id": 1, "code": "7"}], [])
