"""Slices, special functions, `randn`, and elimination."""

import json
import math

import numpy as np
import pytest

FUNCTIONS = {
    name: getattr(math, name)
    for name in ["log2", "log10", "cbrt", "sinh", "cosh", "erf", "erfc", "radians", "degrees"]
}


@pytest.mark.parametrize(("real", "tolerance"), [("f32", 1e-6), ("f64", 1e-14)])
def test_special_functions(mote, real, tolerance):
    calls = ", ".join(f"{name}(x)" for name in FUNCTIONS)
    source = f"""
        kernel main() {{
          parallel for i in 1..21 {{ let x = i / 8; print([{calls}]) }}
          const x = 0.125
          print([{calls}])
        }}
    """
    expected = [[function(i / 8) for function in FUNCTIONS.values()] for i in [*range(1, 21), 1]]
    np.testing.assert_allclose(
        list(map(json.loads, mote.prints(source, "--real", real))), expected, rtol=tolerance
    )


def test_slices_read_and_write(mote):
    source = """
        particles s(count = 1) { A: int[2, 3] = [[1, 2, 3], [4, 5, 6]] }
        kernel main() {
          for p in s {
            print(p.A[:, 0], p.A[1, 1:], p.A[:, :2])
            p.A[:, 2] = p.A[0, 0:2]
            p.A[1, :2] += 10
            print(p.A)
          }
        }
    """
    assert mote.prints(source) == ["[1, 4] [5, 6] [[1, 2], [4, 5]]", "[[1, 2, 1], [14, 15, 2]]"]


def test_randn_has_the_normal_moments(mote):
    source = """
        kernel main() {
          var sums: f64[5] = 0
          parallel for i in 0..40_000 { let x, y = randn(2); sums += [x, x ** 2, y ** 3, y ** 4, x * y] }
          print(sums / 40_000)
        }
    """
    np.testing.assert_allclose(json.loads(mote.prints(source)[0]), [0, 1, 0, 3, 0], atol=0.06, rtol=0.04)


@pytest.mark.parametrize("n", [2, 5, 8])
def test_solve_det_and_inverse_pivot(mote, n):
    matrix = np.random.default_rng(n).normal(size=(n, n)) * (1 - np.eye(n))
    source = f"""
        grid g(shape = 1) {{ A: f64[{n}, {n}] }}
        kernel main() {{
          g[0].A = {matrix.tolist()}
          for c in g {{ print(solve(c.A, c.A[0])); print(det(c.A)); print(inverse(c.A)) }}
        }}
    """
    solution, determinant, inverse = map(json.loads, mote.prints(source))
    np.testing.assert_allclose(solution, np.linalg.solve(matrix, matrix[0]), atol=1e-11)
    assert determinant == pytest.approx(np.linalg.det(matrix), rel=1e-12)
    np.testing.assert_allclose(inverse, np.linalg.inv(matrix), atol=1e-11)
