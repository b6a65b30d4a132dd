"""The commands and the links in the README and the manual.

A page's `sh` and `console` blocks run in order. They start in a copy of the example that the page
last linked to, or else beside a `shop.db` made from examples/shop. A command must exit with 0
unless its comment says "exits with N", and print the lines that a `console` block shows beneath
it. A block that cannot run says "# Not run by the tests: why", and only its options are checked.
Blocks that never call `transvase` belong to tests/packaging and test_demo.py.
"""

import functools
import json
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass

import pytest

import support
from cluster import jobs

PAGES = sorted(str(path.relative_to(support.ROOT))
               for pattern in ["*.md", "docs/*.md"] for path in support.ROOT.glob(pattern))
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CALL = re.compile(r"(?<![\w/.-])transvase (.*)")
NOT_RUN = "# Not run by the tests: "
# The only addresses that a block may run against. Each becomes a database of the fixture.
FIXTURES = {"postgresql://localhost/shop": "postgres", "mongodb://localhost/shop": "mongo"}
POSTGRES_SHOP = """CREATE TABLE orders (id integer PRIMARY KEY);
    CREATE TABLE lines (id integer PRIMARY KEY, order_id integer NOT NULL REFERENCES orders);
    INSERT INTO orders VALUES (1); INSERT INTO lines VALUES (1, 1)"""
# In commands and in the examples' SQL, to keep the run short.
FEWER_ROWS = {"n < 200000": "n < 4000", "cluster calibrate": "cluster calibrate --trial-rows 1000"}


@dataclass
class Block:
    language: str
    text: str
    example: str | None

    @property
    def runs(self):
        return (self.language in ("sh", "console") and NOT_RUN not in self.text
                and CALL.search(self.text) is not None)

    def commands(self):
        """Each command, with the lines that it is shown to print."""
        if self.language == "sh":
            for command in re.split(r"\n(?![\s]|done)", self.text.strip()):
                yield command.strip(), []
            return
        for session in re.split(r"^\$ ", self.text, flags=re.MULTILINE)[1:]:
            command, *shown = session.splitlines()
            yield command, [line for line in shown if line != "..."]


def read(page):
    return (support.ROOT / page).read_text()


def prose(page):
    return FENCE.sub("", read(page))


def blocks(page):
    text = read(page)
    for fence in FENCE.finditer(text):
        named = re.findall(r"\]\([./]*examples/([\w-]+)", text[:fence.start()])
        yield Block(fence[1], fence[2], named[-1] if named else None)


def shortened(text):
    for long, short in FEWER_ROWS.items():
        text = text.replace(long, short)
    return text


def make_folder(checkout, example):
    """The example's folder, in a copy of as much of the checkout as the examples use."""
    if example is None:
        if not (checkout / "shop.db").exists():
            support.Runner(checkout).sqlite(read("examples/shop/shop.sql"))
        return checkout
    folder = checkout / "examples" / example
    if not folder.exists():
        shutil.copytree(support.ROOT / "include", checkout / "include", dirs_exist_ok=True)
        shutil.copytree(support.ROOT / "examples" / example, folder)
        for script in folder.glob("*.sql"):
            script.write_text(shortened(script.read_text()))
    return folder


@pytest.fixture
def local_url(request):
    @functools.cache
    def replace(url):
        assert url in FIXTURES, f"use one of {list(FIXTURES)}, or mark the block as not run"
        database = request.getfixturevalue(FIXTURES[url])
        if FIXTURES[url] == "postgres":
            database.execute(POSTGRES_SHOP)
        return database.url
    return lambda match: replace(match[0])


def run(command, folder):
    """Checks the exit status, and returns the lines printed."""
    assert not re.search(r"\b(sudo|srun)\b", command), "mark the block as not run"
    env = support.environment()
    env["PATH"] = f"{support.BUILD}:{env['PATH']}"
    if re.search(r" -n +\d", command):
        env = jobs.for_several_ranks(env)
    done = subprocess.run(["bash", "-ec", command], cwd=folder, env=env, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, timeout=600)
    stated = re.search(r"#.*exits with (\d)", command)
    assert done.returncode == (int(stated[1]) if stated else 0), f"{command}\n{done.stdout}"
    assert not support.SANITIZER_REPORT.search(done.stdout), f"{command}\n{done.stdout}"
    return done.stdout.splitlines()


@pytest.mark.parametrize("page", [page for page in PAGES if any(b.runs for b in blocks(page))])
def test_the_commands_run(page, tmp_path, local_url):
    for block in blocks(page):
        if block.runs:
            folder = make_folder(tmp_path, block.example)
            for command, shown in block.commands():
                printed = run(re.sub(r"[\w+]+://[^\s'\"]+", local_url, shortened(command)), folder)
                assert [line for line in shown if line not in printed] == [], command


@functools.cache
def help_of(*path):
    return json.loads(subprocess.check_output([support.PROGRAM, *path, "--help", "--json"],
                                              env=support.environment()))


def unknown_words(call):
    """The words after "transvase" that name no command, or no option of that command."""
    words = shlex.split(call, comments=True)
    path = []
    while words and help_of(*path)["commands"] and words[0].islower() and words[0][0] != "-":
        if words[0] not in help_of(*path)["commands"]:
            return words[:1]
        path.append(words.pop(0))
    known = {spelling for option in help_of(*path)["options"]
             for spelling in (f"--{option['name']}", f"-{option['letter']}")}
    return [word for word in words if word.startswith("-") and word.split("=")[0] not in known]


def test_every_command_shown_exists():
    targets = set(re.findall(r"^([\w-]+):", read("Makefile"), re.MULTILINE))
    for page in PAGES:
        code = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]
        for block in blocks(page):
            if block.language in ("sh", "console"):
                code += [line for command, _ in block.commands() for line in command.splitlines()]
            else:
                assert not re.search(r"^(\$ )?transvase ", block.text, re.MULTILINE), \
                    f"{page}: commands belong in a block of sh or console"
        for line in code:
            if call := CALL.search(line):
                assert unknown_words(call[1]) == [], f"{page}: {line}"
            if make := re.match(r"(?:sudo )?make ([a-z][\w-]*)", line):
                assert make[1] in targets, f"{page}: {line}"


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)}


def test_links_resolve():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            name, _, anchor = link.partition("#")
            path = (support.ROOT / page).parent / name if name else support.ROOT / page
            if not path.exists() or anchor and anchor not in anchors(path):
                broken.append(f"{page}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES
            if page != "README.md" and f"]({page})" not in read("README.md")] == []
