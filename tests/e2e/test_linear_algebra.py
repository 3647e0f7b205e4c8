"""`svd`, `polar` and `eigh` at run time, in a parallel loop, against NumPy."""

import json

import numpy as np
import pytest

PROGRAM = """
particles cases {{ A: {real}[{n}, {n}] }}
kernel add(A: {real}[{n}, {n}]) {{ emit(cases, A = A) }}

kernel main() {{
{additions}
  for k in 0..400 {{
    var A: {real}[{n}, {n}] = 2 * random({n}, {n}) - 1
    if k % 4 == 1 {{ A = eye({n}) + A * {real}(10.0 ** -(k % 17)) }}
    if k % 4 == 2 {{ A[0] = A[1] + A[0] * {real}(10.0 ** -(k % 17)) }}
    if k % 4 == 3 {{ A *= {real}(10.0 ** (k % 61 - 30)) }}
    add(A)
  }}
  for p in cases {{
    let U, s, V = svd(p.A)
    let R, S = polar(p.A)
    let values, vectors = eigh(p.A)
    print(f"[{{p.A:.17e}}, {{U:.17e}}, {{s:.17e}}, {{V:.17e}}, {{R:.17e}}, {{S:.17e}},",
          f"{{values:.17e}}, {{vectors:.17e}}]")
  }}
}}
"""


def hard_matrices(n):
    """Zero, the identity, rotations, reflections, and repeated or tiny values, along the axes and turned."""
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(n, n)))[0]
    turn[:, 0] *= np.linalg.det(turn)
    spectra = [
        [0, 0, 0],
        [1, 1, 1],
        [-1, -1, -1],
        [1, -1, 1],
        [2, 2, 1],
        [1, 2, 2],
        [0, 3, 0],
        [1, 1e-7, 1e-14],
        [1e-30, 1e-30, 2e-30],
        [1e-42, 0, 1e-44],
        [1e30, 1, 1e-30],
    ]
    for spectrum in spectra:
        diagonal = np.diag(np.array(spectrum[:n], dtype=float))
        yield from (diagonal, turn @ diagonal, turn @ diagonal @ turn.T)
    yield from (np.eye(n)[::-1], np.roll(np.eye(n), 1, axis=0), np.eye(n, k=1), np.ones((n, n)))


@pytest.mark.parametrize(("real", "dtype"), [("f32", np.float32), ("f64", np.float64)])
@pytest.mark.parametrize("n", [2, 3])
def test_factors_are_finite_orthonormal_and_rebuild_the_input(mote, n, real, dtype):
    hard = list(hard_matrices(n))
    source = PROGRAM.format(real=real, n=n, additions="\n".join(f"add({A.tolist()})" for A in hard))
    rows = [json.loads(line) for line in mote.prints(source)]
    assert len(rows) == len(hard) + 400
    if mote.optimized:
        assert "vectorized with" in mote("explain", "program.mote").stdout
    A, U, s, V, R, S, values, vectors = (np.array(column) for column in zip(*rows, strict=True))

    # A factor is a product of up to 17 rotations, each rounded twice; a rebuilt matrix has two such factors.
    tolerance = 34 * np.finfo(dtype).eps
    size = np.linalg.norm(A, 2, axis=(1, 2)) + np.finfo(dtype).tiny / tolerance

    def assert_close(found, expected):
        assert (np.abs(found - expected).reshape(len(A), -1).max(axis=1) / size).max() <= tolerance

    for rotation in (U, V, R, vectors):
        assert np.abs(rotation @ rotation.mT - np.eye(n)).max() <= tolerance
        assert (np.linalg.det(rotation) > 0).all()

    assert_close(U * s[:, None] @ V.mT, A)
    assert_close(np.abs(s), np.linalg.svd(A, compute_uv=False))
    assert (s[:, :-1] >= np.abs(s[:, 1:])).all()

    assert_close(R @ S, A)
    assert (S.mT == S).all()
    assert_close(np.linalg.eigvalsh(S), np.sort(s))

    symmetric = np.tril(A) + np.tril(A, -1).mT
    assert_close(vectors * values[:, None] @ vectors.mT, symmetric)
    assert_close(values, np.linalg.eigvalsh(symmetric))
    assert (np.diff(values) >= 0).all()
