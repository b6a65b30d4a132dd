"""Options, help, errors, terminals and signals."""

import contextlib
import os
import pty
import re
import signal
import subprocess

import pytest

import support

SHOP = "CREATE TABLE t(id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1);"


def every_help(transvase, *path):
    """The words of each command, with its help as JSON."""
    described = transvase.json(*path, "--help")
    yield path, described
    for name in described["commands"]:
        yield from every_help(transvase, *path, name)


def on_terminal(transvase, *arguments, env=None, interrupt_at=None):
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "NO_COLOR": "", **(env or {})}
    with transvase.start(*arguments, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
                if interrupt_at and interrupt_at in shown:
                    process.send_signal(signal.SIGINT)
                    interrupt_at = None
    os.close(ours)
    return shown.decode()


def test_version(transvase):
    version = transvase.json("--version")["version"]
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    assert transvase("--version").stdout == f"transvase {version}\n"


def test_each_help_ends_with_an_example_and_fits_a_terminal(transvase):
    for path, described in every_help(transvase):
        text = transvase("help", *path).stdout
        prose, example = text.split("\nExample:\n")
        assert " ".join(("transvase", *path)) in example
        assert example.split() == described["example"].split()
        assert max(map(len, prose.splitlines())) <= 100
        names = [option["name"] for option in described["options"]]
        assert len(names) == len(set(names))
        assert {"project", "json", "quiet", "threads", "memory"} <= set(names)


def test_the_manual_has_each_command_and_option_and_no_other(transvase):
    manual = (support.ROOT / "docs/commands.md").read_text()
    helps = list(every_help(transvase))
    options = {option["name"] for _, described in helps for option in described["options"]}
    assert set(re.findall(r"--([a-z][a-z-]*)", manual)) == options
    assert set(re.findall(r"^### `(.*)`$", manual, re.MULTILINE)) == {
        described["usage"] for _, described in helps if not described["commands"]}


@pytest.mark.parametrize("arguments", [
    ["--threads", "1", "inspect", "shop.db", "--json"],
    ["--json", "--memory=1.5GiB", "inspect", "--threads=3", "shop.db"],
    ["--key", "t(id)", "inspect", "-q", "--memory", "256m", "--json", "--", "shop.db"],
    ["inspect", "--json", "-pp.yaml", "--no-link", "-1"],
    ["-p", "p.yaml", "inspect", "--json"],
])
def test_options_stand_anywhere(transvase, arguments):
    transvase.sqlite(SHOP)
    transvase.project(name="p.yaml", sources={"shop": "shop.db"})
    assert transvase(*arguments).json["tables"]["t"]["rows"] == 1


@pytest.mark.parametrize("name", ["-5.db", "-- a comment.db"])
def test_an_argument_may_start_with_a_dash(transvase, name):
    transvase.sqlite(SHOP, name)
    assert transvase.json("inspect", name)["tables"]["t"]["rows"] == 1


@pytest.mark.parametrize("arguments, expected", [
    ([], "needs a command"),
    (["inspcet"], 'did you mean "inspect"?'),
    (["help", "inspcet"], 'did you mean "inspect"?'),
    (["inspect", "--thread", "2"], 'did you mean "--threads"?'),
    (["inspect", "--threads"], "--threads needs a value"),
    (["inspect", "--threads", "0"], "--threads must be a whole number from 1"),
    (["inspect", "--threads=1", "--threads=2"], "--threads is given twice"),
    (["inspect", "--memory", "lots"], "as in 256M"),
    (["inspect", "--memory", "256"], "as in 256M"),
    (["inspect", "--quiet=yes"], "--quiet takes no value"),
    (["inspect", "a.db", "b.db"], '"b.db" is one argument too many'),
    (["inspect"], "transvase init SOURCE"),
    (["inspect", "mongodb://127.0.0.1:1/x"], "only a target"),
    (["inspect", "postgresq://127.0.0.1:1/x"], 'did you mean "postgresql://"?'),
    (["inspect", "${TRANSVASE_UNSET}"], "TRANSVASE_UNSET is not set"),
])
def test_a_wrong_call_names_its_cause(transvase, arguments, expected):
    plain = transvase(*arguments, status=2)
    assert plain.stdout == "" and plain.stderr.startswith("error: ") and expected in plain.stderr
    as_json = transvase("--json", *arguments, status=2)
    assert as_json.stderr == plain.stderr
    assert as_json.json["status"] == 2 and as_json.json["error"] in plain.stderr


def test_no_message_has_a_password(transvase):
    place = "postgresql://app:s3cr@t/w0rd@127.0.0.1:1/shop"
    for arguments in [place], ["inspect", "a.db", place], ["inspect", "x" + place]:
        result = transvase(*arguments, "--json", status=2)
        assert not re.search("s3cr|w0rd", result.stdout + result.stderr)


def test_colour_is_only_for_terminals_that_want_it(transvase):
    transvase.sqlite(SHOP)
    for arguments in ["inspect", "shop.db"], ["inspect", "none.db"]:
        assert "\033[1" in on_terminal(transvase, *arguments)
        assert "\033[1" not in on_terminal(transvase, *arguments, env={"NO_COLOR": "1"})
        piped = transvase(*arguments, status=None)
        assert "\033" not in piped.stdout + piped.stderr


def test_a_terminal_shows_progress_and_erases_it(transvase):
    transvase.sqlite("""CREATE VIEW long AS WITH RECURSIVE n(i) AS
        (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000000) SELECT i FROM n""")
    transvase.project(sources={"shop": "shop.db"}, schemas={"s": ["long"]})
    shown = on_terminal(transvase, "migrate", "--to", "out", interrupt_at=b"/s")
    assert re.search(r"\r\033\[K[^\r]*: [\d,]+ rows, [\d,]+/s", shown)
    assert "the run was interrupted" in shown.split("\r\033[K")[-1]


def test_tables_align_wide_names_and_escape_controls(transvase):
    transvase.sqlite('CREATE TABLE "注文"(a); CREATE TABLE "abcd"(a); CREATE TABLE "\033[2J"(a);')
    text = transvase("inspect", "shop.db").stdout
    assert "\033" not in text and "\\u001b[2J" in text
    assert re.search("^注文(.*)", text, re.M)[1] == re.search("^abcd(.*)", text, re.M)[1]


def test_a_closed_pipe_is_no_failure_but_a_full_disk_is(transvase):
    reader, writer = os.pipe()
    os.close(reader)
    with transvase.start("--help", stdout=writer) as process:
        assert (process.stderr.read(), process.wait()) == ("", 0)
    os.close(writer)
    with open("/dev/full", "w") as full, transvase.start("--help", stdout=full) as process:
        assert "cannot write the result" in process.stderr.read()
        assert process.wait() == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_run(transvase, number):
    transvase.sqlite(SHOP)
    os.mkfifo(transvase.folder / "transvase.yaml")
    with transvase.start("inspect", "--json", stderr=subprocess.DEVNULL) as process:
        # Opening returns once the program is reading, and so has its handlers.
        with open(transvase.folder / "transvase.yaml", "w") as project:
            process.send_signal(number)
            project.write("{version: 1, sources: {shop: shop.db}}")
        assert "interrupted" in process.stdout.read()
        assert process.wait() == 3
