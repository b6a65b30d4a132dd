"""The DVD shop of gen_dvd.py as CSV files, in SQLite and in PostgreSQL. Files are made once."""

import json
import os
import random
import shutil
from collections.abc import Callable
from pathlib import Path

import gen_dvd
from timing import CACHE, ROOT, measure, tool

DATA = Path(os.environ.get("TRANSVASE_BENCH_DATA") or CACHE / "bench")
TABLES = list(gen_dvd.HEADERS)


def made_once(name: str, fill: Callable[[Path], object]) -> Path:
    """A folder of the cache, which appears only once it is whole."""
    folder = DATA / name
    if folder.exists():
        return folder
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    fill(partial)
    return partial.rename(folder)


def csv_folder(orders: int, shuffled: bool = False) -> Path:
    folder = DATA / f"dvd-{orders}{'-shuffled' if shuffled else ''}"
    if folder.exists():
        return folder
    partial = folder.with_suffix(".partial")
    if shuffled:
        shutil.copytree(csv_folder(orders), partial, dirs_exist_ok=True)
        for path in partial.glob("*.csv"):
            header, *rows = path.read_bytes().splitlines(keepends=True)
            random.Random(1).shuffle(rows)
            path.write_bytes(header + b"".join(rows))
    else:
        gen_dvd.generate(partial, orders, seed=1)
    return partial.rename(folder)


def sqlite_file(folder: Path) -> Path:
    path = folder.with_suffix(".db")
    if path.exists():
        return path
    partial = folder.with_suffix(".partial-db")
    partial.unlink(missing_ok=True)
    measure([tool("sqlite3"), partial, "PRAGMA journal_mode = off", "PRAGMA synchronous = off",
             "PRAGMA cache_size = -1000000", ".read schema.sql",
             *(f".import --csv --skip 1 {table}.csv {table}" for table in TABLES),
             "UPDATE reorder SET date_reordered = nullif(date_reordered, ''),"
             " quan_reordered = nullif(quan_reordered, '')"], folder)
    return partial.rename(path)


def workload(folder: Path) -> Path:
    """Writes the thesis's seven queries on the shop."""
    cases = json.loads((ROOT / "tests/cases/metrics.json").read_text())
    path = folder / "shop.sql"
    path.write_text("\n".join(cases["experiments"]["table_8_2"]["queries"].values()))
    return path


def psql(url: str, *commands: str) -> list[str]:
    return [tool("psql"), "-qX", "-v", "ON_ERROR_STOP=1", url, *(f"-c{c}" for c in commands)]


def load_postgres(folder: Path, url: str, tables: list[str] = TABLES) -> None:
    measure(psql(url, "\\i schema.sql", "SET session_replication_role = replica",
                 *(f"\\copy {table} FROM {table}.csv CSV HEADER" for table in tables),
                 "VACUUM ANALYZE", "CHECKPOINT"), folder)
