"""The MPM examples: their physics, their repeatability, and how they fail."""

import re
from functools import cache

import numpy as np
import pytest
from PIL import Image

from harness import MPM3D, MPM88, defines
from mpm_reference import simulate

# The frames take each block well into its impact with the floor.
CASES = {
    2: (MPM88, {"n_particles": 10_000, "n_grid": 128, "dt": 2e-4, "steps": 50}, 16),
    3: (MPM3D, {"n_particles": 4099, "n_grid": 32, "dt": 4e-4, "steps": 50}, 7),
}


def run(mote, dim, *words, out="result"):
    example, params, frames = CASES[dim]
    mote("run", example, *defines(**params), "--frames", frames, "--out", out, *words)
    return mote.frames(f"{out}/fluid.pvd")


@cache
def reference(dim, start):
    _, params, frames = CASES[dim]
    x = np.frombuffer(start).reshape(-1, dim)
    v = np.zeros_like(x) - np.eye(dim)[1]
    return simulate(x, v, n_grid=params["n_grid"], dt=params["dt"], steps=frames * params["steps"])


@pytest.mark.parametrize(("real", "epsilon"), [("f32", 2.0**-23), ("f64", 2.0**-52)])
@pytest.mark.parametrize("dim", CASES)
def test_agrees_with_reference_through_impact(mote, dim, real, epsilon):
    _, params, frames = CASES[dim]
    first, *_, last = run(mote, dim, "--real", real)
    x, v, ratio = reference(dim, first["x"][:, :dim].astype(float).tobytes())
    assert x[:, 1].min() < 3 / params["n_grid"]
    assert np.abs(v[:, 0]).max() > 1, "the splash has begun"
    # Rounding moves positions like a random walk. In the reference itself, noise on the first positions
    # comes out up to 25 times as large in x, 220 times in J and 4600 times in v.
    noise = epsilon * (frames * params["steps"]) ** 0.5
    assert np.abs(last["x"][:, :dim] - x).max() < 25 * noise
    assert np.abs(last["J"] - ratio).max() < 220 * noise
    assert np.abs(last["v"][:, :dim] - v).max() < 4600 * noise


TRANSFERS = """
fn show_particles() {
  var momentum: f64[DIM] = 0
  for p in fluid { momentum += mass * p.v }
  print(f"{mass * len(fluid):.12e} {momentum:.12e}")
}

kernel main() {
  init()
  for p in fluid { p.v += random(DIM) + 0.25; p.J = 0.95 + 0.1 * random() }
  frame()
  show_particles()
  particles_to_grid()
  var total: f64 = 0
  var momentum: f64[DIM] = 0
  for c in g { total += c.m; momentum += c.v }
  print(f"{total:.12e} {momentum:.12e}")
  for c in g { if c.m > 0 { c.v /= c.m } }
  grid_to_particles()
  show_particles()
}
"""


@pytest.mark.parametrize("dim", CASES)
def test_transfers_conserve_mass_and_momentum(mote, dim):
    example, params, _ = CASES[dim]
    lines = mote.prints(example.read_text() + TRANSFERS.replace("DIM", str(dim)), *defines(**params))
    before, on_grid, after = ([float(n) for n in re.findall(r"[-+.\de]+", line)] for line in lines)
    assert len(before) == 1 + dim
    assert before[0] == pytest.approx(params["n_particles"] * (0.5 / params["n_grid"]) ** dim)
    assert on_grid == pytest.approx(before, rel=1e-6)
    assert after == pytest.approx(before, rel=1e-6)


@pytest.mark.parametrize("dim", CASES)
def test_same_bits_at_any_thread_count(mote, dim):
    example, params, frames = CASES[dim]
    # Only blocked code has bins, which take the whole splash to change much.
    frames = frames if mote.optimized else 1
    results = set()
    for attempt, threads in enumerate([1, 2, 2, 3, 5]):
        mote("run", example, *defines(**params), "--frames", frames, "--threads", threads, "--out", attempt)
        results.add(mote.series(f"{attempt}/fluid.pvd")[1][-1].read_bytes())
    assert len(results) == 1


@pytest.mark.parametrize(
    "words",
    ["--lanes 4", "--lanes 8", "--lanes 16", "--strict-math"]
    + [f"--disable {name}" for name in ("vectorize", "bls", "factor", "fuse", "fold")],
)
def test_options_keep_the_meaning(mote, words):
    def last(*options):
        mote("run", MPM88, *defines(n_particles=1001), "--frames", 2, "--overwrite", *options)
        return mote.frames("out/mpm88/fluid.pvd")[-1]

    # 100 steps, each of which may round differently.
    assert np.abs(last(*words.split())["x"] - last()["x"]).max() < 100 * 2.0**-24


@pytest.mark.parametrize(("dt", "least_frames"), [(3e-4, 3), (2e-2, 1)])
def test_unstable_step_stops_with_line_particle_and_index(mote, dt, least_frames):
    error = mote("run", MPM88, *defines(dt=dt), status=1).stderr
    place = re.search(r"mpm88\.mote:(\d+):\d+: error: (.*)\n(.*)\n *\^", error)
    assert place, error
    assert place[3] == MPM88.read_text().splitlines()[int(place[1]) - 1]
    assert "g[base + o]" in place[3]
    assert re.search(r"particle \d+", place[2])
    assert re.search(r"\[-?\d+, -?\d+\]", place[2])

    frames = mote.frames("out/mpm88/fluid.pvd")
    assert len(frames) >= least_frames
    assert all(len(frame["id"]) == 10_000 for frame in frames)
    with Image.open(mote.folder / "out/mpm88/preview.gif") as preview:
        assert preview.n_frames == len(frames)


def test_mpm88_has_at_most_88_lines():
    assert len(MPM88.read_text().splitlines()) <= 88
