"""Prints the workloads as JSON, for tests/gpu/check.py, which runs where NumPy may be missing."""

import json
from pathlib import Path

from compare import mote_arguments
from workloads import EXPECTED_V2, FRAMES, WORKLOADS, Mpm


def describe(name: str) -> dict[str, object]:
    w = WORKLOADS[name]
    program, *defines = mote_arguments(name)
    baseline = None
    if isinstance(w, Mpm) and w == Mpm(3, w.particles, w.grid, w.dt, w.steps):
        baseline = [w.particles, w.grid, w.dt, w.steps, FRAMES]
    return {
        "program": f"benchmarks/{Path(str(program)).name}",
        "arguments": [*defines, "--frames", FRAMES],
        "baseline": baseline,
        "work": (w.particles if isinstance(w, Mpm) else w.side**3) * w.steps,
        "mean_v2": EXPECTED_V2[name][0],
        "tolerance": EXPECTED_V2[name][1],
    }


if __name__ == "__main__":
    print(json.dumps({name: describe(name) for name in WORKLOADS}, indent=2))
