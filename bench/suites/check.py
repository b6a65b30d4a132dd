"""`warehouse check` on the bookshop, at the default scope and at a wider one."""

import argparse
import contextlib
import json
import shutil
import sqlite3
import subprocess
from functools import partial

from timing import PROGRAM, ROOT, compare, measure, ram_folder

BOOKSHOP = ROOT / "examples/bookshop"


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="bench/run check", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cells", nargs="+", default=["default", "3"])
    options = parser.parse_args(arguments)
    with ram_folder() as folder:
        shutil.copy(BOOKSHOP / "transvase.yaml", folder)
        for shop in ("sakila", "ebooks"):
            with contextlib.closing(sqlite3.connect(folder / f"{shop}.db")) as database:
                database.executescript((BOOKSHOP / f"{shop}-1.sql").read_text())
        for cells in options.cells:
            command = [str(PROGRAM), "warehouse", "check"]
            command += [] if cells == "default" else ["--cells", cells]
            result = json.loads(subprocess.check_output([*command, "--json"], cwd=folder))
            label = (f"--cells {cells}: {result['verdict']}, {result['histories']:,} histories, "
                     f"{result['states']:,} states, {len(result['run'][0]['tasks'])} tasks")
            compare(label, options.rounds, partial(measure, command, folder),
                    one_thread=partial(measure, [*command, "--threads", "1"], folder))
