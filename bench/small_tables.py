"""Many tables of 20 rows, every second one with a link to the one before it."""

from pathlib import Path

from shop import DATA
from timing import measure, tool

ROWS = 20


def definition(number: int) -> str:
    link = f", FOREIGN KEY (up) REFERENCES t{number - 1} (id)" * (number % 2)
    return (f"CREATE TABLE t{number} (id INTEGER PRIMARY KEY, up INTEGER NOT NULL,"
            f" label VARCHAR(40), amount DECIMAL(12,2), seen DATE{link});\n")


def rows(number: int) -> list[tuple[int, int, str, float, str]]:
    return [(row, row * 7 % ROWS, f"item {number * row}", row + 0.25, f"2024-03-{row + 1:02}")
            for row in range(ROWS)]


def script(count: int) -> str:
    """For SQLite, PostgreSQL and MySQL alike."""
    return "".join(
        f"{definition(number)}INSERT INTO t{number} VALUES {str(rows(number))[1:-1]};\n"
        for number in range(count))


def csv_folder(count: int) -> Path:
    """With its schema.sql, and the whole `script` as all.sql."""
    folder = DATA / f"small-tables-{count}"
    if folder.exists():
        return folder
    partial = folder.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    (partial / "schema.sql").write_text("".join(map(definition, range(count))))
    (partial / "all.sql").write_text(script(count))
    for number in range(count):
        lines = ["id,up,label,amount,seen", *(",".join(map(str, row)) for row in rows(number))]
        (partial / f"t{number}.csv").write_text("\n".join(lines) + "\n")
    measure([tool("sqlite3"), "all.db", "BEGIN", ".read all.sql", "COMMIT"], partial)
    return partial.rename(folder)
