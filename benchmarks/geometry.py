#!/usr/bin/env python3
"""Times `load_distance` on a bumpy torus in a binary STL file, with more triangles and more cells.

    python geometry.py --mote build/release/bin/mote

A time is that of a whole run whose code is cached.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

CASES = [(100_000, 119), (1_000_000, 119), (100_000, 256), (1_000_000, 256)]
PROGRAM = """
var n = 8
grid g(shape = [n, n, n], origin = -n // 2, spacing = 3.2 / n) { d: real }
kernel main() { load_distance(g.d, "torus.stl") }
"""


def write_torus(path: Path, triangles: int) -> None:
    side = round((triangles / 2) ** 0.5)
    u, v = np.indices([side, side]) * 2 * np.pi / side
    thickness = 0.4 + 0.05 * np.sin(7 * u) * np.sin(5 * v)
    across = 1 + thickness * np.cos(v)
    a = np.stack(
        [across * np.cos(u), thickness * np.sin(v) + 0.5 * np.sin(2 * u), across * np.sin(u)], axis=-1
    )
    b, c, d = np.roll(a, 1, 0), np.roll(a, (1, 1), (0, 1)), np.roll(a, 1, 1)
    faces = np.zeros(2 * side**2, [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    faces["corners"] = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
    path.write_bytes(bytes(80) + len(faces).to_bytes(4, "little") + faces.tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mote", type=lambda text: Path(text).resolve(), required=True)
    command = [parser.parse_args().mote, "run", "fill.mote"]

    print("| Triangles | Cells | Seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fill.mote").write_text(PROGRAM)
        for triangles, side in CASES:
            write_torus(folder / "torus.stl", triangles)
            subprocess.run(command, cwd=folder, check=True)
            start = time.perf_counter()
            subprocess.run([*command, "-D", f"n={side}"], cwd=folder, check=True)
            print(f"| {triangles:,} | {side}³ | {time.perf_counter() - start:.1f} |", flush=True)


if __name__ == "__main__":
    main()
