"""JSON and JSON Lines as sources."""

import decimal
import json
import random

import pytest

from connect.files.reading import exact, parts_of, read, refusal
from connect.probe import DriverError, Probe

FORMS = {
    "lines": lambda rows: "".join(json.dumps(row) + "\r\n\n" for row in rows),
    "array": lambda rows: "\ufeff" + json.dumps(rows, ensure_ascii=False),
    "indented array": lambda rows: json.dumps(rows, indent=1),
    "indented objects": lambda rows: "".join(json.dumps(row, indent=1) for row in rows),
    "one line, then indented": lambda rows: "\n".join(
        json.dumps(row, indent=0 if number else None) for number, row in enumerate(rows)),
}


@pytest.mark.parametrize("size", [1, 100, 10 ** 6])
@pytest.mark.parametrize("form", FORMS)
def test_agrees_with_python_wherever_parts_are_cut(transvase, form, size):
    chance = random.Random(size)
    values = [None, True, -5, 2 ** 70, "", '},{"\\', "é😀\n", [], {"a": [1, {"b": "]"}]}]
    rows = [{name: chance.choice(values) for name in chance.sample("abcdé", chance.randrange(5))}
            for _ in range(700)] + [{"late": 1}]
    names = list(dict.fromkeys(name for row in rows for name in row))
    found = read(transvase, FORMS[form](rows), "--threads", 3, name="t.json", env=parts_of(size))
    assert found == [{name: row.get(name) for name in names} for row in rows]
    assert list(found[0]) == names


def strictly(text):
    """What Python reads, or None where it is not an array of objects that we take."""
    def pairs(members):
        return members if len(dict(members)) < len(members) else dict(members)

    try:
        rows = json.loads(text, parse_float=decimal.Decimal, object_pairs_hook=pairs)
    except ValueError:
        return None
    return rows if all(isinstance(row, dict) for row in rows) else None


def as_python(value):
    kind, text = value.split(":", 1)
    return text if kind == "text" else strictly(f'[{{"v": {text}}}]')[0]["v"]


@pytest.mark.parametrize("size", [1, 70])
def test_takes_what_python_takes(transvase, size):
    chance = random.Random(size)
    whole = (r'''{"n":-1234567890123456,"long key \u00e9":"a\"\\\/\n plain words",'''
             r''' "d" : 10.25e-1,"t":true}, {"n":0,"d":-0.5,"t":false,"z":null,'''
             r'''"j":[{"a":[-1.5E+3,"\t",null]},{}, []]},{},{"n":12345678901234567}''')
    expected = {}
    for number in range(400):
        at = chance.randrange(len(whole))
        mark = chance.choice(["", *'{}[]",:\\ \n\f\0-+.0e1é'])
        text = f"[{whole[:at]}{mark}{whole[at + chance.randrange(2):]}]"
        transvase.write(f"in/t{number}.json", text)
        expected[f"t{number}"] = strictly(text)
    assert 100 < sum(rows is None for rows in expected.values()) < 350
    with Probe(transvase.folder / "in", env=parts_of(size)) as source:
        for name, rows in expected.items():
            if rows is None:
                with pytest.raises(DriverError):
                    source.rows(name)
                continue
            assert [{key: as_python(value) for key, value in zip(source.types(name), row) if value}
                    for row in source.rows(name)] == [
                {key: value for key, value in row.items() if value is not None} for row in rows]


def test_values_nest_to_any_depth(transvase):
    deep = '[{"a":[' * 100 + "]}]" * 100
    assert read(transvase, f'{{"v": {deep}}}', name="t.jsonl") == [{"v": json.loads(deep)}]
    assert "not valid" in refusal(transvase, f'{{"v": {deep[:-2]}]]}}\n{{}}', name="t.jsonl")


def test_types_and_exact_numbers(transvase):
    text = ('{"n": 1, "d": 1, "t": "007", "j": [1.10], "any": 1, "none": null}\n'
            '{"n": 9007199254740993, "d": 0.1234567890123456789012, "any": "1"}\n{"d": 1.50e2}')
    with Probe(transvase.write("t.jsonl", text)) as source:
        assert source.types("t") == {"n": "bigint", "d": "decimal", "t": "text", "j": "json",
                                     "any": "any", "none": "text"}
    rows = read(transvase, text, name="t.jsonl")
    assert [row["d"] for row in rows] == [1, exact("0.1234567890123456789012"), 150]
    assert (rows[0]["j"], rows[1]["n"]) == ([exact("1.10")], 9007199254740993)


def test_declared_types(transvase):
    assert read(transvase, '[{"a": "2024-01-31"}, {"a": "soon"}]', "--type=t.a=timestamp",
                name="t.json") == [{"a": "2024-01-31T00:00:00"}, {"a": "soon"}]


@pytest.mark.parametrize("line, words", [
    (b'{"a": 1,}', "not valid"), (b'{"a": ', "JSON"), (b'"open', "JSON"), (b"12", "object"),
    (b'{"a": 1, "a": 2}', '"a" twice'), (b'{"a": "\\ud800"}', "surrogate"),
    (b'{"\\udc00": 1}', "surrogate"), (b'{"a": "\xe9"}', "--encoding"),
    (b'{"a": NaN}', "not valid"),
])
def test_faults_name_their_line(transvase, line, words):
    for size, rest in [(4, b"\n"), (1000, b'\n{"a": 1}\n')]:
        message = refusal(transvase, b'{"a": 1}\n\n' + line + rest, name="t.jsonl",
                          env=parts_of(size))
        assert "t.jsonl:3" in message and words in message


@pytest.mark.parametrize("text", ['[{"a": 1},\n{"a": 2}', '[{"a": 1},\n[1]]', '[{"a": 1},\n]'])
def test_a_broken_array(transvase, text):
    assert "t.json:2" in refusal(transvase, text, name="t.json")
