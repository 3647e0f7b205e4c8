#!/usr/bin/env python3
"""Times each solvers/NAME.mote beside its twins in Taichi and in C++, and checks that they agree.

    python suite.py --mote build/release/bin/mote [--size small|large] [NAME ...]

Mote counts with the median of three runs on two threads, and Taichi with the better of one and two threads.
The C++ twins have only the usual size, and need OpenMP for Clang.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from compare import HERE, build_peer, output

SOLVERS = HERE / "solvers"
TWINS = {"fem_particles": "fem"}
TOLERANCE = 1e-3

# The `param`s that give about a tenth of the usual work, and ten times as much.
SIZES = {
    "cg": ("n=60", "n=276"),
    "cg_sparse": ("n=96", "n=768"),
    "cloth": ("n=81", "n=810"),
    "dem": ("blocks=4", "blocks=18"),
    "euler": ("n=162", "n=1620"),
    "fdtd": ("n=45", "n=207"),
    "fem": ("n=15", "n=69"),
    "flock": ("side=40", "side=405"),
    "lbm": ("n=45", "n=207"),
    "lj": ("side=9", "side=43"),
    "mg": ("n=64", "n=272"),
    "mpm_contact": ("n=80 side=80", "n=800 side=800"),
    "mpm_mixed": ("n=160 side=120", "n=1600 side=1200"),
    "nbody": ("n=2590", "n=25900"),
    "pbf": ("side=15", "side=69"),
    "peridynamics": ("n=63", "n=632"),
    "photons": ("count=10000", "count=1000000"),
    "pic": ("n=128 per_cell=3", "n=1024 per_cell=5"),
    "reaction": ("n=243", "n=2430"),
    "slime": ("n=256 count=50000", "n=4096 count=5000000"),
    "spmv": ("n=20000", "n=2000000"),
    "stable": ("n=162", "n=1620"),
    "tree": ("count=20000", "count=2000000"),
    "xpbd": ("n=82", "n=810"),
}

# Its `seconds_per_frame`, and the `check` of its last frame.
Run = dict[str, float]


def solver_names() -> list[str]:
    return sorted([*SIZES, *TWINS])


def size_options(twin: str, size: str) -> list[str]:
    """Mote and the twins in Taichi both take these."""
    if size == "usual":
        return ["--frames", "3"]
    small, large = SIZES[twin]
    frames, params = ("1", large) if size == "large" else ("3", small)
    return ["--frames", frames, *(f"-D{param}" for param in params.split())]


def last_check(printed: str) -> float:
    return float(re.findall(r"check (\S+)", printed)[-1])


def run_mote(binary: str, name: str, options: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "bench.json"
        printed = output(
            binary, "bench", SOLVERS / f"{name}.mote", *options, "--threads", 2, "--json", report
        )
        run: Run = json.loads(report.read_text())
    return run | {"check": last_check(printed)}


def run_peer(*command: object) -> Run:
    run: Run = json.loads(output(*command).splitlines()[-1])
    return run


def compare(binary: str, name: str, size: str) -> dict[str, float]:
    """Mote's speed against each peer's. Their runs take turns, since the machine's speed drifts."""
    twin = TWINS.get(name, name)
    options = size_options(twin, size)
    ours, in_taichi = [run_mote(binary, name, options)], []
    for threads in (1, 2):
        in_taichi.append(run_peer(sys.executable, SOLVERS / f"{twin}.py", *options, "--threads", threads))
        ours.append(run_mote(binary, name, options))
    peers = {"Taichi": min(in_taichi, key=lambda run: run["seconds_per_frame"])}
    by_hand = SOLVERS / "by_hand" / f"{twin}.cpp"
    if size == "usual" and by_hand.exists():
        runs = [run_peer("env", "OMP_NUM_THREADS=2", build_peer(by_hand, "-fopenmp")) for _ in range(3)]
        peers["C++"] = sorted(runs, key=lambda run: run["seconds_per_frame"])[1]

    for peer, run in peers.items():
        if not abs(ours[0]["check"] / run["check"] - 1) < TOLERANCE:
            sys.exit(f"{name}: Mote gives {ours[0]['check']}, and {peer} {run['check']}")
    seconds = median(run["seconds_per_frame"] for run in ours)
    speeds = {peer: run["seconds_per_frame"] / seconds for peer, run in peers.items()}
    columns = (f" {speed:5.2f} times {peer}'s speed" for peer, speed in speeds.items())
    print(f"{name:14} {1e3 * seconds:8.2f} ms a frame", *columns, flush=True)
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=solver_names())
    parser.add_argument("--mote", required=True)
    parser.add_argument("--size", choices=["small", "usual", "large"], default="usual")
    args = parser.parse_args()
    rows = [compare(args.mote, name, args.size) for name in args.names]
    for peer in ("Taichi", "C++"):
        if speeds := [row[peer] for row in rows if peer in row]:
            print(f"against {peer}: geometric mean {geometric_mean(speeds):.2f}")


if __name__ == "__main__":
    main()
