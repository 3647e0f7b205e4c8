#!/usr/bin/env python3
"""Times the gradients in gradients/ beside their forward runs, an adjoint written by hand, and Warp.

    python derivatives.py --mote build/release/bin/mote [--no-warp] [NAME ...]

Each time is the least of several calls, so it leaves out the page faults of the first.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from compare import HERE, output

FOLDER = HERE / "gradients"
THROWS = {"diffmpm2d": 2, "diffmpm3d": 3}
SOLVERS = ["sph", "fem", "mpm_sparse", "cg_sparse", "reaction", "euler"]
TOLERANCE = 5e-3
CALLS = 5

Report = dict[str, float]


def bench(mote: Path, program: str, *definitions: str) -> Report:
    with tempfile.NamedTemporaryFile() as file:
        options = [word for definition in definitions for word in ("-D", definition)]
        output(mote, "bench", FOLDER / f"{program}.mote", "--frames", CALLS, "--threads", 2, "--no-cache",
               "--json", file.name, *options)  # fmt: skip
        report: Report = json.loads(Path(file.name).read_text())
    return report


def show(label: str, report: Report, forward: Report, runs: int = 1) -> None:
    seconds = report["fastest_frame_seconds"]
    print(
        f"  {label:<32}{seconds:8.3f} s {seconds / runs / forward['fastest_frame_seconds']:6.1f} forward runs"
        f"{report['peak_bytes'] / 2**20:7.0f} MiB, compiles in {report['compile_seconds']:.2f} s"
    )


def time_warp(mote: Path, name: str, forward: Report) -> None:
    peer = json.loads(output(sys.executable, FOLDER / "diffmpm.py", name))
    text = output(
        mote, "run", FOLDER / "gradient.mote", "-D", f"dim={THROWS[name]}", "--frames", 1, "--no-output"
    )
    ours = [float(word.strip("[],")) for word in text.split()]
    for mine, theirs in zip(ours, [peer["loss"], *peer["gradient"]], strict=True):
        if not abs(mine - theirs) <= TOLERANCE * abs(theirs):
            sys.exit(f"{name}: Mote gives {mine}, and Warp {theirs}")
    report = {"fastest_frame_seconds": peer["gradient_seconds"], "peak_bytes": peer["peak_mib"] << 20}
    show("Warp", peer | report, forward)


def time_throw(mote: Path, name: str, with_warp: bool) -> None:
    dim = f"dim={THROWS[name]}"
    forward = bench(mote, "diffmpm", dim)
    show("forward", forward, forward)
    show("gradient", bench(mote, "gradient", dim), forward)
    show("gradient, memory = 2e8", bench(mote, "gradient", dim, "memory=2e8"), forward)
    show("by hand", bench(mote, "diffmpm_adjoint", dim), forward)
    # With steps of the same length the block would leave the grid.
    longer = ["steps=10240", "dt=2e-5"] if THROWS[name] == 2 else ["steps=2560", "dt=4e-5"]
    long_run = bench(mote, "gradient", dim, "memory=2e8", *(f"block.{each}" for each in longer))
    show("ten times the steps in 2e8", long_run, forward, runs=10)
    if with_warp:
        time_warp(mote, name, forward)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*THROWS, *SOLVERS])
    parser.add_argument("--mote", type=Path, default=Path("mote"))
    parser.add_argument("--no-warp", action="store_true")
    args = parser.parse_args()
    for name in args.names:
        print(name)
        if name in THROWS:
            time_throw(args.mote, name, not args.no_warp)
        else:
            forward = bench(args.mote, name, "by_gradient=false")
            show("forward", forward, forward)
            show("gradient", bench(args.mote, name), forward)


if __name__ == "__main__":
    main()
