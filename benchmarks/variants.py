#!/usr/bin/env python3
"""Checks that Mote's speed does not depend on how a solver is written, or on how its particles are spread.

    python variants.py --mote build/release/bin/mote

Each row is the median of ratios between two runs that follow each other. A run with other physics fails.
"""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from compare import HERE, mote_arguments, output
from workloads import FRAMES

Command = Sequence[object]
REPEATS = 5
MPM = mote_arguments("mpm3d-64k")
VARIANTS = HERE / "variants"

SAME_SOLVER: dict[str, Command] = {
    "nested loops, other names": [VARIANTS / "nested.mote"],
    "weights in a helper": [VARIANTS / "helper.mote"],
    "kernels split up": [VARIANTS / "split.mote"],
    "split up, separate grids": [VARIANTS / "split.mote", "-D", "separate=true"],
}
OTHER_TRANSFERS: dict[str, Command] = {
    "cubic weights": [VARIANTS / "helper.mote", "-D", "cubic=true"],
    "f64": [*MPM, "--real", "f64"],
    "FLIP transfers": [VARIANTS / "flip_transfers.mote"],
}


def bench(mote: str, command: Command) -> tuple[float, float]:
    """Seconds per particle and frame, and the mean squared speed at the end."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bench.json"
        printed = output(mote, "bench", *command, "--frames", FRAMES, "--json", path)
        report = json.loads(path.read_text())
    mean_v2 = float(re.findall(r"mean_v2 (\S+)", printed)[FRAMES])
    return report["seconds_per_frame"] / report["sets"][0]["particles"], mean_v2


def show(mote: str, label: str, command: Command, base: Command, *, same_physics: bool = True) -> None:
    ratios = []
    for _ in range(REPEATS if "--disable" not in command else 1):
        (seconds, mean_v2), (base_seconds, expected) = bench(mote, command), bench(mote, base)
        if same_physics and not abs(mean_v2 / expected - 1) < 1e-4:
            sys.exit(f"{label}: mean_v2 is {mean_v2}, not {expected}")
        ratios.append(seconds / base_seconds)
    print(f"  {label:28} {median(ratios):6.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mote", required=True, help="the mote binary")
    mote = parser.parse_args().mote
    print("Time per particle, against mpm3d-64k")
    for label, command in SAME_SOLVER.items():
        show(mote, label, command, MPM)
    show(mote, "an eighth of the particles", [*MPM, "-D", "n_particles=8192"], MPM, same_physics=False)
    print("Time with --disable vectorize,bls,fuse, against without")
    for label, command in OTHER_TRANSFERS.items():
        show(mote, label, [*command, "--disable", "vectorize,bls,fuse"], command)


if __name__ == "__main__":
    main()
