"""A project with corrections, as its users drive it."""

import csv
import io
import json
import shutil


class Desk:
    def __init__(self, transvase, sources, **sections):
        self.transvase = transvase
        self.sources = sources
        self.configure(**sections)

    def configure(self, **sections):
        self.transvase.project(sources=self.sources, **sections)

    def __call__(self, *arguments, user="ana", status=0, **options):
        """Runs `transvase curate`; each keyword is an option."""
        __tracebackhide__ = True
        flags = [part for name, value in options.items()
                 for part in (f"--{name.rstrip('_').replace('_', '-')}", value)]
        return self.transvase.json("curate", *arguments, "--user", user, *flags, status=status)

    def log(self, *arguments, **options):
        """The id of the first operation that the command logs."""
        __tracebackhide__ = True
        return self(*arguments, **options)["operations"][0]["id"]

    def refuse(self, *arguments, **options):
        __tracebackhide__ = True
        result = self(*arguments, status=2, **options)
        return f"{result['error']}\n{result['hint']}"

    def value(self, *cell, **options):
        return self("why", *cell, **options)["value"]

    def statuses(self, **options):
        return {op["id"]: op["status"] for op in self("status", "--all", **options)["operations"]}

    def bulk(self, rows, *arguments, **options):
        """Imports rows, which are dictionaries."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
        return self("import", self.transvase.write("fixes.csv", text.getvalue()), *arguments,
                    **options)

    def migrate(self, *options):
        """Each collection's documents, proved, and the notes."""
        __tracebackhide__ = True
        shutil.rmtree(self.transvase.folder / "out", ignore_errors=True)
        result = self.transvase.json("migrate", "--to", "out/", "--verify", *options)
        self.notes = "\n".join(result["notes"])
        return {name: [json.loads(line) for line in
                       (self.transvase.folder / f"out/{name}.jsonl").read_text().splitlines()]
                for name in result["collections"]}

    def rows(self, table, *options):
        """A table with no links, as tuples."""
        __tracebackhide__ = True
        return [tuple(value for name, value in document.items() if name != "_id")
                for document in self.migrate(*options)[table]]
