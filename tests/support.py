"""What the tests share besides fixtures: running the program, and making and reading its files."""

import contextlib
import decimal
import json
import os
import re
import sqlite3
import subprocess
import textwrap
from pathlib import Path

import bson
import pytest
import yaml
from bson import json_util

import servers

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("TRANSVASE_BUILD", "build")
PROGRAM = BUILD / "transvase"
SANITIZER_REPORT = re.compile(r"(Address|Leak|Thread|UndefinedBehavior)Sanitizer|: runtime error: "
                              r"|GLib-(CRITICAL|WARNING)")


def unavailable(reason):
    """Skips the test, but in CI, where everything must run, fails it."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def tool(name):
    """The path of a program such as mongorestore."""
    try:
        return servers.find_program(name)
    except servers.Missing as missing:
        unavailable(str(missing))


def server(kind):
    """The run's "postgres", "mysql" or "mongo" server."""
    try:
        return servers.KINDS[kind](os.environ[servers.FOLDER_VARIABLE])
    except servers.Missing as missing:
        unavailable(str(missing))


def environment(extra=None):
    """For our own programs: GLib's warnings are fatal, and a sanitizer sees every allocation."""
    return {**os.environ, "G_DEBUG": "fatal-warnings", "G_SLICE": "always-malloc",
            "UBSAN_OPTIONS": "print_stacktrace=1", **(extra or {})}


class Result:
    def __init__(self, done):
        self.status = done.returncode
        self.stdout = done.stdout.decode(errors="replace")
        self.stderr = done.stderr.decode(errors="replace")

    @property
    def json(self):
        return json.loads(self.stdout)


class Runner:
    """Runs transvase in `folder`. Paths given to any method are relative to that folder."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, env=None, input=b"", timeout=120, **options):
        """Fails the test unless the exit status is `status` (None accepts any)."""
        __tracebackhide__ = True
        command = [str(part) for part in (PROGRAM, *arguments)]
        options.setdefault("cwd", self.folder)
        result = Result(subprocess.run(
            command, env=environment(env), capture_output=True, timeout=timeout,
            input=input.encode() if isinstance(input, str) else input, **options))
        if SANITIZER_REPORT.search(result.stderr) or status not in (None, result.status):
            pytest.fail(f"{' '.join(command)}\nexit status {result.status}, expected {status}\n"
                        f"{result.stdout[:4000]}\n{result.stderr[:12000]}")
        return result

    def json(self, *arguments, **options):
        """Adds --json, and returns the parsed result."""
        __tracebackhide__ = True
        return self(*arguments, "--json", **options).json

    def error(self, *arguments, status=2, **options):
        """Expects a failure, and returns its message."""
        __tracebackhide__ = True
        return self(*arguments, status=status, **options).stderr

    def start(self, *arguments, env=None, **options):
        """A running process with text pipes, which the caller must end."""
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                   "text": True, **options}
        return subprocess.Popen([PROGRAM, *map(str, arguments)], env=environment(env), **options)

    def write(self, name, content):
        """Writes text or bytes exactly, making folders as needed, and returns the path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def sqlite(self, sql, name="shop.db"):
        """Runs a script in a SQLite file, which may be new, and returns the path."""
        with contextlib.closing(sqlite3.connect(self.folder / name)) as connection:
            connection.executescript("PRAGMA synchronous = OFF;" + sql)
        return self.folder / name

    def query(self, sql, name="shop.db"):
        """A SQLite file's answer, as a list of tuples."""
        with contextlib.closing(sqlite3.connect(self.folder / name)) as connection:
            return connection.execute(sql).fetchall()

    def project(self, text=None, name="transvase.yaml", **sections):
        """Writes a project file: `text` without its indentation, or else `sections`."""
        if text is not None:
            return self.write(name, textwrap.dedent(text).lstrip("\n"))
        # Through JSON, so that paths become text and shared objects do not become aliases.
        plain = json.loads(json.dumps({"version": 1, **sections}, default=str))
        return self.write(name, yaml.safe_dump(plain, sort_keys=False, allow_unicode=True))

    def documents(self, name, extended=False, exact=False):
        """The documents of a .bson or .jsonl file. `extended` reads Extended JSON; `exact` reads
        plain JSON's fractions as Decimal."""
        path = self.folder / name
        if path.suffix == ".bson":
            return bson.decode_all(path.read_bytes())
        lines = path.read_bytes().splitlines()
        if extended:
            naive = json_util.JSONOptions(tz_aware=False)
            return [json_util.loads(line, json_options=naive) for line in lines]
        return [json.loads(line, parse_float=decimal.Decimal if exact else float) for line in lines]
