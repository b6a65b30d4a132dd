"""Migrating to each kind of target, and verifying it: two large tables, then many small ones."""

from collections.abc import Iterator
from pathlib import Path

import shapes
import small_tables
from scenarios import Stage, Step


def fill_and_verify(stage: Stage, label: str, source: Path, target: str,
                    *options: str) -> Iterator[Step]:
    yield f"migrate {label}", stage.run("migrate", source, target, *options)
    yield f"verify {label}", stage.run("verify", source, target)


def play(stage: Stage) -> Iterator[Step]:
    large = shapes.csv_folder("shuffled", shapes.family(stage.scale * 8333))
    for form in ("bson", "ejson", "columns", "csv"):
        yield from fill_and_verify(stage, f"to {form}", large, form, "--format", form)
    yield from fill_and_verify(stage, "to MongoDB", large, stage.new_database("mongo"))
    small = small_tables.csv_folder(stage.scale * 5)
    yield from fill_and_verify(stage, "small tables to a folder", small, "small")
    yield from fill_and_verify(stage, "small tables to MongoDB", small, stage.new_database("mongo"))
