#!/usr/bin/env python3
"""Checks a GPU against the CPU, runs compute-sanitizer and the benchmarks, and writes JSON.

It needs nothing but Python, so that it runs from the archive that scripts/pack-gpu-check makes.
"""

import argparse
import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
from array import array
from collections.abc import Callable
from functools import partial
from pathlib import Path
from runpy import run_path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = sorted((ROOT / "tests/gpu/programs").glob("*.mote"))
EXAMPLES = sorted((ROOT / "dsl-examples").glob("*.mote"))
SMALL = run_path(str(ROOT / "tests/e2e/examples.py"))["SMALL"]
TIMEOUT_SECONDS = 600
FLOAT = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?)")
# Sums of f32 terms, added in another order.
PRINTED_TOLERANCE = 1e-5
# An example runs with `real` as f64. Measured against its largest entry, each field must keep half the digits
# of the narrowest float in its file.
FIELD_TOLERANCES = {"f": 2**-11.5, "d": 2**-26}
EXAMPLE_FRAMES = 2


class Mismatch(Exception):
    pass


def run(*words: object, statuses: tuple[int, ...] = (0,)) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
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
    gpu = run(mote, "run", program, "--target", target, *flags, statuses=(cpu.returncode,))
    if not cpu.stdout or not agree(cpu.stdout, gpu.stdout) or cpu.stderr != gpu.stderr:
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


def benchmark(mote: Path, name: str) -> dict[str, object]:
    """A run with the wrong physics fails."""
    plan = json.loads((ROOT / "benchmarks/workloads.json").read_text())[name]
    speeds = {}

    def note(who: str, seconds_per_frame: float, mean_v2: float) -> None:
        if not math.isclose(mean_v2, plan["mean_v2"], rel_tol=plan["tolerance"]):
            raise Mismatch(f"{who} gives mean_v2 {mean_v2}, not {plan['mean_v2']}")
        speeds[who] = plan["work"] / seconds_per_frame

    with tempfile.NamedTemporaryFile("r") as report:
        command = [mote, "bench", ROOT / plan["program"], *plan["arguments"], "--target", "cuda"]
        for who, flags in (("mote", []), ("mote without bls", ["--disable", "bls"])):
            printed = run(*command, *flags, "--json", report.name).stdout
            measured = json.loads(Path(report.name).read_text())
            note(who, measured["seconds_per_frame"], float(re.findall(r"mean_v2 (\S+)", printed)[-1]))
    for order in ([], ["presorted"]) if plan["baseline"] else ():
        row = json.loads(run(mote.parent / "mpm_baseline", *plan["baseline"], *order).stdout)
        note(" ".join(["baseline", *order]), row["seconds_per_frame"], row["mean_v2"])
    return {"gpu": measured["gpu"], "particle_steps_per_second": speeds}


Check = Callable[[], dict[str, object] | None]


def list_checks(mote: Path, target: str) -> dict[str, Check]:
    checks: dict[str, Check] = {}
    for program in PROGRAMS:
        checks[program.stem] = partial(check_program, mote, target, program)
        checks[f"{program.stem} plain"] = partial(check_program, mote, target, program, "--disable", "all")
    for example in EXAMPLES:
        checks[example.stem] = partial(check_example, mote, target, example)
    if target != "cuda":
        return checks
    runs: list[list[object]] = [[program] for program in PROGRAMS]
    for arguments in runs + [small(example) for example in EXAMPLES]:
        for tool in ("memcheck", "racecheck"):
            checks[f"{tool} {Path(str(arguments[0])).stem}"] = partial(sanitize, mote, tool, *arguments)
    for name in json.loads((ROOT / "benchmarks/workloads.json").read_text()):
        checks[f"benchmark {name}"] = partial(benchmark, mote, name)
    return checks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mote", type=Path, default=ROOT / "bin/mote")
    parser.add_argument("--target", choices=["cuda", "cuda-emulated"], default="cuda")
    parser.add_argument("--json", type=Path, default=Path("gpu-check.json"))
    parser.add_argument("only", nargs="?", default="", help="run the checks whose names contain this")
    args = parser.parse_args()
    results: dict[str, dict[str, object]] = {}
    for name, check in list_checks(args.mote, args.target).items():
        if args.only not in name:
            continue
        try:
            results[name] = {"passed": True, **(check() or {})}
        except (Mismatch, OSError, ValueError, subprocess.TimeoutExpired) as error:
            results[name] = {"passed": False, "error": str(error)}
        print("pass" if results[name]["passed"] else "FAIL", name, flush=True)
        args.json.write_text(json.dumps({"target": args.target, "checks": results}, indent=2) + "\n")
    return 0 if results and all(result["passed"] for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
