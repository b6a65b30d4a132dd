import re
import subprocess

import support


def test_the_library_exports_its_header_and_nothing_else():
    symbols = subprocess.check_output(
        ["nm", "--dynamic", "--defined-only", "--format=just-symbols",
         support.BUILD / "libtransvase.so"], text=True)
    header = (support.ROOT / "include/transvase.h").read_text()
    assert set(symbols.split()) == set(re.findall(r"\b(transvase_\w+)\(", header))
