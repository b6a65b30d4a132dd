"""calibrate, predict and advise."""

import json

import pytest

from cluster import jobs

ORDERS = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, shop INT);
CREATE TABLE lines (order_id INT REFERENCES orders, item INT);
CREATE TABLE shops (id INTEGER PRIMARY KEY, city TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
INSERT INTO orders SELECT i, CASE WHEN i % 5 < 3 THEN 7 ELSE i % 50 END FROM n;
INSERT INTO lines SELECT id, id % 97 FROM orders UNION ALL SELECT id, id % 89 FROM orders;
INSERT INTO shops SELECT DISTINCT shop, 'city ' || (shop % 5) FROM orders;
"""
JOINED = ("SELECT o.id, city, count(*) FROM lines l JOIN orders o ON o.id = l.order_id "
          "JOIN shops s ON s.id = o.shop GROUP BY o.id, city HAVING count(*) > 2")


def test_the_simple_model_is_its_formula(transvase):
    jobs.stock_example(transvase)
    result = transvase.json("cluster", "predict", "-n", 16, "--buffer", "8K", "--set", "d=1e-6",
                            "--set", "g=1e-5", "--set", "l=1e-2", "--rows", "sales=16e6")
    first = result["queries"]["stock_loss"]["supersteps"][0]
    terms = first["terms"]
    assert "GROUP BY" in first["sql"] and not result["model"]["calibrated"]
    assert terms["d"] == 2 * 10**6 and terms["l"] == -(-terms["g"] // 1024) > 1
    assert first["simple_seconds"] == pytest.approx(
        (terms["d"] + terms["w"]) * 1e-6 + terms["g"] * 1e-5 + terms["l"] * 1e-2, rel=1e-4)
    assert first["predicted_seconds"] == pytest.approx(
        sum(terms[name] * price for name, price in result["model"]["parameters"].items()), rel=1e-4)
    assert "defaults" in result["notes"][0] and not (transvase.folder / "nodes").exists()


def test_the_network_decides_how_far_it_scales(transvase):
    jobs.stock_example(transvase)
    linear, log = (transvase.json("cluster", "predict", "--network", network, "--rows", "sales=1e8")
                   ["curve"] for network in ["linear", "log"])
    assert (linear[0]["speed_up"], linear[-1]["ranks"]) == (1, 1000)
    assert 1 < linear[-1]["speed_up"] < log[-1]["speed_up"] / 2
    assert "superstep 2" in transvase("cluster", "predict").stdout


def test_a_join_moves_the_cheaper_side(transvase):
    transvase.sqlite(ORDERS)
    transvase.project(sources={"shop": "shop.db"}, cluster={"layouts": {"dealt": {
        table: "round_robin" for table in ["orders", "lines", "shops"]}}})
    steps = transvase.json("cluster", "predict", "-n", 8, JOINED)["queries"]["q1"]["supersteps"]
    assert "rows of shops, to every rank" in [step["sends"] for step in steps]
    assert "rows of lines, by hash of order_id" in [step["sends"] for step in steps]


def test_advice_brings_joined_rows_together(transvase):
    transvase.sqlite(ORDERS)
    transvase.write("queries.sql", f"{JOINED}; UPDATE shops SET city = 'a'")
    transvase.project(sources={"shop": "shop.db"}, workload="queries.sql",
                      cluster={"layouts": {"by_shop": {"orders": {"hash": "shop"}}}})
    result = transvase.json("cluster", "advise", "-n", 4, "--save", "best")
    best, own = result["layouts"][result["best"]], result["layouts"]["by_shop"]
    assert best["layout"] == {"lines": {"hash": "order_id"}, "orders": {"hash": "id"},
                              "shops": "replicate"}
    assert best["predicted_seconds"] < own["predicted_seconds"] and not best["hot_keys"]
    assert "UPDATE" in best["queries"]["q2"]["unsupported"]
    [hot] = own["hot_keys"]
    assert (hot["column"], hot["value"], round(hot["part_of_rows"], 1)) == ("shop", "7", 0.6)
    assert transvase.json("cluster", "predict", "--layout", "best")["layout"] == best["layout"]
    assert "already has" in transvase.error("cluster", "advise", "--save", "best")


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_calibration_is_saved_and_used(transvase, ranks):
    jobs.stock_example(transvase)
    measured = jobs.run(transvase, ranks, "cluster", "calibrate", "--trial-rows", 2000).json
    assert transvase.query("SELECT name FROM sqlite_schema", "nodes/0.db") == []
    model = transvase.json("cluster", "predict")["model"]
    assert model["calibrated"] and model["parameters"] == measured["parameters"]
    assert all(price > 0 for price in model["parameters"].values())
    for saved, message in [({**measured, "version": 2}, "newer"), ({"version": 1}, "damaged")]:
        transvase.write("transvase.calibration.json", json.dumps(saved))
        assert message in transvase.error("cluster", "predict")
