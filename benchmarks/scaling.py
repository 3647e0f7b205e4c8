#!/usr/bin/env python3
"""Measures what docs/clusters.md reports, on this machine's ranks.

    python scaling.py --mote build/release/bin/mote [bits|efficiency|serial|memory|balance|traffic] [NAME ...]

It needs Open MPI, and the packages of tests/requirements.txt.
"""

import argparse
import hashlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import Any

from compare import HERE, mote_arguments
from suite import SOLVERS, solver_names
from workloads import WORKLOADS

sys.path.insert(0, str(HERE.parent / "tests/e2e"))
from ranks import ENVIRONMENT, launcher

Words = list[object]
Report = dict[str, Any]
EXAMPLES = HERE.parent / "dsl-examples"
SMALL = runpy.run_path(str(HERE.parent / "tests/e2e/examples.py"))["SMALL"]


def program(path: Path, **params: object) -> Words:
    return [path, *(f"-D{name}={value}" for name, value in params.items())]


def mpm(particles: int, side: float, **more: object) -> Words:
    """Four particles to a cell, as in mpm3d-1m."""
    n_grid = round((particles / 4) ** (1 / 3) / side)
    return program(
        HERE / "mpm.mote", dim=3, n_particles=particles, n_grid=n_grid, side=side, dt=8e-3 / n_grid, **more
    )


MILLION: dict[str, Words] = {
    "mpm3d-1m": mote_arguments("mpm3d-1m"),
    "sph-1m": program(HERE / "sph.mote", side=100),
    "lj-1m": program(SOLVERS / "lj.mote", side=63),
    "cg": program(SOLVERS / "cg.mote"),
    "fem-1m": program(SOLVERS / "fem.mote", n=56),
}
USUAL: dict[str, Words] = {name: program(SOLVERS / f"{name}.mote") for name in ("lj", "fem")}

# For a number of ranks, a problem with the same share for each.
WEAK: dict[str, Callable[[int], Words]] = {
    "mpm": lambda ranks: mpm(131072 * ranks, 0.4, steps=10),
    "lj": lambda ranks: program(SOLVERS / "lj.mote", side=round((8192 * ranks) ** (1 / 3)), steps=10),
    "cg": lambda ranks: program(SOLVERS / "cg.mote", n=round(64 * ranks ** (1 / 3)), iterations=10),
}
WEAK_STEPS = 10
PAIRS = 7


class Runner:
    def __init__(self, binary: str, names: list[str]) -> None:
        self.binary, self.names = binary, names

    def chosen(self, workloads: dict[str, Any]) -> Iterable[tuple[str, Any]]:
        return [(name, words) for name, words in workloads.items() if not self.names or name in self.names]

    def run(self, ranks: int, words: Words, folder: str) -> str:
        start = launcher(ranks) if ranks > 1 else []
        if 1 < ranks <= (os.cpu_count() or 1):
            start[start.index("none")] = "core"
        command = [str(word) for word in (*start, self.binary, *words)]
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | ENVIRONMENT, cwd=folder
        )
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed: {done.stderr.strip()[-600:]}")
        return done.stdout

    def bench(self, ranks: int, threads: int, words: Words, frames: int = 4) -> Report:
        with tempfile.TemporaryDirectory() as folder:
            self.run(
                ranks,
                ["bench", *words, "--threads", threads, "--frames", frames, "--json", "report.json"],
                folder,
            )
            report: Report = json.loads((Path(folder) / "report.json").read_text())
        return report

    def digest(self, ranks: int, words: Words) -> str:
        """Of what a run prints, and of its checkpoint."""
        with tempfile.TemporaryDirectory() as folder:
            printed = self.run(
                ranks, ["run", *words, "--out", "out", "--every", 1000, "--threads", 1 + ranks % 2], folder
            )
            stored = b"".join(path.read_bytes() for path in Path(folder).glob("out/*.ckpt"))
        return hashlib.sha256(printed.encode() + stored).hexdigest()

    def bits(self) -> None:
        workloads = {name: [*mote_arguments(name), "--frames", 1] for name in WORKLOADS}
        workloads |= {name: [SOLVERS / f"{name}.mote", "--frames", 1] for name in solver_names()}
        workloads |= {
            f"example {name}": program(EXAMPLES / f"{name}.mote", **params) for name, params in SMALL.items()
        }
        differing = 0
        for name, words in self.chosen(workloads):
            expected = self.digest(1, words)
            others = [ranks for ranks in (2, 3, 5) if self.digest(ranks, words) != expected]
            differing += bool(others)
            print(f"{name:28}{f'differs on {others}' if others else 'same'}", flush=True)
        sys.exit(differing > 0)

    def efficiency(self) -> None:
        print(f"{'':10}{'2 threads':>12}{'2 ranks':>12}  ratio: the median and range of {PAIRS} pairs")
        for name, words in self.chosen(MILLION | USUAL):
            frames = 40 if name in USUAL else 4
            pairs = [
                [self.bench(ranks, 3 - ranks, words, frames)["seconds_per_frame"] for ranks in (1, 2)]
                for _ in range(PAIRS)
            ]
            threads, ranks = (median(times) for times in zip(*pairs, strict=True))
            ratios = sorted(one / two for one, two in pairs)
            spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
            print(f"{name:10}{threads:12.4f}{ranks:12.4f}  {median(ratios):.2f}  {spread}", flush=True)

    def serial(self) -> None:
        for name, words in self.chosen(MILLION):
            scaling = self.bench(1, 2, words)["scaling"]
            cores = ", ".join(
                f"{gain:.1f} on {count}" for count, gain in scaling["speed_up_on_cores"].items()
            )
            serial, critical = scaling["serial_share"], scaling["critical_path_share"]
            print(f"{name:10} serial {serial:.2%}, critical path {critical:.2%}, {cores}", flush=True)

    def memory(self) -> None:
        workloads = {"mpm": (mpm(1 << 23, 0.4, steps=2), mpm(1 << 10, 0.1, steps=2))}
        workloads["sph"] = (
            program(HERE / "sph.mote", side=200, steps=1),
            program(HERE / "sph.mote", side=10, steps=1),
        )
        for name, (large, tiny) in self.chosen(workloads):
            # What a tiny run takes is the compiler's, and MPI's.
            one, four = (
                self.bench(ranks, 1, large, 1)["peak_bytes"] - self.bench(ranks, 1, tiny, 1)["peak_bytes"]
                for ranks in (1, 4)
            )
            print(
                f"{name}: one process {one >> 20} MiB, one of four ranks {four >> 20} MiB, {four / one:.0%}"
            )

    def balance(self) -> None:
        busiest = self.bench(8, 1, program(HERE / "dam_break.mote"), 20)["ranks"]["busiest_over_mean"]
        print(f"the busiest of 8 ranks has {busiest:.2f} times the mean")

    def traffic(self) -> None:
        print("per step, of the rank with the most: kB, messages, collectives")
        for name, sized in self.chosen(WEAK):
            for ranks in (2, 4, 8, 16, 32, 64):
                sent = self.bench(ranks, 1, sized(ranks), 3)["ranks"]
                kilobytes, messages, collectives = (
                    sent[key] / WEAK_STEPS for key in ("bytes", "messages", "collectives")
                )
                print(
                    f"{name:5}{ranks:4}{kilobytes / 1000:9.0f}{messages:7.1f}{collectives:7.1f}", flush=True
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mote", required=True)
    parser.add_argument("what", choices=["bits", "efficiency", "serial", "memory", "balance", "traffic"])
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    getattr(Runner(str(Path(arguments.mote).resolve()), arguments.names), arguments.what)()


if __name__ == "__main__":
    main()
