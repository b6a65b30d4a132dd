"""Each test of a GLib program, tests/FOLDER/test_NAME.c, as a pytest item.

A program whose source names TRANSVASE_TEST_POSTGRES, TRANSVASE_TEST_MYSQL or TRANSVASE_TEST_MONGO
finds the URL of a fresh database in that variable. It runs in an empty folder, and
`g_test_build_filename(G_TEST_DIST, ...)` starts at tests/.
"""

import contextlib
import subprocess
import tempfile

import pytest

import servers
import support

TESTS = support.ROOT / "tests"


class UnitProgram(pytest.File):
    def collect(self):
        folders = self.path.parent.relative_to(TESTS).parts
        name = "-".join([*folders, self.path.stem.removeprefix("test_")])
        program = support.BUILD / "tests" / name
        paths = ["/"]
        if program.exists():
            listing = subprocess.check_output([program, "-l"], text=True)
            paths = [line for line in listing.splitlines() if line.startswith("/")]
        for path in paths:
            yield UnitTest.from_parent(self, name=path[1:] or name, command=[program, "-p", path])


class UnitTest(pytest.Item):
    def __init__(self, *, command, **keywords):
        super().__init__(**keywords)
        self.command = command

    def runtest(self):
        if not self.command[0].exists():
            support.unavailable(f"{self.command[0]} is not built")
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            variables = {"G_TEST_SRCDIR": str(TESTS), **self.databases(stack)}
            done = subprocess.run(self.command, cwd=folder, env=support.environment(variables),
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300)
        output = done.stdout.decode(errors="replace")
        if done.returncode != 0 or ": runtime error: " in output:
            pytest.fail(f"exit status {done.returncode}\n{output}", pytrace=False)
        if "# SKIP" in output:
            pytest.skip(output.split("# SKIP")[1].splitlines()[0].strip())

    def databases(self, stack):
        source = self.path.read_text()
        urls = {}
        for kind in servers.KINDS:
            if (variable := f"TRANSVASE_TEST_{kind.upper()}") in source:
                database = support.server(kind).create()
                stack.callback(database.drop)
                urls[variable] = database.url
        return urls

    def reportinfo(self):
        return self.path, 0, self.name
