"""Tables, `stop`, grids that change, and pictures."""

import io

import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import mote

GROWING = """
var n = 2
grid g(shape = [n, n], spacing = 1 / n) { m: real }
kernel frame() {
  n *= 2
  resize(g, [n, n], origin = -n)
  for c in g { c.m = c.position[0] }
  record("sizes", n = n, corner = g[g.origin].position)
  if n == 8 { stop() }
}
"""


def test_a_grid_and_a_table_grow_until_the_program_stops():
    sim = mote.compile(GROWING)
    assert sim.records["sizes"]["corner"].shape == (0, 2)
    while not sim.stopped:
        sim.frame()
    assert (sim.g.shape, sim.g.origin, sim.g.spacing) == ((8, 8), (-8, -8), (0.125, 0.125))
    assert_array_equal(sim.g.m[:, 0], sim.g.index[:, 0, 0] / 8)
    table = sim.records["sizes"]
    assert {name: values.tolist() for name, values in table.items()} == {
        "frame": [1, 2],
        "n": [4, 8],
        "corner": [[-1, -1], [-1, -1]],
    }


def test_a_shape_follows_a_var_that_is_set_first():
    sim = mote.compile(GROWING)
    sim.n = 5
    assert sim.g.m.numpy().shape == (5, 5)


def test_a_programs_own_names_come_first():
    sim = mote.compile("var records = 3\nvar stopped = 4\ngrid g(shape = 2) { spacing: int }")
    sim.stopped += 1
    assert (sim.records, sim.stopped, sim.g.spacing.shape) == (3, 5, (2,))


def test_a_notebook_gets_a_picture_where_there_is_one():
    sim = mote.compile("particles s(count = 1) { x: real[3] }")
    assert Image.open(io.BytesIO(sim._repr_png_())).width == 588
    picture = sim.picture(size=(320, 200), up="z", camera=(10, 20, 2), slice="y=0", range=(0, 1))
    assert Image.open(io.BytesIO(picture._repr_png_())).size == (320, 200)
    with pytest.raises(ValueError, match="pixels"):
        sim.picture(size=5)
    assert mote.compile("var n = 1")._repr_png_() is None
