"""The BSON and Extended JSON encoders, against Python's bson on random values."""

import decimal
import json
import random

import bson
import pytest

LETTERS = 'ab Z09"\\/\n\t\x01\x7fé€😀'


def random_decimal(chance):
    length = chance.choice([1, 2, 9, 18, 19, 20, 33, 34, 36])
    digits = "".join(chance.choices("0123456789", k=length))
    point = chance.randint(0, len(digits))
    whole = digits[:point].lstrip("0") or "0"
    fraction = "0" * chance.choice([0, 0, 0, 40]) + digits[point:]
    text = f"{whole}.{fraction}" if fraction else whole
    return chance.choice(["", "-"]) + text if decimal.Decimal(text) else text


def random_text(chance):
    return "".join(chance.choices(LETTERS, k=chance.randint(0, 20)))


def random_json(chance, depth=0):
    kind = chance.randrange(6 if depth < 4 else 4)
    if kind == 4:
        return [random_json(chance, depth + 1) for _ in range(chance.choice([0, 1, 3, 12]))]
    if kind == 5:
        return {random_text(chance): random_json(chance, depth + 1) for _ in range(3)}
    bits = chance.choice([3, 31, 32, 53, 63])
    return [chance.choice([None, True, False]), chance.randrange(-2**bits, 2**bits),
            random_text(chance), chance.uniform(-1, 1) * 10.0 ** chance.randint(-30, 30)][kind]


def stored(transvase, form, *arguments):
    transvase("migrate", *arguments, "out", "--format", form, "--verify")
    name = "out/t.bson" if form == "bson" else "out/t.jsonl"
    return [document["v"] for document in transvase.documents(name, extended=True)]


def plain(value):
    """A fraction may be stored as a double or as a Decimal128, so long as its value is kept."""
    if isinstance(value, dict):
        return [(key, plain(member)) for key, member in value.items()]
    if isinstance(value, list):
        return tuple(map(plain, value))
    if isinstance(value, bson.Decimal128):
        return value.to_decimal()
    return decimal.Decimal(repr(value)) if isinstance(value, float) else repr(value)


@pytest.mark.parametrize("form", ["bson", "ejson"])
def test_decimals(transvase, form):
    chance = random.Random(1)
    texts = [random_decimal(chance) for _ in range(3000)]
    transvase.write("t.csv", "v\n" + "\n".join(texts))
    values = stored(transvase, form, "--type", "t.v=decimal", "t.csv")
    for text, value in zip(texts, values, strict=True):
        fits = len(text.replace(".", "").strip("-0")) <= 34
        assert value == (bson.Decimal128(text) if fits else text)


@pytest.mark.parametrize("form", ["bson", "ejson"])
def test_json_values(transvase, form):
    chance = random.Random(2)
    values = [[random_json(chance)] for _ in range(600)]
    transvase.write("t.jsonl", "\n".join(
        json.dumps({"v": value}, ensure_ascii=chance.random() < 0.5) for value in values))
    for value, found in zip(values, stored(transvase, form, "t.jsonl"), strict=True):
        assert plain(found) == plain(value)
