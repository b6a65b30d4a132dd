"""Databases of shapes that the engine was not tuned to, and DuckDB's SQL for nesting each."""

from dataclasses import dataclass, field
from pathlib import Path

from shop import DATA
from timing import measure, tool

Column = tuple[str, str]  # its SQL type, and DuckDB's expression for it in terms of the row `i`


@dataclass
class Table:
    """A table whose rows are arrays in the table before it. Its key is the first columns."""

    name: str
    rows: int
    columns: dict[str, Column]
    key_width: int = 1
    link: list[str] = field(default_factory=list)

    @property
    def key(self) -> list[str]:
        return list(self.columns)[:self.key_width]


PAYLOAD = {"label": ("TEXT", "'item ' || hash(i, 1) % 50000"),
           "amount": ("DECIMAL(12,2)", "(hash(i, 2) % 1000000 / 100)::DECIMAL(12,2)"),
           "seen": ("TIMESTAMP", "TIMESTAMP '2020-01-01' + to_seconds(hash(i, 3) % 99999999)")}


def family(rows: int, key: Column = ("BIGINT", "{}"), payload: dict[str, Column] = PAYLOAD,
           parent: str = "hash(i) % {}") -> list[Table]:
    """Parents, and five times as many children in no order."""
    kind, spell = key
    own = {"id": (kind, spell.format("i"))}
    link = {"parent_id": (kind, spell.format(f"({parent.format(rows // 5)})"))}
    return [Table("parents", rows // 5, own | payload),
            Table("children", rows, own | link | payload, link=["parent_id"])]


def composite(rows: int) -> list[Table]:
    def key(row: str) -> dict[str, Column]:
        return {"site": ("TEXT", f"'site-' || {row} % 97"), "number": ("INTEGER", f"{row} // 97")}

    line = {"line": ("INTEGER", f"i // {rows // 5}")}
    return [Table("parents", rows // 5, key("i") | PAYLOAD, 2),
            Table("children", rows, key(f"(i % {rows // 5})") | line | PAYLOAD, 3,
                  ["site", "number"])]


def deep(rows: int) -> list[Table]:
    sizes = [rows >> level for level in range(8, 0, -1)]
    own = {"id": ("BIGINT", "i")} | PAYLOAD
    return [Table("level0", sizes[0], own)] + [
        Table(f"level{level}", size, own | {"up": ("BIGINT", f"hash(i) % {sizes[level - 1]}")},
              link=["up"]) for level, size in enumerate(sizes) if level > 0]


def shapes(rows: int) -> dict[str, list[Table]]:
    kinds = list(PAYLOAD.values())
    wide = {f"c{n}": (kinds[n % 3][0], kinds[n % 3][1].replace("(i,", f"(i, {n},"))
            for n in range(150)}
    prose = "repeat('Olá, \"world\"; it''s line ' || i || chr(10) || repeat('lorem ipsum ', 9), 30)"
    floats = {f"x{n}": ("DOUBLE", f"hash(i, {n}) / 1.8e19 * pow(10, {3 * n - 9})")
              for n in range(6)}
    return {
        "shuffled": family(rows),
        "sparse keys": family(rows, ("BIGINT", "({}::BIGINT * 1000003)")),
        "text keys": family(rows, ("TEXT", "'customer-' || {} || '@example.com'")),
        "UUID keys": family(rows, ("UUID", "md5({}::TEXT)::UUID")),
        "composite keys": composite(rows),
        "skew": family(rows, parent="floor(pow(hash(i) / 1.85e19, 3) * {})::BIGINT"),
        "ten huge arrays": family(rows, ("TEXT", "'customer-' || {} || '@example.com'"),
                                  parent="hash(i) % least(10, {})"),
        "floats": family(rows, payload=floats),
        "wide": family(rows // 40, payload=wide),
        "long text": family(rows // 40, payload={"body": ("TEXT", prose)}),
        "deep": deep(rows),
    }


def schema(tables: list[Table]) -> str:
    statements = []
    for parent, table in zip([None, *tables], tables):
        parts = [f"{name} {kind}" for name, (kind, _) in table.columns.items()]
        parts.append(f"PRIMARY KEY ({', '.join(table.key)})")
        if parent:
            parts.append(f"FOREIGN KEY ({', '.join(table.link)}) "
                         f"REFERENCES {parent.name} ({', '.join(parent.key)})")
        statements.append(f"CREATE TABLE {table.name} ({', '.join(parts)});\n")
    return "".join(statements)


def csv_folder(name: str, tables: list[Table]) -> Path:
    folder = DATA / f"{name.replace(' ', '-')}-{tables[-1].rows}"
    if folder.exists():
        return folder
    partial = folder.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    (partial / "schema.sql").write_text(schema(tables))
    for table in tables:
        values = ", ".join(f"{value} AS {name}" for name, (_, value) in table.columns.items())
        measure([tool("duckdb"), "-c", f"COPY (SELECT {values} FROM range({table.rows}) r(i))"
                                       f" TO '{table.name}.csv'"], partial)
    return partial.rename(folder)


def tree(tables: list[Table]) -> dict[str, object]:
    return {"table": tables[0].name, "embed": [tree(tables[1:])] if tables[1:] else []}


def duckdb_documents(tables: list[Table]) -> str:
    """Each row with its document, in the manner of peers/duckdb_orders.sql."""
    table = tables[0]
    types = ", ".join(f"{name}: '{kind}'" for name, (kind, _) in table.columns.items())
    rows = (f"read_csv('{table.name}.csv', header = true, auto_detect = false, quote = '\"',"
            f" escape = '\"', buffer_size = 2097152, columns = {{{types}}}) t")
    pieces: list[str] = []
    for name, (kind, _) in table.columns.items():
        value = {"TEXT": "to_json(t.{})", "UUID": "'\"', t.{}, '\"'",
                 "TIMESTAMP": "'\"', t.{}, '\"'"}.get(kind, "t.{}").format(name)
        pieces.append(f"'{',' if pieces else '{'}\"{name}\":', {value}")
    if tables[1:]:
        child = tables[1]
        link = ", ".join(child.link)
        joined = " AND ".join(f"g.{a} = t.{b}" for a, b in zip(child.link, table.key))
        rows = (f"(SELECT {link}, list({child.key[-1]}) AS keys, list(doc) AS docs FROM"
                f" ({duckdb_documents(tables[1:])}) GROUP BY {link}) g"
                f" RIGHT JOIN {rows} ON {joined}")
        pieces.append(f"',\"{child.name}\":[',"
                      " array_to_string(list_select(g.docs, list_grade_up(g.keys)), ','), ']'")
    return f"SELECT t.*, concat({', '.join(pieces)}, '}}') AS doc FROM {rows}"


def duckdb_script(tables: list[Table], out: Path) -> str:
    return ("SET preserve_insertion_order = false;"
            "SET disabled_optimizers = 'join_order,build_side_probe_side';"
            f"COPY (SELECT doc FROM ({duckdb_documents(tables)})) TO '{out}'"
            " (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER E'\\x01')")
