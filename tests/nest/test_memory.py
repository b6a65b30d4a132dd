"""Outsize documents, and the same bytes under any --memory."""

import subprocess

import pytest

import support

FAMILY = """
    CREATE TABLE p (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE c (id INTEGER PRIMARY KEY, p_id INT REFERENCES p, body TEXT);
    INSERT INTO p VALUES (1, 'a'), (2, 'b');
"""
MEASURED = pytest.mark.skipif(support.BUILD.name == "sanitized", reason="a sanitizer holds memory")
NESTED = [{"table": "p", "embed": [{"table": "c", "as": "children"}]}]


def insert(table, count, values):
    return (f"WITH RECURSIVE g(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM g WHERE i < {count})"
            f" INSERT INTO {table} SELECT {values} FROM g;")


MILLION_CHILDREN = insert("c", 1000000, "i, 1, printf('%040d', i)")
LONG_VALUE = "INSERT INTO c VALUES (0, 2, hex(zeroblob(50000000)));"


def project(transvase, trees):
    transvase.project(sources={"shop": "shop.db"}, schemas={"s": trees}, migrate={"to": "out"})


def within_400_mb(transvase, *arguments, status=0, threads=2):
    """Returns the run's messages. GNU time keeps this process's memory out of the peak."""
    done = subprocess.run(
        [support.tool("time"), "-f", "%M", support.PROGRAM, *arguments, "--memory", "256M",
         "--threads", str(threads)],
        cwd=transvase.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    assert int(done.stderr.split()[-1]) * 1024 < 400e6
    return done.stderr


@MEASURED
@pytest.mark.parametrize("rows, trees, culprit", [
    (MILLION_CHILDREN, NESTED, '"p" with id = 1'),
    (LONG_VALUE, NESTED, '"p" with id = 2'),
    (LONG_VALUE, [{"table": "c"}], '"c" with id = 0'),
], ids=["million children", "long child", "long root"])
def test_an_outsize_document_works_or_is_named(transvase, rows, trees, culprit):
    transvase.sqlite(FAMILY + rows)
    project(transvase, trees)
    within_400_mb(transvase, "migrate")
    within_400_mb(transvase, "verify")
    message = within_400_mb(transvase, "migrate", "--replace", "--format", "columns", status=2)
    assert culprit in message and "raise --memory" in message


@MEASURED
def test_two_outsize_documents_are_verified_in_turn(transvase):
    transvase.sqlite(FAMILY + MILLION_CHILDREN + LONG_VALUE)
    project(transvase, NESTED)
    within_400_mb(transvase, "migrate", threads=1)
    within_400_mb(transvase, "verify")


@MEASURED
@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "shop.db"])
def test_a_long_value_that_must_be_decoded(transvase, name):
    if name == "shop.db":
        transvase.sqlite("CREATE TABLE t (v BLOB); INSERT INTO t VALUES (zeroblob(95000000));")
    elif name == "t.csv":
        transvase.write(name, b'n,v\n1,"' + b'abcdefg""\n' * 10000000 + b'"\n')
    else:
        transvase.write(name, b'{"v": "' + b"abcdefgh\\n" * 10000000 + b'"}\n')
    within_400_mb(transvase, "migrate", name, "out")
    within_400_mb(transvase, "verify", name, "out")


@pytest.mark.parametrize("form", ["bson", "ejson"])
@pytest.mark.parametrize("trees, words", [
    (NESTED, ['"p" with id = 1', '"children" (170 rows of "c")']),
    ([{"table": "n", "embed": [{"table": "p", "as": "owner", "embed": NESTED[0]["embed"]}]}],
     ['"n" with id = 7', '"owner.children" (170 rows']),
    ([{"table": "p", "embed": [{"table": "n"}, {"table": "c"}]}], ['"c" (170 rows']),
])
def test_a_document_over_16_mib_names_its_array(transvase, tmp_path, form, trees, words):
    transvase.sqlite(FAMILY + insert("c", 170, "i, 1, hex(zeroblob(50000))") + """
        CREATE TABLE n (id INTEGER PRIMARY KEY, p_id INT REFERENCES p);
        INSERT INTO n VALUES (7, 1);""")
    project(transvase, trees)
    message = transvase.error("migrate", "--format", form)
    assert all(word in message for word in [*words, "16.2 MiB"])
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("form", ["jsonl", "bson", "columns"])
def test_the_same_bytes_under_any_memory(transvase, tmp_path, form):
    transvase.sqlite(FAMILY + insert("p", 8000, "i + 2, 'name ' || i") +
                     insert("c", 40000, "i, i * 7919 % 8100, printf('%.*c', i % 90, 'x')"))
    project(transvase, NESTED + [{"table": "c", "embed": [{"table": "p"}]}])
    outputs = []
    for memory, threads in [("1G", 1), ("4M", 2), ("256K", 5)]:
        transvase("migrate", "--to", memory, "--format", form, "--memory", memory,
                  "--threads", threads)
        outputs.append({path.name: path.read_bytes() for path in (tmp_path / memory).iterdir()
                        if not path.name.startswith("_transvase")})
    assert outputs[0] == outputs[1] == outputs[2] != {}


@pytest.mark.parametrize("memory", ["1G", "1M", "64K"])
def test_small_large_and_negative_keys_find_their_children(transvase, memory):
    keys = [*range(-300, 1500), *range(10**12, 10**12 + 1500)]
    transvase.sqlite(FAMILY + "DELETE FROM p;" + "".join(
        f"INSERT INTO p VALUES ({key}, 'x'); INSERT INTO c VALUES ({key}, {key}, 'of {key}');"
        for key in keys).join(["BEGIN;", "COMMIT;"]))
    project(transvase, NESTED)
    transvase("migrate", "--memory", memory)
    assert [[child["body"] for child in parent["children"]]
            for parent in transvase.documents("out/p.jsonl")] == [[f"of {key}"] for key in keys]
