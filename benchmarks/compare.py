#!/usr/bin/env python3
"""Runs Mote and its peers on the same workloads, one after another, and prints speed ratios.

    python benchmarks/compare.py --mote build/release/bin/mote mpm88 mpm3d-64k

Needs the packages of requirements.txt (TAICHI_PYTHON and WARP_PYTHON name other interpreters).
Each peer counts with its best setting: thread count, and scattered or presorted particles.
Mote and the hand-tuned code count with their median of three runs. A timed run with the wrong physics fails.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from workloads import EXPECTED_V2, FRAMES, WORKLOADS, Mpm

HERE = Path(__file__).resolve().parent
PEERS = ["taichi", "warp", "yardstick"]


@dataclass(frozen=True)
class Result:
    ns: float  # per particle and step
    setting: str
    compile_seconds: float | None = None


def output(*command: object) -> str:
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    if done.returncode:
        sys.exit(f"{command[0]} failed: {done.stderr.strip()[-600:]}")
    return done.stdout


def build_peer(source: Path, threading: str) -> Path:
    """Compiles a peer in C++ for this machine, unless that is done."""
    binary = HERE.parent / "build" / "peers" / source.stem
    binary.parent.mkdir(parents=True, exist_ok=True)
    if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
        output(
            "clang++-22", "-std=c++20", "-O3", "-march=native", "-ffast-math", threading, source, "-o", binary
        )
    return binary


def check_physics(who: str, name: str, mean_v2: float) -> None:
    expected, tolerance = EXPECTED_V2[name]
    if not abs(mean_v2 / expected - 1) < tolerance:
        sys.exit(f"{name}: {who} gives mean_v2 {mean_v2}, not {expected}")


def python_peer(peer: str, name: str, thread_counts: list[int]) -> Result:
    python = os.environ.get(f"{peer.upper()}_PYTHON", sys.executable)
    orders = [[], ["--presorted"]] if isinstance(WORKLOADS[name], Mpm) else [[]]
    results = []
    for threads in thread_counts:
        for order in orders:
            text = output(
                python, HERE / f"{peer}_peer.py", name, "--frames", FRAMES, "--threads", threads, *order
            )
            row = json.loads(text.splitlines()[-1])
            check_physics(peer, name, row["mean_v2"])
            results.append(
                Result(row["ns_per_particle_step"], " ".join([f"{threads}T", *order]), row["compile_seconds"])
            )
    return min(results, key=lambda result: result.ns)


def yardstick(name: str, threads: int) -> Result | None:
    """The hand-written AVX2 code, where there is one for this workload."""
    w = WORKLOADS[name]
    if isinstance(w, Mpm) and (w.solid or w.sparse):
        return None
    binary = build_peer(
        HERE / ("mpm_yardstick.cpp" if isinstance(w, Mpm) else "sph_yardstick.cpp"), "-pthread"
    )
    size = (
        ["--dim", w.dim, "--particles", w.particles, "--grid", w.grid, "--dt", w.dt]
        if isinstance(w, Mpm)
        else ["--particles", w.side**3, "--order", "lattice"]
    )
    runs = (
        output(
            binary,
            *size,
            "--steps",
            FRAMES * w.steps,
            "--warmup",
            w.steps,
            "--threads",
            threads,
            "--variant",
            "tuned",
        )
        for _ in range(3)
    )
    return Result(median(json.loads(text)["ns_per_particle_step"] for text in runs), f"{threads}T")


def mote_arguments(name: str) -> list[object]:
    w = WORKLOADS[name]
    values: dict[str, object] = {"side": w.side, "steps": w.steps}
    if isinstance(w, Mpm):
        values |= {
            "dim": w.dim,
            "n_particles": w.particles,
            "n_grid": w.grid,
            "dt": w.dt,
            "solid": w.solid,
            "sparse_grid": w.sparse,
        }
    program = HERE / ("mpm.mote" if isinstance(w, Mpm) else "sph.mote")
    return [
        program,
        *(word for key, value in values.items() for word in ("-D", f"{key}={str(value).lower()}")),
    ]


def mote(binary: str, name: str, threads: int) -> Result:
    w = WORKLOADS[name]
    work = (w.particles if isinstance(w, Mpm) else w.side**3) * w.steps
    reports = []
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "bench.json"
        for _ in range(3):
            printed = output(
                binary,
                "bench",
                *mote_arguments(name),
                "--threads",
                threads,
                "--frames",
                FRAMES,
                "--no-cache",
                "--json",
                report,
            )
            check_physics("mote", name, float(re.findall(r"mean_v2 (\S+)", printed)[FRAMES]))
            reports.append(json.loads(report.read_text()))
    return Result(
        median(r["seconds_per_frame"] for r in reports) / work * 1e9,
        f"{threads}T",
        median(r["compile_seconds"] for r in reports),
    )


def show(label: str, result: Result, ours: Result | None = None) -> None:
    compiling = "" if result.compile_seconds is None else f"compiles in {result.compile_seconds:.2f} s"
    ratio = f"  mote is {result.ns / ours.ns:.2f}x as fast" if ours else ""
    print(f"  {label:10} {result.ns:8.1f} ns  {result.setting:15} {compiling:20}{ratio}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}; default all")
    parser.add_argument("--mote", help="the mote binary; without it only the peers run")
    parser.add_argument("--peers", default=",".join(PEERS), help="default %(default)s; '' for none")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    peers = args.peers.split(",") if args.peers else []
    for given, known in ((args.workloads, WORKLOADS), (peers, PEERS)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"there is no {unknown[0]}; choose from {', '.join(known)}")
    for name in args.workloads or WORKLOADS:
        print(f"{name}, per particle and step", flush=True)
        ours = mote(args.mote, name, args.threads) if args.mote else None
        if ours:
            show("mote", ours)
        for peer in peers:
            if peer == "warp" and getattr(WORKLOADS[name], "sparse", False):
                continue
            theirs = (
                yardstick(name, args.threads)
                if peer == "yardstick"
                else python_peer(peer, name, sorted({1, args.threads}) if peer == "taichi" else [1])
            )
            if theirs:
                show(peer, theirs, ours)


if __name__ == "__main__":
    main()
