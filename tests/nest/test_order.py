"""The order of an array whose key, declared for a file, does not hold."""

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
