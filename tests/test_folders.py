"""A folder of src/ includes only folders on lower rows."""

import re

import support

ROWS = [
    ["base", "model"],
    ["connect", "format", "sql"],
    ["curate", "nest", "profile", "transform", "translate", "verify", "warehouse"],
    ["check", "cluster", "design"],
    ["project"],
    ["run"],
    ["cli", "web"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
WITHIN_A_ROW = {("sql", "format"), ("model", "base"), ("connect", "format"), ("connect", "sql"),
                ("cli", "web")}


def includes():
    for path in sorted((support.ROOT / "src").rglob("*.[ch]")):
        folder = path.relative_to(support.ROOT / "src").parts[0]
        for included in re.findall(r'^#include "([^"/]+)/', path.read_text(), re.MULTILINE):
            yield path.name, folder, included


def test_every_folder_has_a_row():
    folders = {path.name for path in (support.ROOT / "src").iterdir() if path.is_dir()}
    assert folders <= set(ROW_OF)


def test_includes_go_downwards():
    found = list(includes())
    assert ("main.c", "cli", "cli") in found
    assert [(name, folder, included) for name, folder, included in found
            if included != folder and (folder, included) not in WITHIN_A_ROW
            and ROW_OF.get(included, len(ROWS)) >= ROW_OF[folder]] == []
