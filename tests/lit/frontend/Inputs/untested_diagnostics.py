"""Fails, naming them, if some diagnostics of the table are expected by no test in the folder."""

import re
import sys
from pathlib import Path

table = Path(sys.argv[1]).read_text()
tests = "".join(path.read_text() for path in Path(sys.argv[2]).glob("*.mote"))
diagnostics = re.findall(r'^MOTE_DIAGNOSTIC\((\w+), "(.*)"\)$', table, re.MULTILINE)
assert len(diagnostics) == table.count("\nMOTE_DIAGNOSTIC("), "an entry of the table was not understood"


def is_expected(text: str) -> bool:
    message = ".+".join(re.escape(part) for part in text.replace("\\\\", "\\").split("{}"))
    return re.search(f"(error|note): {message}$", tests, re.MULTILINE) is not None


if untested := [name for name, text in diagnostics if not is_expected(text)]:
    sys.exit("no test expects " + ", ".join(untested))
