"""The benchmark workloads, and the timing loop that every peer script shares."""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
# A peer gives a function that runs a frame, and one that reads the positions and velocities.
Solver = tuple[Callable[[], None], Callable[[], tuple[Array, Array]]]


@dataclass(frozen=True)
class Mpm:
    dim: int
    particles: int
    grid: int
    dt: float
    steps: int  # per frame
    side: float = 0.4  # the material starts in [0.2, 0.2 + side] along each axis
    solid: bool = False  # fixed-corotated snow, with an SVD per particle
    sparse: bool = False


@dataclass(frozen=True)
class Sph:
    side: int  # side**3 particles
    steps: int


WORKLOADS: dict[str, Mpm | Sph] = {
    "mpm88": Mpm(2, 10_000, 128, 2e-4, 500),
    "mpm2d-500k": Mpm(2, 524_288, 1024, 2.5e-5, 20),
    "mpm3d-64k": Mpm(3, 65_536, 64, 2e-4, 50),
    "mpm3d-1m": Mpm(3, 1_048_576, 160, 5e-5, 10),
    "snow3d-64k": Mpm(3, 65_536, 64, 1e-4, 50, solid=True),
    "sparse3d-1m": Mpm(3, 1_048_576, 512, 1.5e-5, 10, side=0.125, sparse=True),
    "sph3d-100k": Sph(46, 5),
}

FRAMES = 4  # timed, after one for warm-up

# Mean squared speed after 1 + FRAMES frames, as the peers compute it, and its relative tolerance.
# mpm88 has splashed by then and is chaotic; snow depends on the SVD's accuracy.
EXPECTED_V2 = {
    "mpm88": (1.62, 5e-2),
    "mpm2d-500k": (1.841993, 1e-4),
    "mpm3d-64k": (3.054978, 1e-4),
    "mpm3d-1m": (1.886318, 1e-4),
    "snow3d-64k": (2.2367, 1e-3),
    "sparse3d-1m": (1.855816, 1e-4),
    "sph3d-100k": (0.101011, 1e-4),
}

# Steps of an additive low-discrepancy sequence: the same scattered start in every language.
STRIDES = {
    2: [0.7548776662466927, 0.5698402909980532],
    3: [0.8191725133961645, 0.6710436067037893, 0.5497004779019703],
}


def scattered(count: int, dim: int) -> Array:
    """Points of the unit box whose order is unrelated to their place."""
    points: Array = (0.5 + np.arange(count)[:, None] * np.array(STRIDES[dim])) % 1.0
    return points


def mpm_start(w: Mpm, presorted: bool) -> tuple[Array, Array]:
    """Positions and velocities of a block that falls, spins and contracts."""
    u = scattered(w.particles, w.dim) - 0.5
    x, v = 0.2 + w.side * (u + 0.5), -u
    v[:, 0] -= 2 * u[:, 1]
    v[:, 1] += 2 * u[:, 0] - 1
    order = np.lexsort((x * w.grid).astype(int).T[::-1]) if presorted else slice(None)
    return x[order].astype(np.float32), v[order].astype(np.float32)


def sph_start(w: Sph) -> Array:
    """A jittered cube of side 0.5 in a corner of the unit box."""
    k = np.arange(w.side**3)
    lattice = np.stack([k // w.side**2, k // w.side % w.side, k % w.side], axis=1)
    return ((lattice + 0.4 + 0.2 * scattered(len(k), 3)) * 0.5 / w.side).astype(np.float32)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--frames", type=int, default=FRAMES)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--presorted", action="store_true", help="start MPM particles in cell order")
    return parser.parse_args()


def measure(args: argparse.Namespace, peer: str, solver: Solver) -> None:
    """Time the solver's frames, which must wait for their device, and print one JSON line."""
    frame, state = solver
    seconds = []
    for _ in range(1 + args.frames):
        start = time.perf_counter()
        frame()
        seconds.append(time.perf_counter() - start)
    x, v = (a.astype(np.float64) for a in state())
    per_frame = len(x) * WORKLOADS[args.workload].steps
    print(
        json.dumps(
            {
                "peer": peer,
                "workload": args.workload,
                "ns_per_particle_step": round(float(np.mean(seconds[1:])) / per_frame * 1e9, 2),
                "compile_seconds": round(seconds[0] - float(np.mean(seconds[1:])), 3),
                "mean_x": x.mean(axis=0).tolist(),
                "mean_v2": float((v * v).sum(axis=1).mean()),
            }
        )
    )
