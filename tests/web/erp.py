"""A made-up schema of 130 tables: ten areas of twelve, around ten tables that all of them share."""

import random

SHARED = ["country", "currency", "company", "site", "employee", "unit", "tax", "account",
          "partner", "product"]
AREAS = ["sales", "purchase", "stock", "payroll", "project", "service", "asset", "quality",
         "shipping", "billing"]
# Each table of an area, and those of the area that it points to.
PARTS = {"type": [], "status": [], "order": ["type", "status"], "line": ["order"],
         "note": ["order"], "approval": ["order"], "charge": ["line"], "batch": ["type"],
         "event": ["batch", "line"], "rule": ["type"], "plan": [], "target": ["plan"]}


def script():
    chance = random.Random(1)
    parents = {name: chance.sample(SHARED[:i], min(i, 1)) for i, name in enumerate(SHARED)}
    for area in AREAS:
        for part, own in PARTS.items():
            shared = chance.sample(SHARED, 1) if part in ("order", "line", "plan") else []
            parents[f"{area}_{part}"] = [f"{area}_{name}" for name in own] + shared
    rows, lines = {}, ["BEGIN;"]
    for table, above in parents.items():
        rows[table] = min(400, 3 * max([rows[name] for name in above], default=3))
        links = "".join(f", {name}_id INTEGER NOT NULL REFERENCES {name}" for name in above)
        lines.append(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, name TEXT{links});")
        for key in range(1, rows[table] + 1):
            keys = "".join(f", {chance.randint(1, rows[name])}" for name in above)
            lines.append(f"INSERT INTO {table} VALUES ({key}, '{table} {key}'{keys});")
    return "\n".join(lines + ["COMMIT;"])


def workload():
    return "".join(f"-- name: {area}_{part}s\nSELECT * FROM {area}_order o JOIN {area}_{part} p "
                   f"ON p.{area}_order_id = o.id WHERE o.id = 3;\n"
                   for area in AREAS for part in ("line", "note"))
