"""The thesis's database and experiments."""

import json
import sys

import support

sys.path.append(str(support.ROOT / "bench"))
import gen_dvd  # noqa: E402

EXPERIMENTS = json.loads((support.ROOT / "tests/cases/metrics.json").read_text())["experiments"]


def project(transvase, name, orders=0, **sections):
    """Writes an experiment's project, over empty tables unless there are `orders`."""
    experiment = EXPERIMENTS[name]
    if orders:
        gen_dvd.generate(transvase.folder / "shop", orders, seed=1)
    else:
        transvase.sqlite(gen_dvd.SCHEMA)
    transvase.write("queries.sql", "\n".join(
        f"-- name: {query}\n{sql}" for query, sql in experiment["queries"].items()))
    transvase.project(sources={"shop": "shop" if orders else "shop.db"}, workload="queries.sql",
                      weights=experiment["weights"], **sections)
    return experiment


def shapes(trees):
    """Trees as sorted text, such as "orders(customers, orderlines)"."""
    return sorted(tree["table"]
                  + (f"({', '.join(shapes(tree['embed']))})" if "embed" in tree else "")
                  for tree in trees)
