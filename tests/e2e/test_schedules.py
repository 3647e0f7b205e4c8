"""Results do not depend on the ways that the runtime finds to run a long or repeated loop."""

import numpy as np
import pytest

from suite import SOLVERS, TWINS, last_check, size_options, solver_names


@pytest.mark.parametrize("name", solver_names())
def test_a_solver_agrees_with_plain_code_and_has_the_same_bits_on_any_threads(once, name):
    sizes = [option for option in size_options(TWINS.get(name, name), "small") if option.startswith("-D")]

    def run(*words):
        return once("run", SOLVERS / f"{name}.mote", *sizes, "--frames", 2, "--no-output", *words).stdout

    printed = run("--threads", 1)
    assert run("--threads", 2) == run("--threads", 5) == printed
    assert last_check(printed) == pytest.approx(last_check(run("--disable", "all")), rel=1e-4)


LINKS = """
    const n = 9000
    param shared = false
    param relinked = false
    grid nodes(shape = 2 * n + 1) { u: real }
    grid links(shape = n) { a: int }
    kernel main() {
      for c in nodes { c.u = c.index[0] * 37 % 101 }
      for c in links { c.a = 2 * (c.index[0] * 7 % n) }
      if shared { links[n - 1].a = 0 }
      for sweep in 0..6 {
        for colour in 0..2 {
          parallel for k in 0..n {
            let a = links[k].a + colour
            let flow = (nodes[a].u - nodes[a + 1].u) / 4
            nodes[a].u -= flow
            nodes[a + 1].u += flow
          }
        }
        if relinked { if sweep == 3 { links[n - 1].a = 0 } }
      }
      for i in 0..200 { print(nodes[i].u) }
    }
"""


@pytest.mark.parametrize(
    ("option", "first_shared"), [("shared=false", 6), ("shared=true", 0), ("relinked=true", 4)]
)
def test_links_of_one_colour_read_the_values_from_before_the_loop(mote, option, first_shared):
    u, links = np.arange(18001) * 37 % 101.0, 2 * (np.arange(9000) * 7 % 9000)
    for sweep in range(6):
        if sweep == first_shared:
            links[-1] = 0
        for a in (links, links + 1):
            flow = (u[a] - u[a + 1]) / 4
            np.add.at(u, a, -flow)
            np.add.at(u, a + 1, flow)
    np.testing.assert_allclose(np.loadtxt(mote.prints(LINKS, "-D", option)), u[:200], rtol=1e-5)


GRAINS = """
    param frames = 4
    particles grains(count = 600) { x: real[2]; v: real[2]; r: real; pushed: real }
    kernel init() {
      for p in grains {
        p.x, p.v = 30 * random(2), 0.02 * (random(2) - 0.5)
        p.r = 2 if p.id % 40 == 0 else 0.4
      }
    }
    kernel frame() {
      var missed = 0
      for _ in 0..15 {
        for p in grains {
          for q, d in near(grains.x, p.x, p.r + 2) {
            let overlap = p.r + q.r - norm(d)
            if overlap > 0 { p.pushed += overlap; missed -= 1 }
          }
        }
        for p in grains {
          for q in grains { if p.r + q.r - norm(p.x - q.x) > 0 { missed += 1 } }
          p.x += p.v
        }
      }
      var total: f64 = 0
      for p in grains { total += p.pushed * p.id }
      print(missed, f"{total:.17g}")
    }
"""


def test_lists_that_last_miss_no_grain_of_any_size(mote):
    missed, total = np.loadtxt(mote.prints(GRAINS, "--no-output", "--frames", 2)).T
    assert not missed.any()
    assert total.all()


def test_lists_that_last_leave_the_same_bits_after_a_checkpoint(once):
    whole = once.prints(GRAINS, "--no-output")
    once.prints(GRAINS, "--out", "run", "--frames", 2)
    assert once("run", "--resume", "run", "--frames", 4).stdout.splitlines() == whole[2:]


def test_a_product_of_wide_matrices(mote):
    source = """
        particles a(count = 3) { A: real[17, 17] }
        kernel main() {
          for p in a { for i in 0..17 { for j in 0..17 { p.A[i, j] = (3 * i + j * j + p.id) % 7 } } }
          for p in a { p.A = p.A @ p.A }
          for i in 0..17 { print(a[2].A[i, 0], a[2].A[i, 5], a[2].A[i, 16]) }
        }
    """
    i, j = np.indices((17, 17))
    matrix = (3 * i + j * j + 2) % 7
    np.testing.assert_array_equal(np.loadtxt(mote.prints(source)), (matrix @ matrix)[:, [0, 5, 16]])
