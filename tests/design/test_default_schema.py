"""The schema of a migration with no workload and no project file."""

import pytest

PARENTS = """CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE q (id INTEGER PRIMARY KEY);
             INSERT INTO p VALUES (1), (2);"""


def parent_of_c(transvase, *options):
    trees = transvase.json("migrate", "shop.db", "--dry-run", *options)["trees"]
    return next((tree["table"] for tree in trees for child in tree.get("embed", [])
                 if child["table"] == "c"), None)


@pytest.mark.parametrize("columns, parent", [
    ("p INT NOT NULL REFERENCES p", "p"),
    ("p INT REFERENCES p", None),
    ("p INT NOT NULL REFERENCES p, q INT NOT NULL REFERENCES q", None),
    ("p INT REFERENCES p, q INT REFERENCES q, PRIMARY KEY (q, p)", "q"),
    ("a INT REFERENCES p, b INT REFERENCES p, PRIMARY KEY (b, a)", "p"),
    ("p INTEGER PRIMARY KEY REFERENCES p", "p"),
    ("id INTEGER PRIMARY KEY, up INT NOT NULL REFERENCES c", None),
    ("id INTEGER PRIMARY KEY, p INT NOT NULL REFERENCES p); CREATE TABLE d (c REFERENCES c", None),
])
def test_only_what_a_parent_owns_is_embedded(transvase, columns, parent):
    transvase.sqlite(f"{PARENTS} CREATE TABLE c ({columns});")
    assert parent_of_c(transvase) == parent


def test_a_skipped_table_is_no_parent(transvase):
    transvase.sqlite(f"{PARENTS} CREATE TABLE c (p INT NOT NULL REFERENCES p);")
    assert parent_of_c(transvase, "--skip", "p") is None


def children(table, rows, size):
    return f"""CREATE TABLE {table} (p INT NOT NULL REFERENCES p, body TEXT);
        WITH RECURSIVE g (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM g WHERE i < {rows})
        INSERT INTO {table} SELECT 1, hex(zeroblob({size // 2})) FROM g;"""


@pytest.mark.parametrize("rows, size, parent",
                         [(1000, 10, "p"), (1001, 10, None), (9, 100000, "p"), (11, 100000, None)])
def test_the_largest_parent_decides(transvase, rows, size, parent):
    transvase.sqlite(PARENTS + children("c", rows, size))
    assert parent_of_c(transvase) == parent


@pytest.mark.parametrize("tables, rows, size", [(1, 5000, 4000), (18, 1, 1000000)])
def test_a_popular_parent_stays_within_the_limit(transvase, tmp_path, tables, rows, size):
    transvase.sqlite(PARENTS + "".join(children(f"c{n}", rows, size) for n in range(tables)))
    report = transvase.json("migrate", "shop.db", "out", "--format", "bson", "--verify")
    assert report["collections"]["p"]["bytes"] < 16 << 20
    assert sum(count["read"] for count in report["tables"].values()) == tables * rows + 2
    assert any("is not embedded" in note for note in report["notes"])


def test_a_wrong_guess_keeps_the_design_and_its_notes(transvase):
    rows = 30000
    transvase.write("in/p.csv", "id,n\n" + "".join(f"{i},{i}\n" for i in range(rows)) + "0,x\n")
    transvase.write("in/q.csv", "id\n1\n")
    transvase.write("in/c.csv", "q,n\n" + "1,1\n" * rows + "1,x\n")
    report = transvase.json("migrate", "in", "out", "--verify", "--key", "p(id)", "--key", "q(id)",
                            "--key", "c(q, n)", "--link", "c(q) -> q(id)")
    assert report["equal"] and set(report["collections"]) == {"p", "q", "c"}
    assert sum('"c" is not embedded' in note for note in report["notes"]) == 1
