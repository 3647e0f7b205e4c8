#!/usr/bin/env python3
"""Times `load` and `save` in each format, for some particles and for ten times as many.

    python loading.py --mote build/release/bin/mote

A time is the least of a few runs, less that of a run which skips the call. The files are in the page cache.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

REPEATS = 3
PROGRAM = """
particles dust(count = {count}) {{ x: real[3]; v: real[3]; m: real }}
kernel main() {{
  for p in dust {{ p.x = random(3); p.v = random(3); p.m = random() }}
  {statement}
}}
"""


def seconds(mote: Path, folder: Path, count: int, statement: str = "") -> float:
    (folder / "files.mote").write_text(PROGRAM.format(count=count, statement=statement))
    times = []
    # The first run compiles.
    for _ in range(REPEATS + 1):
        start = time.perf_counter()
        subprocess.run(
            [mote, "run", "files.mote", "--overwrite"], cwd=folder, check=True, capture_output=True
        )
        times.append(time.perf_counter() - start)
    return min(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mote", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--particles", type=int, default=300_000, help="the smaller count")
    options = parser.parse_args()
    counts = options.particles, 10 * options.particles

    print(f"| Format | Call | {counts[0]:,} particles, ms | {counts[1]:,} particles, ms | Ratio |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        idle = {count: seconds(options.mote, folder, count) for count in (0, *counts)}
        for ending in "npz", "ply", "csv":
            times: dict[str, list[float]] = {"save": [], "load": []}
            for count in counts:
                for call, first in ("save", count), ("load", 0):
                    statement = f'{call}(dust, "dust.{ending}")'
                    times[call].append(seconds(options.mote, folder, first, statement) - idle[first])
            for call, (few, many) in times.items():
                print(f"| {ending} | {call} | {1e3 * few:.0f} | {1e3 * many:.0f} | {many / few:.1f} |")


if __name__ == "__main__":
    main()
