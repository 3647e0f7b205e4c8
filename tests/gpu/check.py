#!/usr/bin/env python3
"""Checks a GPU against the CPU, runs compute-sanitizer and the benchmarks, and writes JSON.

It needs nothing but Python, so that it runs from the archive that scripts/pack-gpu-check makes.
The most telling checks come first. It stops when its time is up, and the same command goes on from there.
"""

import argparse
import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from runpy import run_path
from typing import Any
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = sorted((ROOT / "tests/gpu/programs").glob("*.mote"))
EXAMPLES = sorted((ROOT / "dsl-examples").glob("*.mote"))
SMALL = run_path(str(ROOT / "tests/e2e/examples.py"))["SMALL"]
SOLVERS = sorted(path for path in (ROOT / "benchmarks/solvers").glob("*.mote") if path.stem != "noise")
OTHER_PLANS = ["tiles,128,small", "tiles,256,large", "warps,256,usual", "warps,128,large"]
TIMEOUT_SECONDS = 600
FLOAT = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")
# Sums of f32 terms, added in another order.
PRINTED_TOLERANCE = 1e-5
# An example runs with `real` as f64. Measured against its largest entry, each field must keep half the digits
# of the narrowest float in its file.
FIELD_TOLERANCES = {"f": 2**-11.5, "d": 2**-26}
EXAMPLE_FRAMES = 2
# As in benchmarks/suite.py.
SOLVER_TOLERANCE = 1e-3
# Set by `main`.
deadline = math.inf


class Mismatch(Exception):
    pass


class Skipped(Exception):
    pass


def run(*words: object, statuses: tuple[int, ...] = (0,)) -> subprocess.CompletedProcess[str]:
    timeout = min(TIMEOUT_SECONDS, deadline - time.monotonic())
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, timeout=timeout)
    if done.returncode not in statuses:
        raise Mismatch(f"exit status {done.returncode}: {(done.stdout + done.stderr)[-2000:]}")
    return done


def small(example: Path) -> list[object]:
    defines = [word for name, value in SMALL[example.stem].items() for word in ("-D", f"{name}={value}")]
    return [example, *defines, "--frames", EXAMPLE_FRAMES]


def agree(left: str, right: str) -> bool:
    """Whether two texts are the same but for the rounding of their floats."""
    a, b = FLOAT.split(left), FLOAT.split(right)
    pairs = zip(a[1::2], b[1::2], strict=False)
    return a[::2] == b[::2] and all(
        math.isclose(float(x), float(y), rel_tol=PRINTED_TOLERANCE) for x, y in pairs
    )


def check_program(mote: Path, target: str, program: Path, *flags: str) -> None:
    """The program must print what it does on the CPU, and fail in the same way."""
    cpu = run(mote, "run", program, statuses=(1 if "error" in program.stem else 0,))
    gpu = run(mote, "run", program, "--target", target, *flags, statuses=(cpu.returncode, 1))
    if "--gpu-plan" in flags and "lacks cl_khr_subgroup_non_uniform_vote" in gpu.stderr:
        raise Skipped(gpu.stderr.strip())
    if (
        not cpu.stdout
        or not agree(cpu.stdout, gpu.stdout)
        or cpu.stderr != gpu.stderr
        or cpu.returncode != gpu.returncode
    ):
        raise Mismatch(f"the CPU gives\n{cpu.stdout}{cpu.stderr}and {target} gives\n{gpu.stdout}{gpu.stderr}")


def read_arrays(path: Path) -> dict[str, "array[float]"]:
    """The arrays of a VTK file as Mote writes it: raw, after the XML."""
    head, _, data = path.read_bytes().partition(b'<AppendedData encoding="raw">_')
    codes = {"Float32": "f", "Float64": "d", "Int32": "i", "Int64": "q"}
    arrays: dict[str, array[float]] = {}
    for entry in ElementTree.fromstring(head + b"</VTKFile>").iter("DataArray"):
        if entry.get("format") == "appended":
            start = int(entry.attrib["offset"]) + 8
            size = int.from_bytes(data[start - 8 : start], sys.byteorder)
            arrays[entry.attrib["Name"]] = array(codes[entry.attrib["type"]], data[start : start + size])
    return arrays


def check_example(mote: Path, target: str, example: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cpu, gpu = Path(folder, "cpu"), Path(folder, target)
        for out in (cpu, gpu):
            run(mote, "run", *small(example), "--real", "f64", "--target", out.name, "--out", out)
        files = [path.relative_to(cpu) for path in sorted(cpu.rglob("*.vt?"))]
        if not files:
            raise Mismatch("the example writes no frames")
        for file in files:
            found = read_arrays(gpu / file)
            tolerance = max(FIELD_TOLERANCES.get(values.typecode, 0) for values in found.values())
            for name, expected in read_arrays(cpu / file).items():
                bound = tolerance * max([1, *map(abs, expected)])
                differences = [abs(a - b) for a, b in zip(expected, found[name], strict=True)]
                if not all(difference <= bound for difference in differences):
                    raise Mismatch(f"{name} in {file} differs by {max(differences):g}, over {bound:g}")


def sanitize(mote: Path, tool: str, *arguments: object) -> None:
    if not shutil.which("compute-sanitizer"):
        raise Mismatch("compute-sanitizer is not on the PATH")
    # A program that is meant to fail exits with 1, and a finding with this.
    found = 99
    command = [mote, "run", *arguments, "--target", "cuda", "--no-output"]
    done = run("compute-sanitizer", "--tool", tool, "--error-exitcode", found, *command, statuses=(0, 1))
    if "CUDA" in done.stderr or not re.search(r"SUMMARY: 0 (errors|hazards)", done.stdout):
        raise Mismatch((done.stdout + done.stderr)[-2000:])


def check_ranks(mote: Path, target: str, program: Path) -> None:
    """With fewer than two devices, the ranks share one."""
    if not (shutil.which("mpicc") and shutil.which("mpirun")):
        raise Skipped("mpicc and mpirun are not on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(folder, "link.c"), Path(folder, "libmote_mpi.so")
        source.write_text(run(mote, "mpi-source").stdout)
        run("mpicc", "-shared", "-fPIC", "-O2", source, "-o", library)
        allowed = (
            "OMPI_ALLOW_RUN_AS_ROOT",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
            "OMPI_MCA_rmaps_base_oversubscribe",
        )
        settings = [f"{name}=1" for name in allowed] + [
            "OMPI_MCA_btl=self,vader",
            "OMPI_MCA_oob_tcp_if_include=lo",
        ]
        start = "env", f"MOTE_MPI={library}", *settings, "mpirun", "-n", 2
        several, one = (
            run(*start, mote, "run", program, "--target", target).stdout,
            run(mote, "run", program).stdout,
        )
    if not agree(one, several):
        raise Mismatch(f"the CPU gives\n{one}and two ranks give\n{several}")


def bench(mote: Path, *words: object) -> tuple[str, dict[str, Any]]:
    with tempfile.NamedTemporaryFile("r") as report:
        printed = run(mote, "bench", *words, "--json", report.name).stdout
        return printed, json.loads(Path(report.name).read_text())


class Workload:
    """Times the runs of one. A run with the wrong physics fails."""

    def __init__(self, mote: Path, name: str) -> None:
        self.mote = mote
        self.plan = json.loads((ROOT / "benchmarks/workloads.json").read_text())[name]
        self.speeds: dict[str, float] = {}
        self.found: dict[str, object] = {"particle_steps_per_second": self.speeds}

    def note(self, who: str, seconds_per_frame: float, mean_v2: float) -> None:
        if not math.isclose(mean_v2, self.plan["mean_v2"], rel_tol=self.plan["tolerance"]):
            raise Mismatch(f"{who} gives mean_v2 {mean_v2}, not {self.plan['mean_v2']}")
        self.speeds[who] = self.plan["work"] / seconds_per_frame

    def time(self, who: str, *flags: object) -> None:
        printed, report = bench(self.mote, ROOT / self.plan["program"], *self.plan["arguments"], *flags)
        self.note(who, report["seconds_per_frame"], float(re.findall(r"mean_v2 (\S+)", printed)[-1]))
        self.found[who] = printed


def benchmark(mote: Path, target: str, name: str) -> dict[str, object]:
    workload = Workload(mote, name)
    workload.time("mote", "--target", target, "--gpu-plan", "tiles,256,usual")
    workload.time("mote tuned", "--target", target, "--tune")
    workload.time("mote without bls", "--target", target, "--disable", "bls")
    for order in ([], ["presorted"]) if workload.plan["baseline"] and target == "cuda" else ():
        row = json.loads(run(mote.parent / "mpm_baseline", *workload.plan["baseline"], *order).stdout)
        workload.note(" ".join(["baseline", *order]), row["seconds_per_frame"], row["mean_v2"])
    return workload.found


def scale_on_cores(mote: Path, name: str) -> dict[str, object]:
    workload = Workload(mote, name)
    for doublings in range(len(os.sched_getaffinity(0)).bit_length()):
        workload.time(f"{2**doublings} threads", "--threads", 2**doublings)
    return workload.found


def benchmark_solver(mote: Path, target: str, solver: Path) -> dict[str, object]:
    runs = {where: bench(mote, solver, "--frames", 2, "--target", where) for where in ("cpu", target)}
    cpu, gpu = (float(re.findall(r"check (\S+)", printed)[-1]) for printed, _ in runs.values())
    if not math.isclose(cpu, gpu, rel_tol=SOLVER_TOLERANCE):
        raise Mismatch(f"the CPU gives {cpu}, and {target} gives {gpu}")
    return {"seconds_per_frame": {where: report["seconds_per_frame"] for where, (_, report) in runs.items()}}


Check = Callable[[], dict[str, object] | None]


def list_checks(mote: Path, target: str) -> dict[str, Check]:
    """The most telling come first."""
    checks: dict[str, Check] = {path.stem: partial(check_program, mote, target, path) for path in PROGRAMS}
    tiled = [path for path in PROGRAMS if path.stem in ("tiles", "drift")]
    for path, plan in product(tiled, OTHER_PLANS):
        checks[f"{path.stem} {plan}"] = partial(check_program, mote, target, path, "--gpu-plan", plan)
    timed = target != "cuda-emulated"
    if timed:
        checks["benchmark mpm3d-1m"] = partial(benchmark, mote, target, "mpm3d-1m")
        checks["cores mpm3d-1m"] = partial(scale_on_cores, mote, "mpm3d-1m")
    tools = ("memcheck", "racecheck") if target == "cuda" else ()
    for path, tool in product(PROGRAMS, tools):
        checks[f"{tool} {path.stem}"] = partial(sanitize, mote, tool, path)
    checks |= {path.stem: partial(check_example, mote, target, path) for path in EXAMPLES}
    checks |= {f"two ranks {path.stem}": partial(check_ranks, mote, target, path) for path in tiled}
    for path in PROGRAMS:
        checks[f"{path.stem} plain"] = partial(check_program, mote, target, path, "--disable", "all")
    if timed:
        for name in json.loads((ROOT / "benchmarks/workloads.json").read_text()):
            checks.setdefault(f"benchmark {name}", partial(benchmark, mote, target, name))
        checks |= {f"solver {path.stem}": partial(benchmark_solver, mote, target, path) for path in SOLVERS}
    for path, tool in product(EXAMPLES, tools):
        checks[f"{tool} {path.stem}"] = partial(sanitize, mote, tool, *small(path))
    return checks


def main() -> int:
    global deadline
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Exit status: 1 if any has failed, else 3 if any is left."
    )
    parser.add_argument("--mote", type=Path, default=ROOT / "bin/mote")
    parser.add_argument("--target", choices=["cuda", "cuda-emulated", "opencl"], default="cuda")
    parser.add_argument("--json", type=Path, default=Path("gpu-check.json"), help="the results so far")
    parser.add_argument("--minutes", type=float, default=9, help="how long this piece may take")
    parser.add_argument("--again", action="store_true", help="repeat the checks that have failed")
    parser.add_argument("only", nargs="?", default="", help="run the checks whose names contain this")
    args = parser.parse_args()
    report = json.loads(args.json.read_text()) if args.json.exists() else {}
    results = report.setdefault(args.target, {})
    chosen = {name: check for name, check in list_checks(args.mote, args.target).items() if args.only in name}
    if not chosen:
        parser.error(f"no check's name contains `{args.only}`")
    left = [
        name for name in chosen if name not in results or (args.again and results[name]["outcome"] == "FAIL")
    ]
    deadline = time.monotonic() + 60 * args.minutes
    for number, name in enumerate(left):
        try:
            results[name] = {"outcome": "pass", **(chosen[name]() or {})}
        except Skipped as reason:
            results[name] = {"outcome": "skipped", "reason": str(reason)}
        except (Mismatch, OSError, ValueError, subprocess.TimeoutExpired) as error:
            # Only a check that has had a whole piece to itself fails for its time.
            if time.monotonic() >= deadline and number > 0:
                print(f"{len(left) - number} checks are left; the same command goes on with them")
                break
            results[name] = {"outcome": "FAIL", "error": str(error)}
        print(results[name]["outcome"], name, flush=True)
        args.json.write_text(json.dumps(report, indent=2) + "\n")
    outcomes = {results.get(name, {}).get("outcome") for name in chosen}
    return 1 if "FAIL" in outcomes else 3 if None in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
