#!/usr/bin/env python3
"""Draws the pictures of docs/gallery.md again, by running the commands that it shows.

An entry's first picture is the run's last.png. Any other, FIRST_TABLE.png, is its plot of that table.
"""

import argparse
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/gallery.md"
ENTRY = re.compile(r"((?:^!\[.*\n)+)[\s\S]*?`mote run ([^`]+)`", re.MULTILINE)
PICTURE = re.compile(r"\]\((\S+)\)")


def entries() -> dict[str, tuple[list[Path], list[str]]]:
    """By the name of its first picture, each entry's pictures and its arguments to `mote run`."""
    found = {}
    for links, command in ENTRY.findall(PAGE.read_text()):
        pictures = [PAGE.parent / link for link in PICTURE.findall(links)]
        found[pictures[0].stem] = pictures, shlex.split(command)
    return found


def draw(mote: Path, pictures: list[Path], arguments: list[str]) -> None:
    program, *options = arguments
    scene, *plots = pictures
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([mote, "run", ROOT / program, *options, "--out", "out"], cwd=folder, check=True)
        shutil.copyfile(Path(folder, "out/last.png"), scene)
        for plot in plots:
            shutil.copyfile(Path(folder, "out", plot.name.removeprefix(f"{scene.stem}_")), plot)


def main() -> None:
    gallery = entries()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a picture, such as mpm88 (default: all)")
    parser.add_argument("--mote", type=Path, default=ROOT / "build/release/bin/mote")
    options = parser.parse_args()
    for name in options.names:
        if name not in gallery:
            parser.error(f"the gallery has no `{name}`; it has {', '.join(gallery)}")
    for name in options.names or gallery:
        draw(options.mote.resolve(), *gallery[name])


if __name__ == "__main__":
    main()
