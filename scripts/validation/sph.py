"""The SPH and DEM examples against theory and experiment."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from validation.framework import Array, Case, Result, Runner

GRAVITY = 9.81

# By kernel, pre-stress and smoothing length: the growth rate, and the wavelength of that mode.
# Each is right to its last digit, and 0 stands for anything below 1e-4.
STABILITY: dict[tuple[str, float, float], tuple[str, ...]] = {
    ("eulerian", 0.05, 1.0): ("0.632456", "2.00"),
    ("eulerian", 0.05, 1.2): ("0.333437", "2.00"),
    ("eulerian", 0.05, 1.4): ("0.1372", "2.00"),
    ("eulerian", 0.05, 1.5): ("0.048837", "2.29"),
    ("eulerian", 0.05, 1.7): ("0.0920", "2.56"),
    ("eulerian", 0.05, 2.0): ("0.1335", "3.20"),
    ("eulerian", 0.01, 1.2): ("0.1375",),
    ("eulerian", 0.02, 1.2): ("0.2049",),
    ("eulerian", 0.10, 1.2): ("0.4759",),
    ("eulerian", 0.20, 1.2): ("0.6761",),
    **dict.fromkeys(product(["eulerian"], [0.0, -0.05], [1.0, 1.2, 1.5]), ("0.0000",)),
    **dict.fromkeys(product(["total_lagrangian"], [0.05, 0.0, -0.05], [1.0, 1.2, 1.5]), ("0.0000",)),
}


def tensile(runner: Runner) -> Iterator[Result]:
    table, remedies, history = (
        [line.split() for line in part.splitlines()] for part in runner.prints("sph_tensile").split("\n\n")
    )
    printed = {(kernel, float(s0), float(h)): figures for kernel, s0, h, *figures in table[1:]}
    units = [
        abs(float(printed[key][column]) - float(figure)) * 10 ** len(figure.partition(".")[2])
        for key, figures in STABILITY.items()
        for column, figure in enumerate(figures)
    ]
    yield Result(
        f"worst of the table's {len(units)} figures, in units of its last digit", max(units), 1, ".2f"
    )

    rates = {name: [float(rate) for rate in figures] for name, *figures in remedies[2:]}
    in_time, eigenvalue = rates["none"]
    yield Result("growth in time against the eigenvalue", in_time / eigenvalue - 1, 0.02)
    for name in ("stress_points", "artificial_stress", "smoothing"):
        # The limit leaves out what the measurement in time could lose with no remedy at all.
        yield Result(f"growth rate with {name.replace('_', ' ')}", max(rates[name]), 0.98 * eigenvalue, ".4f")
    yield Result(
        "closest approach of a pair, in spacings", min(float(row[-1]) for row in history), 0.5, ".2f"
    )


def taylor_green(runner: Runner, n: int = 64) -> Iterator[Result]:
    run = runner.columns("sph_taylor_green", n=n, Re=100, frame_time=0.02, frames=100)
    error = run["peak"] / np.exp(-8 * math.pi**2 * run["t"] / 100) - 1
    yield Result(f"peak speed up to t = 2, {n} x {n} particles", farthest(error), 0.05)


def tank(
    runner: Runner, n: int = 64, width: float = 0.6, seconds: float = 2, dim: int = 2
) -> Iterator[Result]:
    # Sound rings in the tank with a period of 0.07 s, so the frames must be much shorter.
    frame_time = 0.005
    shape = {"dim": dim, "n": n, "width": width, "length": width, "depth": width, "lid": 0.7}
    run = runner.columns("sph_dam_break", **shape, frame_time=frame_time, frames=round(seconds / frame_time))
    what = f"worst pressure of any particle in {seconds} s, over rho g H, {n} particles deep"
    yield Result(what, run["non_hydrostatic"].max(), 0.03)


def thin_plate_period() -> float:
    length, thickness, density, bulk, shear = 0.2, 0.02, 1000, 3.25e6, 7.15e5
    young = 9 * bulk * shear / (3 * bulk + shear)
    poisson = young / (2 * shear) - 1
    rigidity = young * thickness**3 / (12 * (1 - poisson**2))
    return 2 * math.pi * (length / 1.8751) ** 2 * math.sqrt(density * thickness / rigidity)


def plate(runner: Runner, layers: Sequence[int] = (4, 8, 16, 24)) -> Iterator[Result]:
    errors = []
    for n in layers:
        # The tip swings by 1% of the length.
        run = runner.columns("sph_plate", n=n, eulerian=False, tip_speed=0.05, frames=180)
        errors.append(first_rise_through_zero(run["t"], run["tip"]) / thin_plate_period() - 1)
        yield Result(f"period, {n} particles thick", errors[-1], 0.05 if n == layers[-1] else None)
    worst = max(abs(fine / coarse) for coarse, fine in pairwise(errors))
    yield Result("largest ratio of an error to the one before", worst, 1, ".2f")


def plate_fracture(runner: Runner, n: int = 10) -> Iterator[Result]:
    run = runner.columns("sph_plate", n=n)
    # The kernel reaches 2.6 spacings, so nothing acts across a wider gap.
    reach = 2.6
    yield Result("widest gap with artificial stress, in spacings", run["gap_with"].max(), reach, ".2f")
    torn = run["t"][run["gap_without"] > reach]
    yield Result("seconds until the plate without it tears", torn.min(initial=math.inf), style=".3f")


def dam_break(runner: Runner) -> Iterator[Result]:
    measured = runner.measurements("martin_moyce_a2.25in.csv")
    if set(measured) != {"T", "Z"}:
        raise ValueError("the dam-break measurements need the columns T and Z")
    width = 2.25 * 0.0254
    unit_of_time = math.sqrt(width / (2 * GRAVITY))
    shape = {"n": 64, "width": width, "height": 2 * width, "length": 20 * width, "lid": 2.5 * width}
    frames = math.ceil(10 * measured["T"].max())
    run = runner.columns("sph_dam_break", **shape, frame_time=unit_of_time / 10, frames=frames)
    lead = np.interp(measured["T"] * unit_of_time, run["t"], run["front"]) / width / measured["Z"] - 1
    yield Result("mean lead of the front over Martin and Moyce's", lead.mean())
    yield Result("least lead", lead.min())
    yield Result("greatest lead", lead.max())


def obstacle(runner: Runner) -> Iterator[Result]:
    measured = runner.measurements("kleefsman.csv")
    tables = runner.tables("sph_obstacle")
    run, t = tables["pressures"] | tables["heights"], measured["t"]
    for name in sorted(set(measured) & set(run)):
        if name.startswith("H"):
            errors = (np.interp(t, run["time"], run[name]) - measured[name])[t <= 6]
            yield Result(f"{name}, RMS error in metres", math.sqrt(np.mean(errors**2)), 0.025, ".4f")
            continue
        ours, theirs = (
            run[name][(run["time"] > 0.3001) & (run["time"] < 1.0001)],
            measured[name][(t > 0.3) & (t < 1)],
        )
        yield Result(f"{name}, impulse from 0.3 to 1 s", ours.mean() / theirs.mean() - 1, 0.15)
        yield Result(f"{name}, peak", run[name].max() / measured[name].max() - 1, 0.35)


def floating(
    runner: Runner, spacing: float = 0.01, densities: Sequence[float] = (250, 500, 800), dim: int = 2
) -> Iterator[Result]:
    for density in densities:
        box = runner.tables("sph_floating", dim=dim, spacing=spacing, density=density, frames=300)["box"]
        error = box["draught"][box["time"] > 8].mean() - 0.12 * density / 1000
        yield Result(f"draught at {density} kg/m3, in spacings", error / spacing, 0.2, ".3f")


def dem(runner: Runner, n: int = 1000, across: int = 10) -> Iterator[Result]:
    drop = runner.columns("dem", n=1, smallest=0.006, restitution=0.8, dt=1e-5, frame_time=1e-3, frames=160)
    height = drop["clearance"]
    rebound = height[np.argmax(height < 0) :].max()
    yield Result("restitution of a dropped sphere", math.sqrt(rebound / height[0]) / 0.8 - 1, 0.02)
    # A narrow box, so that the bed is deep and its sides carry a share.
    bed = runner.columns("dem", n=n, across=across, side=0.0125 * across, frames=100)
    yield Result(
        f"force of the box on {n} spheres against their weight", bed["support"][-20:].mean() - 1, 0.01
    )


def farthest(errors: Array) -> float:
    return float(errors[np.argmax(np.abs(errors))])


def first_rise_through_zero(times: Array, values: Array) -> float:
    for (early, below), (late, above) in pairwise(zip(times, values, strict=True)):
        if below < 0 <= above:
            return float(early + (late - early) * below / (below - above))
    return math.inf


CASES: dict[str, Case] = {
    case.__name__: case
    for case in (tensile, taylor_green, tank, dam_break, obstacle, floating, plate, plate_fracture, dem)
}
