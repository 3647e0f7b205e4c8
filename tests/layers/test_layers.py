"""Holds the code to the diagram in docs/compiler.md."""

import graphlib
import itertools
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = [
    path
    for top in ("compiler", "runtime", "tools", "python/native")
    for path in sorted((ROOT / top).rglob("*"))
    if path.suffix in {".h", ".cpp", ".cu", ".td", ".in"} and not path.name.startswith("Precompiled")
]


def read_arrows():
    diagram = re.search(r"```mermaid\n(.*?)```", (ROOT / "docs/compiler.md").read_text(), re.DOTALL)[1]
    folders = dict(re.findall(r"(\w+)\[(.*?)\]", diagram))
    arrows = {folder: set() for folder in folders.values()}
    for line in re.sub(r"\[.*?\]", "", diagram).splitlines():
        for users, used in itertools.pairwise(line.split("-->")):
            for user in users.split("&"):
                arrows[folders[user.strip()]] |= {folders[name.strip()] for name in used.split("&")}
    return arrows


ARROWS = read_arrows()
REACHED = {}
# The sorter refuses a cycle.
for folder in graphlib.TopologicalSorter(ARROWS).static_order():
    REACHED[folder] = {folder}.union(*(REACHED[used] for used in ARROWS[folder]))


def box_of(path):
    return max((folder for folder in ARROWS if path.startswith(folder + "/")), key=len)


def wrong_includes(path, text):
    included = re.findall(r'include "((?:compiler|runtime|tools|python|tests)/.*?)"', text)
    return [name for name in included if box_of(name) not in REACHED[box_of(path)]]


def test_includes_follow_the_arrows():
    found = {str(path): wrong_includes(str(path.relative_to(ROOT)), path.read_text()) for path in SOURCES}
    assert len(found) > 100
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("path", "included"),
    [
        ("runtime/core/Life.cpp", "runtime/cpu/World.h"),
        ("runtime/gpu/Launcher.cpp", "runtime/cpu/TaskPlan.h"),
        ("compiler/codegen/gpu/Fields.cpp", "compiler/codegen/cpu/Addresses.h"),
        ("compiler/codegen/common/Near.cpp", "runtime/core/Events.h"),
        ("tools/session/Session.cpp", "tools/mote/Options.h"),
    ],
)
def test_an_include_against_them_is_found(path, included):
    assert wrong_includes(path, f'#include "{included}"') == [included]


@pytest.mark.parametrize("folder", sorted(set(ARROWS) - {"python/native"}))
def test_each_box_is_a_target(folder):
    assert re.search(r"(library|executable)\(", (ROOT / folder / "CMakeLists.txt").read_text())
