"""What an iteration sees of its own writes, and indices that only seem to be its own."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("grid", "cell"),
    [
        ("shape = [rows, n]", "g[i, {}]"),
        ("shape = [n, rows], layout = pointer(2).bitmasked(4)", "g[{}, i]"),
        ("shape = rows * n", "g[n * i + {}]"),
    ],
)
def test_a_tridiagonal_solve_per_row(mote, grid, cell):
    here, before, after, first, last = map(cell.format, ("j", "j - 1", "j + 1", "0", "n - 1"))
    source = f"""
        const rows = 19
        const n = 6
        grid g({grid}) {{ c: real; x: real }}
        kernel main() {{
          parallel for i in 0..rows {{
            {first}.c, {first}.x = -1 / 4, i / 4
            for j in 1..n {{
              {here}.c = -1 / (4 + {before}.c)
              {here}.x = (i + {before}.x) / (4 + {before}.c)
            }}
            for j in n - 2..-1 by -1 {{ {here}.x -= {here}.c * {after}.x }}
          }}
          for i in 0..rows {{ print({first}.x, {cell.format(2)}.x, {last}.x) }}
        }}
    """
    matrix = 4 * np.eye(6) - np.eye(6, k=1) - np.eye(6, k=-1)
    expected = np.outer(range(19), np.linalg.solve(matrix, np.ones(6))[[0, 2, 5]])
    np.testing.assert_allclose(np.loadtxt(mote.prints(source)), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "loop",
    [
        "for p in a { if p.id % 65536 == 0 { out[p.id * 65536].v = p.id } }",
        "parallel for i in 0..n { if i % 65536 == 0 { out[i << 16].v = i } }",
        "parallel for i in 0..i64(n) << 20 by i64(n - 1) << 16 { out[int(i)].v = int(i >> 32) }",
        "parallel for i in 0..2 { for j in i * far..i * far + 1 { out[3 * j + i].v = j } }",
    ],
)
def test_an_index_that_wraps_onto_another_stops_the_run(mote, loop):
    source = f"""
        var n = 65537
        var far = 1431655765
        particles a(count = 65537) {{ x: real }}
        grid out(shape = 4) {{ v: int }}
        kernel main() {{ {loop} }}
    """
    assert "wraps in 32 bits" in mote.fails(source)


def test_a_sum_through_an_index_that_wraps(mote):
    source = """
        particles a(count = 140_000) { x: real }
        grid out(shape = 4) { v: int }
        kernel main() {
          for p in a { if p.id % 65536 == 0 { out[p.id * 65536].v += 1 } }
          print(out[0].v)
        }
    """
    assert mote.prints(source) == ["3"]


def test_large_values_that_cancel_do_not_wrap(mote):
    source = """
        var first = 2_000_000_000
        grid out(shape = 12) { v: int }
        kernel main() {
          parallel for i in first..first + 3 { out[4 * (i - first) + 1].v = i - first }
          print(out[9].v)
        }
    """
    assert mote.prints(source) == ["2"]
