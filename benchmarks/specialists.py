#!/usr/bin/env python3
"""Times naive Mote programs beside the codes that specialists use, on two cores. README.md has the installs.

    GMX=... LAMMPS_BIN=... python specialists.py --mote build/release/bin/mote [lj dem heat lbm]

Both sides count with their best of three rounds, taken in turn.
"""

import argparse
import contextlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from compare import HERE, output

INPUTS = HERE / "specialists"
ATOMS = 32_000


def gromacs(name: str) -> float:
    gmx = [os.environ["GMX"], "-nobackup"]
    inputs = ["-f", INPUTS / f"{name}.mdp", "-c", f"{name}.g96", "-p", INPUTS / f"{name}.top"]
    output(*gmx, "grompp", *inputs, "-o", f"{name}.tpr", "-maxwarn", 1)
    two_threads = ["-ntmpi", 1, "-ntomp", 2, "-nb", "cpu"]
    output(*gmx, "mdrun", "-deffnm", name, *two_threads, "-resetstep", 100, "-noconfout")
    seconds = re.findall(r"Time: +\S+ +(\S+)", Path(f"{name}.log").read_text())[-1]
    return float(seconds) / ATOMS / 1001 * 1e9


def lammps(name: str) -> float:
    folder = Path(os.environ["LAMMPS_BIN"])
    two_ranks = ["--host", "localhost:2", "--bind-to", "none", "-n", 2, "-x", "OMP_NUM_THREADS=1"]
    solver = [folder / "lmp", "-log", "none", "-in", INPUTS / f"{name}.lammps"]
    printed = output(INPUTS / "local_mpi", folder / "mpirun", *two_ranks, *solver)
    seconds, steps = re.findall(r"Loop time of (\S+) on \d+ procs for (\d+) steps", printed)[-1]
    return float(seconds) / int(steps) / ATOMS * 1e9


def pystencils(name: str) -> float:
    printed = output(sys.executable, INPUTS / "stencil_peer.py", name)
    return float(json.loads(printed.splitlines()[-1])["ns_per_cell_step"])


@dataclass(frozen=True)
class Workload:
    peer: Callable[[str], float]  # gives nanoseconds per element and step
    element_steps: int  # in a frame
    real: str  # the float that the peer uses
    last_printed: float


WORKLOADS = {
    "lj": Workload(gromacs, ATOMS * 100, "f32", 1.110),
    "dem": Workload(lammps, ATOMS * 200, "f64", 0.01746),
    "heat": Workload(pystencils, 128**3 * 20, "f32", 0.293085),
    "lbm": Workload(pystencils, 128**3 * 20, "f32", 0.0195707),
}


def mote(binary: Path, name: str) -> float:
    workload = WORKLOADS[name]
    options = ["--real", workload.real, "--frames", 3, "--threads", 2, "--json", "bench.json"]
    printed = output(binary, "bench", INPUTS / f"{name}.mote", *options)
    found = float(re.findall(r"^(?:ke|probe) (\S+)", printed, re.M)[-1])
    if not abs(found / workload.last_printed - 1) < 0.005:
        sys.exit(f"{name}: Mote gives {found}, not {workload.last_printed}")
    seconds: float = json.loads(Path("bench.json").read_text())["fastest_frame_seconds"]
    return seconds / workload.element_steps * 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=WORKLOADS)
    parser.add_argument("--mote", type=Path, required=True)
    args = parser.parse_args()
    binary = args.mote.resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        output(sys.executable, INPUTS / "starts.py", ".")
        for name in args.names:
            peer = WORKLOADS[name].peer
            rounds = [(mote(binary, name), peer(name)) for _ in range(3)]
            ours, theirs = map(min, zip(*rounds, strict=True))
            print(f"{name:5} {ours:7.2f} ns, {theirs / ours:.2f} times {peer.__name__}'s speed", flush=True)


if __name__ == "__main__":
    main()
