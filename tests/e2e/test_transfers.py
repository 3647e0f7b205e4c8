"""Scatters and gathers in each of the forms that tiles take, against NumPy. All sums are exact."""

import json
import re

import numpy as np
import pytest

from harness import ROOT, defines

# Particle k lies at `k * stride % n`, and between rounds moves by `hop`. Weights are small whole numbers.
TRANSFERS = """
    param dim = 3
    param n = 20
    param count = 1000
    param width = 3
    param hop = 1
    param tree = false
    const stride = [7919, 104729, 1299709]
    particles s(count = count) { x: real[dim]; got: real }
    grid g(shape = full(dim, n), boundary = periodic, layout = sparse if tree else dense) { a: real; b: real }
    fn weight(p, o) { return prod(real(1 + o + p.id % 2)) }
    kernel main() {
      for p in s { for axis in 0..dim { p.x[axis] = real(i64(p.id) * stride[axis] % 1000003 % n) } }
      for _ in 0..3 {
        clear(g)
        for p in s {
          for o in box(full(dim, width)) {
            g[ifloor(p.x) + o].a += weight(p, o)
            g[ifloor(p.x) + o].b += weight(p, o) * o[0]
          }
        }
        for c in g { c.a -= c.b }
        for p in s {
          p.got = 0
          for o in box(full(dim, width)) { p.got += (o[dim - 1] - 1) * g[ifloor(p.x) + o].a }
          p.x += hop * (p.id % 3 - 1)
        }
      }
      var total: i64 = 0
      for p in s { total += i64(p.got) * (p.id % 11 + 1) }
      print(f"{total}")
    }
"""


def expected(dim=3, n=20, count=1000, width=3, hop=1, tree=False):
    ids = np.arange(count)
    x = ids[:, None] * np.array([7919, 104729, 1299709][:dim]) % 1000003 % n + 2 * hop * (
        ids[:, None] % 3 - 1
    )
    grid = np.zeros([n] * dim, dtype=np.int64)
    offsets = [np.array(offset) for offset in np.ndindex(*[width] * dim)]
    for o in offsets:
        np.add.at(grid, tuple(((x + o) % n).T), (1 + o + ids[:, None] % 2).prod(axis=1) * (1 - o[0]))
    got = sum((o[-1] - 1) * grid[tuple(((x + o) % n).T)] for o in offsets)
    return [str((got * (ids % 11 + 1)).sum())]


CASES = {
    "thin bins": {},
    "full bins": {"count": 30_000},
    "linear": {"dim": 2, "width": 2, "count": 2000},
    "cubic": {"dim": 2, "width": 4, "count": 2000},
    "wider than a line": {"dim": 2, "width": 6, "count": 2000},
    "one axis": {"dim": 1, "n": 700},
    "far jumps": {"hop": 9, "count": 5000},
    "sparse": {"tree": True, "n": 37, "hop": 2},
}


@pytest.mark.parametrize("words", ["--lanes 4", "--lanes 8", "--lanes 16", "--real f64", "--disable factor"])
@pytest.mark.parametrize("case", CASES)
def test_transfers_are_exact(mote, case, words):
    if not mote.optimized and words != "--lanes 4":
        pytest.skip("without passes these options change nothing")
    values = {name: json.dumps(value) for name, value in CASES[case].items()}
    assert mote.prints(TRANSFERS, *defines(**values), *words.split()) == expected(**CASES[case])


@pytest.mark.parametrize("threads", [1, 3])
def test_a_loop_whose_patches_are_summed_in_waves(mote, threads):
    size = {"n": 160, "count": 100_000}
    assert mote.prints(TRANSFERS, *defines(**size), "--threads", threads) == expected(**size)


def test_an_infinite_weight_stays_within_its_stencil(mote):
    source = """
        particles s(count = 1) { x: real[2]; w: real }
        grid g(shape = [8, 8]) { m: real }
        kernel main() {
          for p in s { p.x = 2; p.w = inf }
          for p in s { for o in box([3, 3]) { g[ifloor(p.x) + o].m += max(p.w, o[0]) } }
          var spoilt = 0
          for c in g { if not isfinite(c.m) { spoilt += 1 } }
          print(f"{spoilt}")
        }
    """
    assert mote.prints(source) == ["9"]


def test_a_sweep_covers_and_marks_the_other_grids_that_it_uses(mote):
    source = """
        particles s(count = 1) { x: real[2] }
        grid mass(shape = [64, 64]) { m: real }
        grid speed(shape = [64, 64]) { v: real }
        grid copy(shape = [64, 64]) { v: real }
        fn total(g) {
          var sum = 0.0
          for c in g { sum += c.v }
          return sum
        }
        kernel main() {
          for p in s { p.x = 40 }
          for p in s { mass[ifloor(p.x)].m += 2 }
          for c in speed { if mass[c.index].m > 0 { c.v = 3; copy[c.index].v = 5 } }
          print(f"{total(speed)} {total(copy)}")
          clear(speed); clear(copy)
          print(f"{speed[40, 40].v} {copy[40, 40].v}")
        }
    """
    assert mote.prints(source) == ["3.0 5.0", "0.0 0.0"]


@pytest.mark.parametrize("name", ["nested", "helper", "split", "split -D separate=true"])
def test_a_solver_written_another_way_takes_the_same_path(mote, name):
    file, *words = name.split()
    said = mote("explain", ROOT / f"benchmarks/variants/{file}.mote", *words).stdout
    assert not re.search("not factored|no block-local|whole grid", said)
    assert ("over in registers" in said) == mote.optimized


@pytest.mark.parametrize(
    "options",
    [
        "shape = [21, 37], origin = [-5, 3], boundary = zero, layout = pointer(2).dense(8)",
        "shape = [21, 37], origin = [-5, 3], boundary = zero, layout = pointer(4).bitmasked(3)",
        "dim = 2, layout = hash().dense(4)",
    ],
)
def test_a_stencil_over_sparse_cells_reads_across_blocks(mote, options):
    offsets = [(0, 0), (1, 0), (0, -1), (-2, 3), (3, -3), (-9, 1)]
    reads = " + ".join(f"{k + 1} * g[c.index + [{i}, {j}]].a" for k, (i, j) in enumerate(offsets))
    source = f"""
        grid g({options}) {{ a: int }}
        kernel main() {{
          for o in box([-5, 3], [16, 40]) {{
            if (o[0] // 6 + o[1] // 5) % 3 > 0 {{ g[o].a = 1000 + 50 * o[0] + o[1] }}
          }}
          for c in g {{ if c.a > 0 {{ c.a = {reads} }} }}
          for o in box([-5, 3], [16, 40]) {{ print(f"{{g[o].a}}") }}
        }}
    """
    cells = [(i, j) for i in range(-5, 16) for j in range(3, 40)]
    old = {(i, j): 1000 + 50 * i + j for i, j in cells if (i // 6 + j // 5) % 3}
    new = {
        (i, j): sum((k + 1) * old.get((i + a, j + b), 0) for k, (a, b) in enumerate(offsets)) for i, j in old
    }
    assert mote.prints(source) == [str(new.get(cell, 0)) for cell in cells]
