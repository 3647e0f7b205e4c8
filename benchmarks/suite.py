#!/usr/bin/env python3
"""Times each solvers/NAME.mote beside its twin NAME.py in Taichi, and checks that they agree.

    python suite.py --mote build/release/bin/mote [NAME ...]

Mote counts with the median of three runs on two threads, and Taichi with the better of one and two threads.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from compare import HERE, output

SOLVERS = HERE / "solvers"
TWINS = {"fem_particles": "fem"}
TOLERANCE = 1e-3

# Its `seconds_per_frame`, and the `check` of its last frame.
Run = dict[str, float]


def run_mote(binary: str, name: str) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "bench.json"
        printed = output(
            binary, "bench", SOLVERS / f"{name}.mote", "--frames", 3, "--threads", 2, "--json", report
        )
        run: Run = json.loads(report.read_text())
    return run | {"check": float(re.findall(r"check (\S+)", printed)[-1])}


def run_taichi(name: str, threads: int) -> Run:
    printed = output(sys.executable, SOLVERS / f"{TWINS.get(name, name)}.py", "--threads", threads)
    run: Run = json.loads(printed.splitlines()[-1])
    return run


def compare(binary: str, name: str) -> float:
    """Mote's speed against Taichi's. Their runs take turns, since the machine's speed drifts."""
    ours, theirs = [run_mote(binary, name)], []
    for threads in (1, 2):
        theirs.append(run_taichi(name, threads))
        ours.append(run_mote(binary, name))
    if not abs(ours[0]["check"] / theirs[0]["check"] - 1) < TOLERANCE:
        sys.exit(f"{name}: Mote gives {ours[0]['check']}, and Taichi {theirs[0]['check']}")
    seconds = median(run["seconds_per_frame"] for run in ours)
    speed = min(run["seconds_per_frame"] for run in theirs) / seconds
    print(f"{name:14} {1e3 * seconds:7.1f} ms a frame, {speed:5.2f} times Taichi's speed", flush=True)
    return speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--mote", required=True)
    args = parser.parse_args()
    names = args.names or sorted(file.stem for file in SOLVERS.glob("*.mote") if file.stem != "noise")
    print(f"geometric mean {geometric_mean(compare(args.mote, name) for name in names):.2f}")


if __name__ == "__main__":
    main()
