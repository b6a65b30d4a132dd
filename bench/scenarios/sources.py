"""Migrating from each kind of source: two large tables, and then many small ones."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import shapes
import shop
import small_tables
from scenarios import Stage, Step
from timing import measure, tool

TABLES = ["parents", "children"]
ACCENTED = shapes.PAYLOAD | {"label": ("TEXT", "'café nº ' || hash(i, 1) % 50000")}


def make_copies(plain: Path, folder: Path) -> None:
    for form in ("jsonl", "json", "windows-1252", "utf-16", "bare"):
        (folder / form).mkdir(parents=True, exist_ok=True)
        if form != "bare":
            shutil.copy(plain / "schema.sql", folder / form)
    for table in TABLES:
        path = plain / f"{table}.csv"
        measure([tool("duckdb"), "-c", f"COPY (FROM '{path}') TO 'jsonl/{table}.jsonl';"
                 f"COPY (FROM '{path}') TO 'json/{table}.json' (ARRAY true)"], folder)
        for encoding in ("windows-1252", "utf-16"):
            (folder / encoding / path.name).write_text(path.read_text("utf-8"), encoding)
        shutil.copy(path, folder / "bare")
    (folder / "all.db").unlink(missing_ok=True)
    measure([tool("sqlite3"), folder / "all.db", "PRAGMA synchronous = off", ".read schema.sql",
             *(f".import --csv --skip 1 {table}.csv {table}" for table in TABLES)], plain)


def copies(plain: Path) -> Path:
    """The same tables in each other kind of file."""
    folder = plain.with_name(plain.name + "-copies")
    if not folder.exists():
        make_copies(plain, folder.with_suffix(".partial"))
        folder.with_suffix(".partial").rename(folder)
    return folder


def run_in_mysql(url: str, folder: Path, *statements: str) -> None:
    place = urlsplit(url)
    measure([tool("mariadb"), "--no-defaults", "--local-infile", f"--host={place.hostname}",
             f"--port={place.port}", f"--user={place.username}", place.path[1:],
             "-e", ";\n".join(statements)], folder)


def over_odbc(url: str) -> str:
    place = urlsplit(url)
    return (f"odbc:Driver=PostgreSQL Unicode;Server={place.hostname};Port={place.port};"
            f"UID={place.username};Database={place.path[1:]}")


def large_sources(stage: Stage) -> dict[str, list[str | Path]]:
    plain = shapes.csv_folder("accented", shapes.family(stage.scale * 8333, payload=ACCENTED))
    files = copies(plain)
    postgres, mysql = stage.new_database("postgres"), stage.new_database("mysql")
    shop.load_postgres(plain, postgres, TABLES)
    run_in_mysql(mysql, plain, "SET foreign_key_checks = 0, unique_checks = 0",
                 (plain / "schema.sql").read_text().strip(";\n"), *(
                     f"LOAD DATA LOCAL INFILE '{table}.csv' INTO TABLE {table} CHARSET utf8mb4"
                     f" FIELDS TERMINATED BY ',' IGNORE 1 LINES; ANALYZE TABLE {table}"
                     for table in TABLES))
    return {
        "CSV with no schema.sql": [files / "bare"],
        "CSV in windows-1252": [files / "windows-1252", "--encoding", "windows-1252"],
        "CSV in UTF-16": [files / "utf-16", "--encoding", "utf-16"],
        "JSON Lines": [files / "jsonl"],
        "JSON arrays": [files / "json"],
        "SQLite": [files / "all.db"],
        "PostgreSQL": [postgres],
        "MariaDB": [mysql],
        "ODBC (SQLite)": [f"odbc:Driver=SQLite3;Database={files}/all.db"],
        "ODBC (PostgreSQL)": [over_odbc(postgres)],
    }


def small_sources(stage: Stage) -> dict[str, str | Path]:
    folder = small_tables.csv_folder(stage.scale * 5)
    postgres, mysql = stage.new_database("postgres"), stage.new_database("mysql")
    measure(shop.psql(postgres, "\\i all.sql", "ANALYZE"), folder)
    run_in_mysql(mysql, folder, "source all.sql")
    return {"CSV": folder, "SQLite": folder / "all.db", "PostgreSQL": postgres, "MariaDB": mysql,
            "ODBC (PostgreSQL)": over_odbc(postgres)}


def play(stage: Stage) -> Iterator[Step]:
    sources = large_sources(stage) | {
        f"small tables in {name}": [place] for name, place in small_sources(stage).items()}
    for name, (place, *options) in sources.items():
        yield f"migrate from {name}", stage.run("migrate", place, "out", *options)
        shutil.rmtree(stage.folder / "out")
