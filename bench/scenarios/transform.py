"""Transforms and queries of 10,000 payments a scale: a CSV file in no order, with text keys."""

from collections.abc import Iterator

import shop
from scenarios import Stage, Step
from timing import measure, tool

FILES = """
COPY (SELECT 'P-' || hash(i) AS payment, 'acct-' || hash(i, 1) % {accounts} AS account,
             ['card', 'cash', 'wire', NULL][1 + (hash(i, 2) % 4)::INT] AS method,
             DATE '2020-01-01' + (hash(i, 3) % 1500)::INT AS paid_on,
             (hash(i, 4) % 100000 / 100)::DECIMAL(9,2) AS amount, hash(i, 5) % 1000 / 7 AS risk,
             repeat('Memo ', (hash(i, 6) % 12)::INT) || i AS memo
      FROM range({rows}) AS t(i)) TO 'payments.csv';
COPY (SELECT 'acct-' || i AS account, 'Region ' || hash(i) % 40 AS region
      FROM range({accounts}) AS t(i)) TO 'accounts.csv';
"""
MAP = {"map": ["payment", "paid_on", {"from": "amount", "cast": "decimal(12,2)"},
               {"to": "label", "sql": "upper(account) || '/' || coalesce(method, 'none')"}]}
TOTALS = [{"to": "payments", "sql": "count(*)"}, {"to": "total", "sql": "sum(amount)"},
          {"to": "latest", "sql": "max(paid_on)"}]
STEPS: dict[str, object] = {
    "a map": MAP,
    "a filter": {"filter": "memo LIKE '%Memo Memo%' AND amount > 500"},
    "a reduce to 4 groups": {"reduce": {"by": "method", "map": TOTALS}},
    "a reduce to a group for 5 rows": {"reduce": {"by": "account", "map": TOTALS}},
    "a reduce that collects lists": {"reduce": {"by": "account", "map": [
        {"from": ["payment", "amount"], "to": "payments", "collect": True}]}},
    "a JavaScript map": {"map": ["payment", {
        "from": ["memo", "risk"], "to": "score", "js": "return row.memo.length * row.risk;"}]},
}
QUERIES = {
    "a scan": "SELECT count(*), avg(risk) FROM payments WHERE paid_on > '2022-01-01'",
    "groups": "SELECT account, sum(amount) FROM payments GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
    "a join": "SELECT region, method, sum(amount) FROM payments JOIN accounts USING (account)"
              " GROUP BY 1, 2",
    "a window": "SELECT count(*) FROM (SELECT rank() OVER (PARTITION BY account ORDER BY paid_on)"
                " AS n FROM payments) AS ranked WHERE n = 1",
}


def play(stage: Stage) -> Iterator[Step]:
    rows = 10_000 * stage.scale
    data = shop.made_once(f"payments-{rows}", lambda folder: measure(
        [tool("duckdb"), "-c", FILES.format(rows=rows, accounts=rows // 5)], folder))

    def transform(label: str, step: object, to: str) -> Step:
        stage.project(sources={"bank": str(data)}, transforms={
            "result": {"from": "payments", "steps": [step], "to": {"at": to, "mode": "replace"}}})
        return f"`transform`, {label}", stage.run("transform")

    for label, step in STEPS.items():
        yield transform(f"{label}, to CSV", step, "result.csv")
    yield transform("a map, to SQLite", MAP, "result.db")
    yield transform("a map, to PostgreSQL", MAP, stage.new_database("postgres"))
    yield transform("a map, to MySQL", MAP, stage.new_database("mysql"))
    for label, query in QUERIES.items():
        yield f"`sql`, {label}", stage.run("sql", data, query)
