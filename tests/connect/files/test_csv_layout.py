"""CSV as people save it: separators, headers, quotes, encodings and ragged rows."""

import csv
import io
import json
import os
import random

import pytest

from connect.files.reading import exact, migrate, parts_of, read, refusal
from connect.probe import DriverError, Probe

CLEAN = [{"id": 1, "name": "Zoë", "price": exact("1.50")},
         {"id": 2, "name": "Al", "price": exact("20.25")}]
PLAIN = "id,name,price\n1,Zoë,1.50\n2,Al,20.25\n"
SAVED = {
    "no last line end": PLAIN[:-1],
    "bom and crlf": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "bom before a quote": '\ufeff"id"' + PLAIN[2:],
    "cr": PLAIN.replace("\n", "\r"),
    "cr cr lf": PLAIN.replace("\n", "\r\r\n"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'id,name,price\n1,Zoë,"1,50"\n2,Al,"20,25"\n',
    "sep line": "sep=:\n" + PLAIN.replace(",", ":"),
    "blank rows": "\n\n" + PLAIN.replace("\n", "\n\n  \n"),
    "rows of separators": ",,\n" + PLAIN.replace("\n", "\n,,\n"),
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "trailing separators below": "id,name,price\n1,Zoë,1.50,\n2,Al,20.25,\n",
    "title": "Prices\n" + PLAIN,
    "titles with commas": "Prices, by name\nMade on 2024-01-31\nBy Al\n\n" + PLAIN,
    "padded title": "Prices,,\n,,\n" + PLAIN,
    "spaced header": " id , name,price\u00a0\n" + PLAIN[14:],
    "spaces after separators": PLAIN.replace(",", ", "),
    "spaces before quotes": 'id, "name", price\n1,   "Zoë", 1.50\n2,"Al", 20.25\n',
    "all quoted": '"id","name","price"\n"1","Zoë","1.50"\n"","",""\n"2","Al","20.25"\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_reads_as_the_clean_file(transvase, form):
    assert read(transvase, SAVED[form], env=parts_of(5)) == CLEAN


def test_what_is_left_out_is_noted(transvase):
    _, notes = migrate(transvase, transvase.write("t.csv", "Prices\n\n" + PLAIN + ",,\n"))
    assert "header is on line 3" in notes and "nothing but separators" in notes


@pytest.mark.parametrize("content, options", [
    (PLAIN.replace(",", "~"), ["--separator", "~"]),
    ("a,b,c\nd,e,f\n" + PLAIN, ["--header-line", "3"]),
    (PLAIN.replace("Al", "'Al'"), ["--quote", "'"]),
    (PLAIN + "3,x\n", ["--ragged", "skip"]),
    (PLAIN.encode("cp1252"), ["--encoding", "windows-1252"]),
    (PLAIN.encode("utf-16"), ["--encoding", "utf-16"]),
    (("\ufeff" + PLAIN).encode("utf-16-be"), ["--encoding", "utf-16be"]),
])
def test_options(transvase, content, options):
    assert read(transvase, content, *options) == CLEAN


def test_an_encoding_across_many_blocks(transvase):
    rows = [{"n": n, "text": "日本語" * (n % 7 + 1)} for n in range(12000)]
    text = "n,text\n" + "".join(f"{row['n']},{row['text']}\n" for row in rows)
    assert read(transvase, text.encode("shift_jis"), "--encoding", "shift_jis") == rows


@pytest.mark.parametrize("content, options, words", [
    (PLAIN.encode("cp1252"), [], ["t.csv:2", "0xEB", "--encoding"]),
    (b"n\xe4me\n1\n", [], ["t.csv:1", "--encoding"]),
    (PLAIN.encode("utf-16"), [], ["t.csv:1", "UTF-16", "--encoding"]),
    (PLAIN.encode("utf-16-le"), [], ["t.csv:1", "UTF-16", "--encoding"]),
    (b"a\nb\n\x81\n", ["--encoding", "windows-1252"], ["t.csv:3", "windows-1252"]),
    (PLAIN, ["--encoding", "klingon"], ['no encoding "klingon"']),
    (PLAIN + '3,"open,1\n4,x,2\n', [], ["t.csv:4", "never closed"]),
    (PLAIN + '3,"open,1\n4,"x",2\n', [], ["t.csv:4", "closing", "--quote none"]),
    ('"id,name\n1,x\n', [], ["t.csv:1", "quote"]),
    ("1,Al\n2,Bo\n", [], ["t.csv:1", "--header-line 0"]),
    ("a,b\n1,2,3\n4,5,6\n", [], ["t.csv:2", "3 fields"]),
    ("a,b,c\n1,x,y\n2,Smith, Al,\n", [], ["t.csv:3", "4 fields"]),
    ("", [], ["t.csv is empty"]),
    (PLAIN, ["--header-line", "9"], ["no header on line 9"]),
    (PLAIN, ["--separator", "ab"], ["separator", "one character"]),
    (PLAIN, ["--date-order", "x"], ["dmy or mdy"]),
])
def test_messages_name_the_cause(transvase, content, options, words):
    message = refusal(transvase, content, *options)
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_ragged_rows_are_listed_alike_at_any_thread_count(transvase, end):
    lines = ["id;a;b"] + [f"{n};x;y" for n in range(2, 60)]
    lines[2], lines[3], lines[49] = "3;p;q;r", "4;p", "50"
    messages = {refusal(transvase, end.join(lines), "--threads", threads, env=parts_of(size))
                for threads, size in [(1, 1000), (4, 11)]}
    assert len(messages) == 1
    assert "line 3: the row has 4 fields, but the header has 3; also line 4 has 2, line 50 has 1" \
        in messages.pop()


def test_short_rows_can_be_padded(transvase):
    assert read(transvase, "a,b,c\n1\n2,x\n3,y,z\n4", "--ragged", "pad") == [
        {"a": 1, "b": None, "c": None}, {"a": 2, "b": "x", "c": None},
        {"a": 3, "b": "y", "c": "z"}, {"a": 4, "b": None, "c": None}]
    assert "4 fields" in refusal(transvase, "a,b,c\n1,2,3\n1,2,3,4\n", "--ragged", "pad")


def test_text_keeps_its_spaces_and_stray_quotes(transvase):
    assert read(transvase, 'id;a;b\n1; x ;5" disk\n2;a "b" c;\n') == [
        {"id": 1, "a": " x ", "b": '5" disk'}, {"id": 2, "a": 'a "b" c', "b": None}]
    assert read(transvase, 'a\tb\n"Weird" Al\t"\n', "--quote", "none") == [
        {"a": '"Weird" Al', "b": '"'}]


def test_a_space_after_each_separator(transvase):
    assert read(transvase, 'id, name\n1, "Smith, Al"\n2,  b \n3, \n', env=parts_of(3)) == [
        {"id": 1, "name": "Smith, Al"}, {"id": 2, "name": " b "}, {"id": 3, "name": None}]


def test_empty_fields_have_one_rule(transvase):
    assert read(transvase, 'id,a,b,n\n1,,,5\n2,"",,""\n3,x,,\n') == [
        {"id": 1, "a": None, "b": None, "n": "5"}, {"id": 2, "a": "", "b": None, "n": ""},
        {"id": 3, "a": "x", "b": None, "n": None}]
    assert read(transvase, 'a,b\n\\N,"\\N"\n1,\\N\n', "--null-text", "\\N") == [
        {"a": None, "b": "\\N"}, {"a": 1, "b": None}]


@pytest.mark.parametrize("content, options, names", [
    ("a,a,,a_2,A\n1,2,3,4,5\n", [], ["a", "a_3", "column3", "a_2", "A"]),
    (",a\n0,x\n", [], ["column1", "a"]),
    ("a,\nx,y\n", [], ["a", "column2"]),
    ("name\nSmith, Al\nDoe, Bo\n", [], ["name"]),
    ("Sales\nland,2023,2024\nx,1,2\n", [], ["land", "2023", "2024"]),
    ("1,Al\n", ["--header-line", "0"], ["column1", "column2"]),
    ("0,1\n5,6\n", ["--header-line", "1"], ["0", "1"]),
])
def test_column_names(transvase, content, options, names):
    assert list(read(transvase, content, *options)[0]) == names


def test_csv_spectrum(transvase, samples):
    files = sorted((samples / "csv-spectrum/csvs").glob("*.csv"))
    assert len(files) >= 10
    for path in files:
        expected = json.loads((samples / "csv-spectrum/json" / f"{path.stem}.json").read_bytes())
        if path.stem == "location_coordinates":  # its answer has another telephone number
            with path.open(encoding="utf-8", newline="") as file:
                expected = list(csv.DictReader(file))
        types = [f"--type={path.stem}.{name}=text" for name in expected[0]]
        assert migrate(transvase, path, *types)[0][path.stem] == expected, path.name


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_python_wherever_parts_are_cut(transvase, seed):
    chance = random.Random(seed)
    separator, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"])
    pieces = [*',;\t|"\n\r é😀', '""', "\r\n", "text", "long " * 30]

    def field():
        text = "".join(chance.choices(pieces, k=chance.randrange(5)))
        if chance.random() < 0.6:
            return '"' + text.replace('"', '""') + '"'
        return "x" + "".join(letter for letter in text if letter not in separator + "\r\n")

    lines = [["a", "b", "c"]] + [[f"r{n}", field(), field()] for n in range(700)]
    text = end.join(separator.join(line) for line in lines) + end * (seed % 2)
    expected = list(csv.DictReader(io.StringIO(text, newline=""), delimiter=separator))
    size = [3, 7, 64, 65, 200, 5000][seed % 6]
    assert read(transvase, text, "--threads", seed % 4 + 1, env=parts_of(size)) == expected


def test_a_value_longer_than_many_parts(transvase):
    long = 'a,"\n' * 500_000
    text = 'id,body\n1,"' + long.replace('"', '""') + '"\n2,x\n'
    assert read(transvase, text) == [{"id": 1, "body": long}, {"id": 2, "body": "x"}]


def test_a_row_past_the_limit_is_refused(transvase):
    path = transvase.write("t.csv", "id,body\n" + "1,x\n" * 5000 + '2,"')
    os.truncate(path, 300 << 20)
    message = transvase.error("migrate", path, "out", "--threads", 1)
    assert "t.csv:5002" in message and "256 MiB" in message


@pytest.mark.parametrize("name, text", [("t.csv", "a\n1\n"), ("t.jsonl", '{"a":1}\n')])
def test_a_file_that_changes_between_scans(transvase, name, text):
    path = transvase.write(name, text)
    with Probe(path) as source:
        assert source.column("t", "a") == ["integer:1"]
        path.write_text(text.replace("1", "2"))
        os.utime(path, (1, 1))
        with pytest.raises(DriverError, match="changed while"):
            source.rows("t")


def test_a_folder(transvase):
    for name in ("a.csv", "B.TSV", "._a.csv", "~$a.csv", "notes.txt", "sub.csv/c.csv"):
        transvase.write(f"in/{name}", "n\n1\n")
    transvase.write("in/empty.csv", "")
    transvase.write("in/bare.csv", "n,m")
    tables, notes = migrate(transvase, "in")
    assert tables == {"a": [{"n": 1}], "B": [{"n": 1}], "bare": []}
    assert "empty.csv is empty" in notes
    transvase.write("in/a.jsonl", "{}")
    assert 'both be the table "a"' in transvase.error("inspect", "in")
