"""schema.sql, as each database writes it."""

import contextlib
import csv
import sqlite3

import pytest

from connect.files.reading import migrate
from connect.probe import Probe

SCRIPTS = {
    "sqlite": """\ufeff
        CREATE TABLE IF NOT EXISTS [line] ("id" INTEGER PRIMARY KEY AUTOINCREMENT,
            `head` INT NOT NULL REFERENCES Head ON DELETE SET NULL,
            price DECIMAL(8, 2) DEFAULT (1 + 2) CHECK (price IS NOT NULL));
        CREATE TABLE head (id INT, key VARCHAR(9) DEFAULT 'a;\\', at DATETIME,
            CONSTRAINT pk PRIMARY KEY (id DESC) UNIQUE (key)) WITHOUT ROWID;
        CREATE UNIQUE INDEX partial ON line (head) WHERE price > 0;
        CREATE UNIQUE INDEX computed ON line (abs(head));
        CREATE TRIGGER t AFTER INSERT ON line BEGIN UPDATE head SET at = 1; END;""",
    "mysqldump": """
        /*!40101 SET NAMES utf8 */;
        DROP TABLE IF EXISTS `head`; # it's gone
        CREATE TABLE `head` (
          `id` int(11) NOT NULL AUTO_INCREMENT COMMENT 'it\\'s, (odd',
          `key` enum('a','b') CHARACTER SET utf8 COLLATE utf8_bin DEFAULT NULL,
          `at` timestamp NULL DEFAULT current_timestamp() ON UPDATE current_timestamp(),
          PRIMARY KEY (`id`), UNIQUE KEY `k` (`key`) USING BTREE, KEY `i` (`at`)
        ) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=utf8;
        CREATE TABLE `line` (
          `id` smallint(5) unsigned NOT NULL, `head` int NOT NULL, `price` decimal(8,2),
          CONSTRAINT `f` FOREIGN KEY (`head`) REFERENCES `head` (`id`)) ENGINE=InnoDB;
        ALTER TABLE `line` ADD PRIMARY KEY (`id`), ADD KEY `h` (`head`);""",
    "pg_dump": """\\restrict abc
        SET client_encoding = 'UTF8';
        CREATE FUNCTION f() RETURNS void AS $x$ CREATE TABLE head (it's int) $x$ LANGUAGE sql;
        CREATE TABLE public.head (id integer NOT NULL, key character varying(9)[],
            at timestamp(3) without time zone DEFAULT now());
        CREATE TABLE public.line (id integer NOT NULL, head integer NOT NULL,
            price numeric(8,2) DEFAULT '0'::numeric, CONSTRAINT c CHECK ((price > (0)::numeric)));
        ALTER TABLE public.line OWNER TO app;
        ALTER TABLE public.line ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (START WITH 1);
        COPY public.head (id, key) FROM stdin;\n1\tit's\n\\.
        ALTER TABLE ONLY public.line ADD CONSTRAINT f FOREIGN KEY (head) REFERENCES public.head(id);
        ALTER TABLE ONLY public.head ADD CONSTRAINT p PRIMARY KEY (id);
        ALTER TABLE ONLY public.line ADD CONSTRAINT q PRIMARY KEY (id);
        CREATE UNIQUE INDEX u ON public.head USING btree (key);""",
}


def folder(transvase, script):
    transvase.write("in/head.csv", "KEY,id,at\n12,1,2024-01-31\n")
    transvase.write("in/line.csv", "id,head,price\n1,1,5\n")
    return transvase.write("in/schema.sql", script).parent


@pytest.mark.parametrize("dialect", SCRIPTS)
def test_dialects(transvase, dialect):
    with Probe(folder(transvase, SCRIPTS[dialect])) as source:
        head, line = source.tables["head"], source.tables["line"]
        assert source.types("head") == {"KEY": "text", "id": "integer", "at": "timestamp"}
        assert source.types("line") == {"id": "integer", "head": "integer", "price": "decimal(8,2)"}
        assert source.notes == []
    assert (head["key"], head["unique"], head["key_enforced"]) == (["id"], [["KEY"]], False)
    assert (line["key"], line["unique"]) == (["id"], [])
    assert line["links"] == [[["head"], "head", ["id"]]]
    assert [column["not_null"] for column in line["columns"]] == [True, True, False]


@pytest.mark.parametrize("script, words", [
    ("\nCREATE TABLE head (id int, at date;", "never closed"),
    ("\nCREATE TABLE head (id int DEFAULT 'x);", "never closed"),
    ("\nCREATE TABLE head (id int, PRIMARY KEY (idd));", 'did you mean "id"'),
    ("\nCREATE TABLE line (head int REFERENCES head);", 'its key in "head" has 0'),
])
def test_faults_name_their_line(transvase, script, words):
    message = transvase.error("inspect", folder(transvase, script))
    assert "schema.sql:2" in message and words in message


def test_what_has_no_file_is_noted(transvase):
    place = folder(transvase, "CREATE TABLE gone (a int); CREATE TABLE line (tax int, id);")
    tables, notes = migrate(transvase, place)
    assert tables["line"] == [{"id": 1, "head": 1, "price": 5}]
    assert '"gone", which has no file' in notes and '"tax"' in notes


def test_files_with_no_header_take_the_declared_names(transvase):
    transvase.write("in/schema.sql", "CREATE TABLE t (a text, b int); CREATE TABLE none (c int)")
    transvase.write("in/t.csv", "1,2\n")
    transvase.write("in/none.csv", "")
    tables, _ = migrate(transvase, "in", "--header-line", 0)
    assert tables == {"t": [{"a": "1", "b": 2}], "none": []}


@pytest.mark.parametrize("dialect", ["pg", "mysql"])
def test_chinook_exported_has_its_keys_and_links(transvase, samples, chinook_sqlite, dialect):
    script = (samples / f"chinook/chinook.{dialect}.sql").read_bytes()
    place = transvase.write("in/schema.sql", script.replace(b"_", b"")).parent
    with contextlib.closing(sqlite3.connect(f"file:{chinook_sqlite}?mode=ro", uri=True)) as shop:
        for name, in shop.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            rows = shop.execute(f"SELECT * FROM {name}")
            with open(place / f"{name}.csv", "w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([[column[0] for column in rows.description], *rows])
    with Probe(place) as files, Probe(chinook_sqlite) as database:
        for name, table in database.tables.items():
            assert files.tables[name]["key"] == table["key"]
            assert sorted(files.tables[name]["links"]) == sorted(table["links"])
        assert files.rows("Track") == database.rows("Track")
