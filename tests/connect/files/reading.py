"""Reads files as a user does: by migrating them."""

import json
import shutil


def migrate(transvase, place, *options, **settings):
    """Each table's rows, with fractions as their exact digits in a tuple; and the notes."""
    out = transvase.folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    report = transvase.json("migrate", place, out, *options, **settings)
    tables = {}
    for name in report["collections"]:
        lines = (out / f"{name}.jsonl").read_bytes().splitlines()
        tables[name] = [json.loads(line, parse_float=exact) for line in lines]
        for row in tables[name]:
            del row["_id"]
    return tables, "\n".join(report["notes"])


def exact(digits):
    return ("number", digits)


def read(transvase, content, *options, name="t.csv", **settings):
    return migrate(transvase, transvase.write(name, content), *options, **settings)[0]["t"]


def refusal(transvase, content, *options, name="t.csv", **settings):
    message = transvase.error("migrate", transvase.write(name, content), "refused", *options,
                              **settings)
    assert not list(transvase.folder.glob("refused/*.jsonl"))
    return message


def parts_of(size):
    return {"TRANSVASE_PART_BYTES": str(size)}
