"""The fixtures. See support.py for the runner and servers.py for the databases."""

import contextlib
import os
from pathlib import Path

import pytest

import servers
import support
from unit_programs import UnitProgram


def pytest_configure(config):
    # Parallel workers inherit the variable, and so share the servers.
    if not os.environ.get(servers.FOLDER_VARIABLE):
        stack = contextlib.ExitStack()
        stack.enter_context(servers.temporary_folder())
        config.add_cleanup(stack.close)


def pytest_collect_file(file_path, parent):
    if file_path.match("test_*.c"):
        return UnitProgram.from_parent(parent, path=file_path)


@pytest.fixture
def transvase(tmp_path):
    """Runs the program in the test's own folder, which is `tmp_path`."""
    return support.Runner(tmp_path)


def fresh_database(kind):
    database = support.server(kind).create()
    yield database
    database.drop()


@pytest.fixture
def postgres():
    yield from fresh_database("postgres")


@pytest.fixture
def mysql():
    yield from fresh_database("mysql")


@pytest.fixture
def mongo():
    yield from fresh_database("mongo")


@pytest.fixture(scope="session")
def samples():
    """The folder of public sample databases. These fixtures are shared: never write to them."""
    folder = os.environ.get("TRANSVASE_SAMPLES")
    if not folder:
        pytest.skip("TRANSVASE_SAMPLES does not name the folder of sample databases")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def chinook_sqlite(samples):
    return samples / "chinook/chinook.sqlite"


@pytest.fixture(scope="session")
def sakila_sqlite(samples):
    return samples / "sakila/sakila.sqlite"


@pytest.fixture(scope="session")
def northwind_sqlite(samples):
    return samples / "northwind/northwind.sqlite"


@pytest.fixture(scope="session")
def chinook_postgres(samples):
    return support.server("postgres").sample("chinook", samples / "chinook/chinook.pg.sql")


@pytest.fixture(scope="session")
def chinook_mysql(samples):
    return support.server("mysql").sample("Chinook", samples / "chinook/chinook.mysql.sql")


@pytest.fixture(scope="session")
def sakila_mysql(samples):
    return support.server("mysql").sample("sakila", samples / "sakila/schema.mysql.sql",
                                          samples / "sakila/data.mysql.sql")
