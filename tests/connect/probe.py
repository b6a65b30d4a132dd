"""Calls a driver directly, through probe.c. A value is None or "kind:text", as in "integer:12"."""

import json
import subprocess

import support


class DriverError(Exception):
    """`code` is "input", "system" or "cancelled"."""

    def __init__(self, reply):
        super().__init__(reply["error"])
        self.code = reply["code"]


def postgres_over_odbc(database):
    return ("odbc:Driver=PostgreSQL Unicode;Server=127.0.0.1;UID=postgres;"
            f"Port={database.server.port};Database={database.name}")


class Probe:
    """An open source, for a `with` block. `tables` maps each name to its description."""

    def __init__(self, place, threads=3, snapshot=None, env=None, launcher=()):
        self.process = subprocess.Popen(
            [*launcher, support.BUILD / "tests/connect-probe"], env=support.environment(
                {"CHARSET": "UTF-8", **(env or {})}),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        try:
            self.opened = self.ask(open=str(place), threads=threads, snapshot=snapshot)
        except DriverError:
            self.close()
            raise
        self.tables = self.opened["tables"]

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def close(self):
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0

    def ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        self.notes = reply["notes"]
        if "error" in reply:
            raise DriverError(reply)
        return reply

    def parts(self, table, *columns, compare_as=None):
        return self.ask(scan=table, columns=columns, compare_as=compare_as)["parts"]

    def rows(self, table, *columns, compare_as=None):
        return [row for part in self.parts(table, *columns, compare_as=compare_as) for row in part]

    def column(self, table, column, compare_as=None):
        return [value for value, in self.rows(table, column, compare_as=compare_as)]

    def types(self, table):
        return {column["name"]: column["type"] for column in self.tables[table]["columns"]}

    def matches(self, table, column, target, target_column):
        """For each row of `table`, the position of the row of `target` that it joins, or None."""
        rule = [target, target_column]
        keys = self.column(target, target_column, compare_as=rule)
        return [keys.index(key) if key is not None and key in keys else None
                for key in self.column(table, column, compare_as=rule)]

    def query(self, sql, *parameters):
        return self.ask(query=sql, parameters=parameters)["rows"]
