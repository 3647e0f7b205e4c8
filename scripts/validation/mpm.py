"""The MPM and FLIP examples against theory and experiment."""

import math
from collections.abc import Iterator

import numpy as np

from validation.framework import Case, Result, Runner

# Rounding in f32, 6e-8 a step, even if it all went one way for 2,000 steps.
BALANCE_LIMIT = 1e-4


def sand_column(runner: Runner) -> Iterator[Result]:
    measured = runner.measurements("granular_collapse_surface.csv")
    surface = runner.columns("mpm_sand_column")
    errors = np.interp(measured["x"], surface["x"], surface["y"]) - measured["y"]
    yield Result(
        f"RMS error at {len(errors)} measured points, in m", math.sqrt(np.mean(errors**2)), 0.01, ".4f"
    )
    yield Result("largest error, in m", np.abs(errors).max(), None, ".4f")


def sand_heap(runner: Runner, n_high: int = 40) -> Iterator[Result]:
    surface = runner.columns("mpm_sand_column", n_high=n_high)
    x, y = surface["x"], surface["y"]
    yield Result("change of area, with no dilatancy", y.sum() * (x[1] - x[0]) / (0.2 * 0.1) - 1, 0.05)
    flank = (y > 0.02) & (y < 0.08)
    slope = math.degrees(math.atan(-np.polyfit(x[flank], y[flank], 1)[0]))
    yield Result("slope of the flank, in degrees, at most the friction angle", slope, 19.8, ".1f")
    yield Result("height lost at the wall, where the column stands", 1 - y[0] / 0.1, 0.05)


def quake(runner: Runner, n_wide: int = 8) -> Iterator[Result]:
    width, height, density, modulus = 3.0, 30.0, 2400.0, 3e9 / (1 - 0.2**2)
    mass, stiffness = density * width, modulus * width**3 / 12
    cantilever = 1.875104**2 / (2 * math.pi * height**2) * math.sqrt(stiffness / mass)
    # Its own weight softens a tower, which would buckle at 7.837 (Greenhill).
    expected = cantilever * math.sqrt(1 - mass * 9.81 * height**3 / stiffness / 7.837)

    run = runner.columns("mpm_quake", n_wide=n_wide, amplitude=0.1, cycles=1, frames=80)
    is_ringing = run["t"] > 2
    t, sway = run["t"][is_ringing], run["sway"][is_ringing]
    before = np.flatnonzero(sway[:-1] * sway[1:] < 0)
    if len(before) < 3:
        raise ValueError("the tower does not swing")
    crossings = t[before] + np.diff(t)[before] * sway[before] / (sway[before] - sway[before + 1])
    frequency = 0.5 / np.polyfit(range(len(crossings)), crossings, 1)[0]
    yield Result(
        f"first frequency, {frequency:.4f} Hz, against {expected:.4f} Hz", frequency / expected - 1, 0.05
    )


def melt(runner: Runner, n_high: int = 20) -> Iterator[Result]:
    run = runner.columns("mpm_melt", n_high=n_high, frames=160)
    imbalance = np.abs(run["stored"] + run["lost"] - run["supplied"]).max() / run["supplied"][-1]
    yield Result("heat unaccounted for, over the heat supplied", imbalance, BALANCE_LIMIT, ".1e")
    yield Result("least share that is solid", 1 - run["molten"].max(), 0.9)
    yield Result("share that is still molten after 8 s", run["molten"][-1], 0.01)


def jets(runner: Runner, n_radius: int = 11) -> Iterator[Result]:
    run = runner.columns("mpm_jets", n_radius=n_radius)
    yield Result("most particles at once", run["particles"].max(), None, ",.0f")
    volume = (run["particles"][-1] + run["drained"][-1]) * (0.15 / n_radius / 2) ** 3
    flow = 2 * math.pi * 0.15**2 * 3
    yield Result("volume poured against the nozzles' flow", volume / (flow * run["t"][-1]) - 1, 0.05)
    imbalance = run["imbalance"].max() / run["momentum"].max()
    yield Result("momentum unaccounted for, over its peak", imbalance, BALANCE_LIMIT, ".1e")


def coupled(runner: Runner, n_thick: int = 4) -> Iterator[Result]:
    run = runner.columns("mpm_sph_coupled", n_thick=n_thick, frames=40)
    imbalance = run["imbalance"].max() / run["momentum"].max()
    yield Result("momentum unaccounted for, over its peak", imbalance, BALANCE_LIMIT, ".1e")
    yield Result("largest deflection of the tip, in m", run["tip"].max(), None, ".4f")


def flip(runner: Runner, n_grid: int = 96) -> Iterator[Result]:
    still = runner.columns("flip", n_grid=n_grid, dam=[2.0, 0.5], frames=10)
    yield Result(
        "pressure under still water against its weight", still["corner_pressure"][-1] / 4.9 - 1, 0.001
    )
    run = runner.columns("flip", n_grid=n_grid, frames=60)
    yield Result("volume gained or lost by a cell in a frame", 0.02 * run["divergence"].max(), 0.001, ".1e")
    yield Result("largest gain of energy in the dam break", run["energy"].max() / run["energy"][0] - 1, 0.01)
    # The column stands against the ceiling, and the top of it must fall as freely as the rest.
    tall = runner.columns("flip", n_grid=n_grid, dam=[0.5, 1.0], frames=25)
    yield Result("highest particle 0.5 s after a full column is let go", tall["top"][-1], 0.8, ".2f")


def slope(runner: Runner, n_high: int = 30) -> Iterator[Result]:
    factor = runner.columns("mpm_slope", n_high=n_high).get("factor_of_safety", [math.inf])[0]
    yield Result(f"factor of safety against limit analysis, {n_high} cells high", factor - 1, 0.1)


CASES: dict[str, Case] = {
    case.__name__: case for case in (sand_column, sand_heap, quake, melt, jets, coupled, flip, slope)
}
