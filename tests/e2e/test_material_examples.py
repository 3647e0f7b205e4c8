"""The examples that use the `mpm` module: their physics at a small size, and their layouts."""

import math
import re
from functools import partial

import numpy as np
import pytest

from examples import SMALL
from harness import ROOT, defines
from validation import mpm
from validation.framework import Runner

# The last test shows that unoptimized code does the same, in far less time than the others would take.
pytestmark = pytest.mark.parametrize("mote", [[]], ids=["optimized"], indirect=True)

VALIDATIONS = {
    "sand_heap": partial(mpm.sand_heap, n_high=20),
    "quake": partial(mpm.quake, n_wide=6),
    "melt": partial(mpm.melt, n_high=10),
    "jets": partial(mpm.jets, n_radius=3),
    "coupled": partial(mpm.coupled, n_thick=2),
    "flip": partial(mpm.flip, n_grid=32),
}
BODIES = {
    "mpm_materials": "body",
    "mpm_sand_column": "sand",
    "mpm_jets": "water",
    "mpm_quake": "tower",
    "mpm_melt": "metal",
    "mpm_sph_coupled": "rubber",
    "flip": "water",
}
# Short runs that are large enough to be shared between threads.
THREADED = {
    "mpm_materials": {"dim": 3, "n_grid": 16, "frames": 15},
    "mpm_sand_column": {"n_high": 32, "frame_time": 0.005, "frames": 2},
    "mpm_jets": {"n_radius": 4, "sink": 0, "frames": 5},
    "mpm_quake": {"n_wide": 12, "shake_frequency": 20, "amplitude": 0.002, "frame_time": 0.01, "frames": 2},
    "mpm_melt": {"n_high": 24, "power": 3e7, "frame_time": 0.005, "frames": 2},
    "mpm_sph_coupled": {"n_thick": 4, "frame_time": 0.002, "frames": 2},
}
TREES = ["pointer(3).dense(5)", "bitmasked(4).pointer(2).bitmasked(4)", "hash().dense(8)"]


def path_of(example):
    return ROOT / f"dsl-examples/{example}.mote"


def frames_of(mote, example, *words, source=None):
    program = mote.write(source) if source else path_of(example)
    mote("run", program, *words, "--out", "result", "--overwrite")
    return mote.frames(f"result/{BODIES[example]}.pvd")


@pytest.mark.parametrize("name", VALIDATIONS)
def test_validation(mote, name):
    results = list(VALIDATIONS[name](Runner(mote.binary, ["--threads", "1"], env=mote.env)))
    assert any(result.limit for result in results)
    assert [str(result) for result in results if not result.passed] == []


@pytest.mark.parametrize(("dim", "n_grid"), [(2, 64), (3, 24)])
def test_materials_fall_freely_and_then_each_acts_its_part(mote, dim, n_grid):
    frames = frames_of(mote, "mpm_materials", *defines(dim=dim, n_grid=n_grid, frames=50))
    assert np.abs(frames[5]["v"] - [0, -9.8 * 5 * 0.016, 0]).max() < 1e-4
    energies = [np.mean((frame["v"] ** 2).sum(axis=1) / 2 + 9.8 * frame["x"][:, 1]) for frame in frames]
    assert max(energies) <= 1.0001 * energies[0]

    first, last = frames[0], frames[-1]
    water, jelly, snow, sand = (last["material"] == k for k in range(4))

    def distortion(part):
        """How far the particles are from a rigid copy of their block, over its size."""
        start, end = (frame["x"][part] - frame["x"][part].mean(axis=0) for frame in (first, last))
        U, _, Vt = np.linalg.svd(start.T @ end)
        return np.linalg.norm(start @ U @ Vt - end) / np.linalg.norm(start)

    assert distortion(jelly) < 0.15 < min(distortion(water), distortion(snow), distortion(sand))
    assert abs(last["J"][water].mean() - 1) < 0.02, "water keeps its volume"
    assert last["J"][snow].min() < 0.95, "snow packs"
    assert np.ptp(last["E"][jelly]) > 50


def test_tower_yields_at_its_base_only(mote):
    last = frames_of(mote, "mpm_quake", *defines(n_wide=4, frames=55))[-1]
    assert (last["x"].dtype, last["F"].dtype) == (np.float32, np.float64)
    assert last["plastic"].max() > 1e-3
    assert last["x"][last["plastic"] > 0, 1].max() < 10


def test_bar_conducts_heat_at_the_rate_of_the_heat_equation(mote):
    insulated = re.sub(r"const chill = \S+", "const chill = 0", path_of("mpm_melt").read_text())
    main = """
        const k = 2 * pi / 0.06
        kernel main() {
          init()
          for p in metal { p.T = 50 + 40 * cos(k * p.x[0]); p.h = capacity * p.T }
          for _ in 0..10 { frame() }
          var amplitude = 0.0
          for p in metal { amplitude += 2 * p.T * cos(k * p.x[0]) / len(metal) }
          print(amplitude)
        }
    """
    amplitude = float(mote.prints(insulated + main, *defines(n_high=12, power=0))[-1])
    assert math.log(40 / amplitude) / 0.5 == pytest.approx(3.6e-5 * (2 * math.pi / 0.06) ** 2, rel=0.05)


def test_wave_bends_the_wall_and_the_wall_holds_back_the_wave(mote):
    rubber = frames_of(mote, "mpm_sph_coupled", *defines(n_thick=2, frames=25))
    assert np.abs(rubber[10]["x"] - rubber[0]["x"]).max() < 0.001
    assert (rubber[-1]["x"] - rubber[0]["x"])[:, 0].max() > 0.02
    x, y, _ = mote.frames("result/water.pvd")[-1]["x"].T
    assert not ((x > 0.32) & (y < 0.02)).any()


@pytest.mark.parametrize("example", THREADED)
def test_layouts_agree_and_each_is_repeatable(mote, example):
    def end_state(threads, sparse="true", source=None):
        words = [*defines(**THREADED[example], sparse_grid=sparse), "--real", "f64", "--threads", threads]
        return frames_of(mote, example, *words, source=source)[-1]

    source = path_of(example).read_text()
    dim = 3 if example in ("mpm_materials", "mpm_jets") else 2
    variants = [{"sparse": "false"}, {}]
    for tree in TREES:
        bounds = "" if tree.startswith("hash") else "shape = 2000, origin = -1001, "
        declaration = f"grid \\1(dim = {dim}, {bounds}layout = {tree}) {{"
        changed, count = re.subn(r"grid (g|unbounded)\(.*?\) \{", declaration, source)
        assert count == 1
        variants.append({"source": changed})

    ends = [end_state(1, **variant) for variant in variants]
    for variant, end in zip(variants, ends, strict=True):
        assert_same_bits(end_state(3, **variant), end)
        assert_same_to_rounding(end, ends[0], ["x", "v"])


def test_pressure_solve_is_repeatable(mote):
    words = [*defines(n_grid=64, frame_time=0.003, frames=1), "--threads"]
    assert_same_bits(*(frames_of(mote, "flip", *words, threads)[-1] for threads in (1, 3)))


def assert_same_bits(found, expected):
    assert [name for name in expected if found[name].tobytes() != expected[name].tobytes()] == []


def assert_same_to_rounding(found, expected, names):
    """Rounding errors may add up over a thousand steps. In f64 that leaves room for them to grow, too."""
    for name in names:
        tolerance = 1e-9 if found[name].dtype == np.float64 else 1e-4
        assert np.abs(found[name] - expected[name]).max() <= tolerance * np.abs(expected[name]).max()


@pytest.mark.parametrize("example", BODIES)
def test_transfers_are_factored_and_agree_with_plain_code(mote, example):
    words = [*defines(**SMALL[example]), "--real", "f64"]
    plan = mote("explain", path_of(example), *words).stdout
    for transfer in ("scatter", "gather"):
        assert re.search(rf"{transfer} at .* stencil factored", plan)
    assert "not factored" not in plan
    plain = frames_of(mote, example, *words, "--disable", "all")[-1]
    # These runs are long enough for a splash to amplify the rounding of velocities a millionfold.
    assert_same_to_rounding(frames_of(mote, example, *words)[-1], plain, ["x"])
