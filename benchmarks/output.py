#!/usr/bin/env python3
"""Times what `mote run`'s default output adds to mpm3d-1m at 100 steps a frame.

Whole commands are timed, so the preview and the last checkpoint count. Each round runs both in turn.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from workloads import WORKLOADS, Mpm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mote", type=Path, required=True)
    parser.add_argument("--frames", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    workload = WORKLOADS["mpm3d-1m"]
    assert isinstance(workload, Mpm)
    values = {
        "dim": 3,
        "n_particles": workload.particles,
        "n_grid": workload.grid,
        "dt": workload.dt,
        "steps": 100,
    }
    command = [options.mote, "run", Path(__file__).with_name("mpm.mote"), "--frames", str(options.frames)]
    command += [f"-D{name}={value}" for name, value in values.items()]

    def seconds(*words: str) -> float:
        start = time.perf_counter()
        subprocess.run([*command, *words], check=True, capture_output=True)
        return time.perf_counter() - start

    ratios = []
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as folder:
            without, written = seconds("--no-output"), seconds("--out", folder)
        ratios.append(written / without)
        print(f"{without:.2f} s without output, {written:.2f} s with it")
    print(f"Output adds {statistics.median(ratios) - 1:.1%}")


if __name__ == "__main__":
    main()
