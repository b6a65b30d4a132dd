"""Running the program on several ranks."""

import functools
import os

import pytest

import support

# Open MPI keeps memory to the end. The same code is checked for leaks on one rank.
NO_LEAKS = ":detect_leaks=0"


@functools.cache
def has_mpi():
    return "TV_WITH_MPI 1" in (support.BUILD / "config.h").read_text()


def require_mpi():
    if not has_mpi():
        pytest.skip("this build has no MPI")
    support.tool("mpirun")


def for_several_ranks(env):
    require_mpi()
    sanitizer = env.get("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", ""))
    return {**env, "ASAN_OPTIONS": sanitizer + NO_LEAKS, "OMPI_MCA_odls_base_sigkill_timeout": "0"}


def run(transvase, ranks, *arguments, env=None, **options):
    if ranks > 1:
        env = for_several_ranks(env or {})
    return transvase(*arguments, "-n", ranks, "--json", env=env, **options)


def stock_example(transvase, sales=4000):
    """The example, with fewer rows. Returns the rows that its query should give."""
    for path in (support.ROOT / "examples/stock-loss").iterdir():
        transvase.write(path.name, path.read_text().replace("n < 200000", f"n < {sales}"))
    transvase.sqlite((transvase.folder / "stock.sql").read_text(), "stock.db")
    rows = transvase.query((transvase.folder / "queries.sql").read_text(), "stock.db")
    assert rows
    return [list(row) for row in rows]
