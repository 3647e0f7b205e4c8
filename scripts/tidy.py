"""Runs clang-tidy on each source file of some finished builds, except those that have passed as they are."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = "clang-tidy-22"

# A build, and one entry of its compilation database.
Unit = tuple[Path, dict[str, str]]


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@cache
def digest(path: Path) -> bytes:
    """A generated header names this checkout, which should not keep another from sharing its results."""
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).digest()


def fingerprint(build: Path, entry: dict[str, str], version: str) -> str:
    """Covers the tool, its settings, the compiler's flags and every file that the compiler read."""
    words = entry["command"].split()
    _, *read = output("ninja", "-C", build, "-t", "deps", words[words.index("-o") + 1]).strip().splitlines()
    source = Path(entry["file"])
    settings = [path for folder in source.parents if (path := folder / ".clang-tidy").exists()]
    whole = hashlib.sha256((version + entry["command"].replace(str(ROOT), "")).encode())
    for path in [source, *settings, *(build / line.strip() for line in read)]:
        whole.update(digest(path))
    return whole.hexdigest()


def find_units(builds: list[Path]) -> list[Unit]:
    """Leaves out generated sources and those of other projects."""
    names = output("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    unchecked = {ROOT / name for name in names.split("\0")}
    units: list[Unit] = []
    for build in map(Path.resolve, builds):
        database = json.loads((build / "compile_commands.json").read_text())
        units += [(build, entry) for entry in database if Path(entry["file"]) in unchecked]
        unchecked -= {Path(entry["file"]) for entry in database}
    return units


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", type=Path, nargs="+", help="a file is checked in the first that has it")
    parser.add_argument("passed", type=Path, help="the folder that remembers what has passed")
    args = parser.parse_args()
    args.passed.mkdir(parents=True, exist_ok=True)
    version = output(TIDY, "--version").splitlines()[0]

    def check(unit: Unit) -> bool:
        build, entry = unit
        stamp = args.passed / fingerprint(build, entry, version)
        if stamp.exists():
            return True
        done = subprocess.run([TIDY, "--quiet", "-p", build, entry["file"]], capture_output=True, text=True)
        if done.returncode == 0:
            stamp.touch()
        else:
            print(done.stdout + done.stderr, flush=True)
        return done.returncode == 0

    entries = find_units(args.builds)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(check, entries))
    print(f"clang-tidy: {passed} of {len(entries)} files pass")
    return 0 if passed == len(entries) else 1


if __name__ == "__main__":
    sys.exit(main())
