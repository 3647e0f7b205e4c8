"""Floats at the ends of their range, long sums, quotients, and NaN in stencils."""

import json

import numpy as np
import pytest

MATRICES = {
    2: [[2, 1], [-1, 3]],
    3: [[2, 1, 0], [-1, 3, 1], [0.5, 0, -2]],
    4: [[2, 1, 0, 1], [-1, 3, 1, 0], [0.5, 0, -2, 0], [0, 1, 1, 4]],
}
SCALES = {"f32": [1e-36, 3e-16, 1, 1e10, 1e13, 1e36], "f64": [1e-300, 1e-120, 1, 1e90, 1e300]}


def evaluate(mote, real, inputs, expression):
    """The expression of `a`, for each input, in a parallel loop and in serial code, which must agree."""
    inputs = np.array(inputs, dtype=float)
    source = f"""
        const inputs = {inputs.tolist()}
        particles row(count = {len(inputs)}) {{ a: real{list(inputs.shape[1:])} }}
        fn f(a) {{ return {expression} }}
        kernel main() {{
          for p in row {{ p.a = inputs[p.id] }}
          for p in row {{ print(f(p.a)) }}
          for k in 0..len(row) {{ print(f(row[k].a)) }}
        }}
    """
    lines = [
        line.replace("inf", "Infinity").replace("nan", "NaN") for line in mote.prints(source, "--real", real)
    ]
    in_loop, serial = np.split(np.array([json.loads(line) for line in lines]), 2)
    np.testing.assert_allclose(in_loop, serial, rtol=1e-4)
    return in_loop


@pytest.mark.parametrize(("real", "size"), [("f32", 2), ("f32", 3), ("f32", 4), ("f64", 3)])
def test_inverse_at_any_scale(mote, real, size):
    matrix, scales = np.array(MATRICES[size]), np.array(SCALES[real])[:, None, None]
    inverses = evaluate(mote, real, scales * matrix, "inverse(a)")
    np.testing.assert_allclose(inverses * scales, [np.linalg.inv(matrix)] * len(scales), atol=1e-6)


def test_rows_of_unlike_sizes(mote):
    matrices = [np.diag(sizes) @ MATRICES[3] for sizes in ([1e-30, 1e30, 1e30], [1e30, 1e-30, 1e-30])]
    np.testing.assert_allclose(evaluate(mote, "f32", matrices, "det(a)"), np.linalg.det(matrices), rtol=1e-5)
    np.testing.assert_allclose(
        evaluate(mote, "f32", matrices, "inverse(a)"), np.linalg.inv(matrices), rtol=1e-5
    )


def test_a_determinant_out_of_range_keeps_its_sign(mote):
    matrices = np.array([1e20, -1e20, 1e-20, 0])[:, None, None] * MATRICES[3]
    assert evaluate(mote, "f32", matrices, "det(a)").tolist() == [-np.inf, np.inf, 0, 0]


@pytest.mark.parametrize("real", SCALES)
def test_norm_and_normalize_at_any_scale(mote, real):
    scales = np.array([0, *SCALES[real]])
    vectors = scales[:, None] * [3, 0, -4]
    np.testing.assert_allclose(evaluate(mote, real, vectors, "norm(a)"), 5 * scales, rtol=1e-6)
    np.testing.assert_allclose(
        evaluate(mote, real, vectors, "normalize(a)"), np.sign(vectors) * [0.6, 0, 0.8], rtol=1e-6
    )


def test_norm_of_constants_and_of_infinity(once):
    assert once.prints("kernel main() { print(f'{norm([3e200, 4e200]):.3e}', norm([inf, 1])) }") == [
        "5.000e+200 inf"
    ]


def test_eigh_ignores_the_upper_triangle_and_takes_the_largest_floats(once):
    source = """
        var big = 1.5e38
        kernel main() {
          let values, _ = eigh([[2, big - big * big], [1, 2]])
          let _, s, _ = svd(big * eye(3))
          print(f"{values:.3f} {s / big:.3f}")
        }
    """
    assert once.prints(source) == ["[1.000, 3.000] [1.000, 1.000, 1.000]"]


@pytest.mark.parametrize("spacing", [1e-25, 1, 1e20])
def test_near_at_any_scale(mote, spacing):
    source = f"""
        var spacing = {float(spacing)}
        particles a(count = 400) {{ x: real[2] }}
        kernel main() {{
          for p in a {{ p.x = spacing * [p.id % 20, p.id // 20] }}
          var pairs = 0.0
          for p in a {{
            for q, d in near(a.x, p.x, 1.2 * spacing) {{ pairs += 1 + round(norm(d) / spacing) }}
          }}
          print(pairs)
        }}
    """
    assert mote.prints(source) == [str(400 + 2.0 * 4 * 20 * 19)]


def test_quotients_are_exact_wherever_they_go(mote):
    source = """
        particles a(count = 2000) { x: real; s: real }
        kernel main() {
          for p in a { p.x = 41 * p.id }
          for p in a { p.s = p.x / 41 }
          var wrong = 0
          for p in a { wrong += int(ifloor(p.s) != p.id) + int(p.x / 41 < p.id) }
          print(wrong)
        }
    """
    assert mote.prints(source) == ["0"]


@pytest.mark.parametrize("cells", ["p.x / dx", "p.x * (1 / dx)"])
def test_a_position_in_cells_has_one_value(mote, cells):
    source = f"""
        const dx = 0.01
        particles a(count = 4000) {{ x: real[2]; C: real[2, 2] }}
        grid g(shape = [64, 64], origin = [50_000, 50_000]) {{ v: real[2] }}
        kernel main() {{
          for c in g {{ c.v = [1, 2] }}
          for p in a {{ p.x = (50_008 + 40 * random(2)) * dx }}
          for p in a {{
            let b = ifloor({cells} - 0.5); let f = {cells} - b
            let w = [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]
            for o in box([3, 3]) {{
              p.C += 4 / dx * w[o[0], 0] * w[o[1], 1] * outer(g[b + o].v, (b + o) - {cells})
            }}
          }}
          var worst = 0.0
          for p in a {{ worst max= norm(p.C) }}
          print(worst)
        }}
    """
    assert float(mote.prints(source)[0]) < 1e-3


@pytest.mark.parametrize(
    ("loop", "total"),
    [
        ("for c in cells { g[c.k].m += 0.1 }", "g[0].m"),
        ("parallel for i in 0..n { sparse_grid[i // n].m += 0.1 }", "sparse_grid[0].m"),
        ("for p in a { bodies[p.k].m += 0.1 }", "bodies[0].m"),
        ("for p in a { g[p.k].m += 0.1 }", "g[0].m"),
        ("for p in a { p.k = -300 * p.id }; for p in a { g[p.k].m += 0.1 }", "g[0].m"),
    ],
)
def test_many_f32_terms_in_one_cell(mote, loop, total):
    count = 30_000 if "cuda-emulated" in mote.flags else 400_000
    source = f"""
        const n = {count}
        grid cells(shape = n) {{ k: int }}
        particles a(count = n) {{ k: int }}
        particles bodies(count = 2) {{ m: f32 }}
        grid g(shape = 2, boundary = clamp) {{ m: f32 }}
        grid sparse_grid(dim = 1, layout = hash().bitmasked(4)) {{ m: f32 }}
        kernel main() {{ {loop}; print({total}) }}
    """
    assert float(mote.prints(source)[0]) == pytest.approx(0.1 * count, rel=5e-5)


@pytest.mark.parametrize("weight", ["(o[0] - 1)", "[1, 0, -1][o[0]]", "(o[0] - 1.0) * p.x[1]", "0"])
@pytest.mark.parametrize("dim", [2, 3])
def test_nan_under_a_weight_of_zero(mote, weight, dim):
    source = f"""
        particles a(count = 1) {{ x: real[{dim}] = 8.25; u: real; nan: real = inf - inf }}
        grid g(shape = full({dim}, 24)) {{ m: real; sent: real }}
        kernel main() {{
          g[full({dim}, 9)].m = inf - inf
          for p in a {{ for o in box(full({dim}, 3)) {{ p.u += g[ifloor(p.x) + o].m * {weight} }} }}
          for p in a {{ for o in box(full({dim}, 3)) {{ g[ifloor(p.x) + o].sent += p.nan * {weight} }} }}
          print(a[0].u, g[full({dim}, 9)].sent, g[full({dim}, 11)].sent)
        }}
    """
    assert mote.prints(source) == ["nan nan 0.0"]
