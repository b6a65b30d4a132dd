"""The order of an array whose key, declared for a file, does not hold."""

import random

import pytest


@pytest.mark.parametrize("kind, low, high", [("INTEGER", "9", "10"), ("TEXT", "a", "b")])
@pytest.mark.parametrize("key", ["line", "site, n, line"])
def test_rows_with_one_key_go_by_their_other_columns(transvase, kind, low, high, key):
    transvase.write("shop/schema.sql", f"""
        CREATE TABLE p (site TEXT, n INTEGER, PRIMARY KEY (site, n));
        CREATE TABLE c (site TEXT, n INTEGER, line {kind}, amount INTEGER, PRIMARY KEY ({key}),
                        FOREIGN KEY (site, n) REFERENCES p);""")
    transvase.write("shop/p.csv", "site,n\nx,1\n")
    transvase.write("shop/c.csv", "site,n,line,amount\n" + "".join(
        f"x,1,{line},{amount}\n" for line, amount in [(high, 1), (low, 100), (low, 20), (low, 3)]))
    transvase.project(sources={"shop": "shop"},
                      schemas={"s": [{"table": "p", "embed": [{"table": "c"}]}]})
    transvase("migrate", "--to", "out", "--verify")
    [parent] = transvase.documents("out/p.jsonl")
    assert [child["amount"] for child in parent["c"]] == [3, 20, 100, 1]


@pytest.mark.parametrize("prefix", ["", "customer-number-", "x" * 200])
def test_a_long_array_of_keys_that_start_alike(transvase, prefix):
    chance = random.Random(1)
    rows = [(prefix + "".join(chance.choices("ab", k=chance.randint(1, 20))), n)
            for n in range(3000)] + [(prefix + "a", n) for n in range(3000, 3100)]
    chance.shuffle(rows)
    transvase.write("shop/schema.sql", """CREATE TABLE p (id INTEGER PRIMARY KEY);
        CREATE TABLE c (name TEXT PRIMARY KEY, n INTEGER, p INTEGER REFERENCES p);""")
    transvase.write("shop/p.csv", "id\n1\n")
    transvase.write("shop/c.csv", "name,n,p\n" + "".join(f"{name},{n},1\n" for name, n in rows))
    transvase.project(sources={"shop": "shop"},
                      schemas={"s": [{"table": "p", "embed": [{"table": "c"}]}]})
    transvase("migrate", "--to", "out")
    [parent] = transvase.documents("out/p.jsonl")
    assert [(child["name"], child["n"]) for child in parent["c"]] == sorted(rows)
