"""Compiles or runs each page's code blocks in order, in a folder of its own, with the installed wheel.

A block whose first line is a comment with a file's name is saved under it, and `, continued` adds to it.
Python blocks go on from one another.
"""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("*/README.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//|--) ([\w./-]+\.\w+)(, continued)?\n")
# Output, and a chart.
NOT_CODE = {"text", "mermaid"}

# What cannot run inside the tests is replaced, line by line, with the nearest thing that can.
STAND_INS = {
    # These would build or test the project again, install packages or take minutes.
    r"scripts/run ": "test -x scripts/run; mote run ",
    r"scripts/with-conda .*": "test -x scripts/with-conda",
    r"(scripts/(?:test|sanitize|build-wheel|pack-gpu-check)|tests/fuzz/\S+\.sh)\b.*": r"test -x \1",
    r"(?:\S*python )?(\S*(?:campaign|compare|validate|output|loading)\.py) ([^#]*)": r"accepts \1 \2",
    r".*pip install .*": "true",
    # These need a GPU.
    r"mote run (\S+) --target cuda(?!-)": r"mote emit \1 --stage ptx >/dev/null",
    r"mote run (\S+) --target opencl.*": r"mote emit \1 --stage spirv >/dev/null",
    r"tar xf .* && mote-gpu-check/(\S+) (.*)": r"accepts \1 \2",
}
PRELUDE = """
set -euo pipefail
accepts() {
  local help word
  help=$(python "$1" --help)
  for word in "${@:2}"; do [[ $word != --* || $help == *"$word"* ]]; done
}
"""


def stand_in(line):
    for pattern, replacement in STAND_INS.items():
        if match := re.match(pattern, line):
            return match.expand(replacement) + line[match.end() :]
    return line


def shorten(line):
    """Simulations run for two frames, unless the page says otherwise."""
    return line if "--frames" in line else re.sub(r"\bmote run ", "mote run --frames 2 ", line)


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def run_block(folder, language, code):
    name = FILE_NAME.match(code)
    path = folder / (name[1] if name else f"block.{language}")
    path.parent.mkdir(parents=True, exist_ok=True)
    continues = name[2] if name else language == "python" and path.exists()
    path.write_text((path.read_text() if continues else "") + code)
    if language == "mote":
        run(folder, "mote", "emit", path, "--stage", "llvm")
    elif language == "python":
        run(folder, sys.executable, path)
    elif language == "sh":
        lines = [shorten(stand_in(line)) for line in code.splitlines()]
        run(folder, "bash", "-c", PRELUDE + "\n".join(lines))
    elif language == "json":
        json.loads(code)
    elif language == "lua":
        run(folder, "luac5.1", "-p", path)
    else:
        assert name, f"a `{language}` block needs a file's name, so that a later command can build it"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_code_blocks(page, tmp_path, monkeypatch):
    for name in ("benchmarks", "dsl-examples", "scripts", "tests", "build"):
        (tmp_path / name).symlink_to(ROOT / name)
    folders = [Path(sys.executable).parent, ROOT / "build/release/bin", os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    monkeypatch.setenv("MOTE_CACHE_DIR", str(tmp_path.parent / "cache"))
    text = page.read_text()
    blocks = BLOCK.findall(text)
    assert 2 * len(blocks) == len(re.findall(r"^ *```", text, re.MULTILINE))
    for _, language, code in blocks:
        if language not in NOT_CODE:
            run_block(tmp_path, language, textwrap.dedent(code))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
