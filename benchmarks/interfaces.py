#!/usr/bin/env python3
"""Steps the solvers from Python and from C, and gives their time against that of `mote bench`.

    python interfaces.py --mote build/release/bin/mote [NAME ...]

It needs `import mote`. Each side counts with its best of two runs, taken in turn.
"""

import argparse
import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import mote
from compare import HERE, output
from suite import SOLVERS, Run, last_check, run_mote, solver_names

FRAMES = 3


def from_python(program: Path) -> Run:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        simulation = mote.load(program, threads=2)
        simulation.init()
        simulation.frame()
        start = time.perf_counter()
        for _ in range(FRAMES):
            simulation.frame()
        seconds = time.perf_counter() - start
    return {"seconds_per_frame": seconds / FRAMES, "check": last_check(printed.getvalue())}


def build_host(binary: str, program: Path, folder: Path) -> Path:
    output(binary, "build", program, "--name", "solver", "-o", folder)
    library = [f"-I{folder}", f"-L{folder}", "-lsolver", f"-Wl,-rpath,{folder}"]
    output("cc", HERE / "host.c", f"-DFRAMES={FRAMES}", *library, "-o", folder / "host")
    return folder / "host"


def from_c(host: Path) -> Run:
    printed = output(host)
    return {"seconds_per_frame": float(printed.split()[-1]), "check": last_check(printed)}


def compare(binary: str, name: str) -> tuple[float, float]:
    program = SOLVERS / f"{name}.mote"
    with tempfile.TemporaryDirectory() as scratch:
        host = build_host(binary, program, Path(scratch))
        rounds = [
            (run_mote(binary, name, ["--frames", str(FRAMES)]), from_python(program), from_c(host))
            for _ in range(2)
        ]
    if len(checks := {run["check"] for runs in rounds for run in runs}) > 1:
        sys.exit(f"{name}: the hosts give {checks}")
    command, python, c = (min(run["seconds_per_frame"] for run in runs) for runs in zip(*rounds, strict=True))
    print(f"{name:14} {python / command:.2f} from Python, {c / command:.2f} from C", flush=True)
    return python / command, c / command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=solver_names())
    parser.add_argument("--mote", required=True)
    args = parser.parse_args()
    python, c = map(geometric_mean, zip(*(compare(args.mote, name) for name in args.names), strict=True))
    print(f"geometric mean {python:.2f} from Python, {c:.2f} from C")


if __name__ == "__main__":
    main()
