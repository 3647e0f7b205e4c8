"""Formulas, `resize`, spacing, and boundaries per axis."""

import numpy as np
import pytest

from harness import ROOT, defines, read_data_set

GROWING = """
    var n = 2
    let dx = 1 / n
    let cells = [n, 2 * n]
    grid g(shape = cells, origin = [0, -1], spacing = dx, layout = LAYOUT) { m: real }
    kernel frame() {
      parallel for I in box(g.origin, g.origin + g.shape) { g[I].m += 1 }
      var area = 0.0
      var far = zeros(2)
      for c in g { if c.m > 0 { area += c.m * g.m.spacing ** 2; far max= c.position } }
      print(g.shape, area, far)
      n *= 2
      resize(g, cells)
      g[1, 1].m = 0
    }
"""


@pytest.mark.parametrize("layout", ["dense", "sparse", "pointer(2).bitmasked(3)"])
def test_a_grid_follows_resize(mote, layout):
    source = GROWING.replace("LAYOUT", layout)
    expected = ["[2, 4] 2.0 [0.5, 1.0]", "[4, 8] 2.0 [0.75, 1.5]", "[8, 16] 2.0 [0.875, 1.75]"]
    assert mote.prints(source, "--frames", 3, "--no-output") == expected
    assert mote.prints(source, "--frames", 2, "--no-output", *defines(n=4)) == expected[1:]


def test_files_have_each_frames_shape_and_spacing(mote):
    mote.prints(GROWING.replace("LAYOUT", "dense"), "--frames", 2, "--grids", "--out", "run")
    images = [read_data_set(path) for path in mote.series("run/g.pvd")[1]]
    assert [image.GetDimensions()[:2] for image in images] == [(2, 4), (4, 8), (8, 16)]
    assert images[-1].GetBounds()[:4] == (0, 0.875, -0.125, 1.75)


def test_defining_a_var_compiles_nothing(once):
    once.env["MOTE_CACHE_DIR"] = str(once.folder / "cache")
    source = GROWING.replace("LAYOUT", "dense")
    once.prints(source, "--frames", 1, "--no-output")
    compiled = set((once.folder / "cache").rglob("*"))
    assert once.prints(source, "--frames", 1, "--no-output", *defines(n=8))[0].startswith("[8, 16]")
    assert set((once.folder / "cache").rglob("*")) == compiled


@pytest.mark.parametrize("n", [0, -3, 2**30 + 1])
def test_a_bad_shape_is_an_error_at_its_line(mote, n):
    source = "var n = 1\ngrid g(shape = [4, 4]) { m: real }\nkernel main() { resize(g, [4, n]) }"
    assert "program.mote:3:17: error" in mote.fails(source, *defines(n=n))


def test_an_index_is_checked_against_the_present_shape(mote):
    source = """
        grid g(shape = 8) { m: real }
        kernel main() {
          for size in [9, 7] {
            resize(g, size)
            parallel for i in 0..8 { g[i].m = 1 }
            print(len(g))
          }
        }
    """
    result = mote("run", mote.write(source), status=1)
    assert result.stdout == "9\n"
    assert "[7]" in result.stderr


def test_each_axis_has_its_own_boundary(mote):
    source = """
        grid g(shape = [3, 4, 2], boundary = [periodic, zero, clamp]) { n: int; m: int }
        kernel main() {
          for c in g { c.n = dot(c.index, [100, 10, 1]) + 1 }
          for c in g { c.m = g[c.index + 1].n }
          save(g, "g.npz")
        }
    """
    mote.prints(source)
    with np.load(mote.folder / "g.npz") as g:
        padded = np.pad(np.roll(g["n"], -1, 0)[:, 1:, [1, 1]], [(0, 0), (0, 1), (0, 0)])
        np.testing.assert_array_equal(g["m"], padded)


def test_refining_keeps_mass_and_momentum(mote):
    mote(
        "run",
        ROOT / "dsl-examples/mpm_refine.mote",
        *defines(n=16, refine_at=0.02),
        "--frames",
        2,
        "--out",
        "run",
    )
    _, before, after = np.genfromtxt(mote.folder / "run/totals.csv", delimiter=",", names=True)
    assert after["particles"] == 4 * before["particles"]
    for total in ("mass", "momentum_0", "momentum_1"):
        assert after[total] == pytest.approx(before[total], rel=1e-7)


@pytest.mark.parametrize("cut", [1, 2, 3])
def test_a_run_resumes_across_refining_with_the_same_bits(once, cut):
    command = ["run", ROOT / "dsl-examples/mpm_refine.mote", *defines(n=16, refine_at=0.02), "--grids"]
    once(*command, "--frames", 5, "--out", "whole")
    once(*command, "--frames", cut, "--out", "parts")
    once("run", "--resume", "parts", "--frames", 5, "--threads", 1)
    for name in ("totals.csv", "frames/water_000005.vtp", "frames/g_000005.vti", "preview.gif"):
        assert (once.folder / "whole" / name).read_bytes() == (once.folder / "parts" / name).read_bytes()


def test_serial_code_follows_a_grid_that_has_moved(mote):
    source = """
        grid h(shape = 17) { m: real }
        kernel main() {
          h[1].m = 3
          resize(h, 100_000)
          for c in h { c.m = 7 }
          print(h[1].m)
        }"""
    assert mote.prints(source) == ["7.0"]
