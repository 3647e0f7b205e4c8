"""Fails, quoting them, if some errors about IR in the C++ files are expected by no test in the folder."""

import re
import sys
from pathlib import Path

STRING = r'"(?:[^"\\]|\\.)*"'

folder, *sources = map(Path, sys.argv[1:])
tests = "".join(path.read_text() for path in folder.glob("*.mlir"))
expectations = "\n".join(re.findall(r"// (?:expected-error|CHECK:|DEEP:).*", tests))

untested = []
for source in sources:
    for statement in re.findall(rf'emit(?:Op)?Error\(((?:{STRING}|[^;"])*);', source.read_text()):
        parts = [literal[1:-1].strip() for literal in re.findall(STRING, statement)]
        if not re.search(".*".join(map(re.escape, parts)), expectations):
            untested.append("...".join(parts))
if untested:
    sys.exit("no test expects:\n" + "\n".join(untested))
