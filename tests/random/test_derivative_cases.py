"""Gradients that random programs have shown to go wrong, cut down. The answers are worked out by hand."""

import pytest

from comparison import EMULATED_GPU, OPTIMIZED, run_mote

CASES = {
    "a rule in a branch, which is recomputed twice": (
        """
        var a = 1.5
        fn f(x) { return round(x) }
        fn f.tangent(x, result, dx) { return dx * 3 }
        kernel run() -> real {
          var s: real = 0
          parallel for i in 0..4 { if i > 1 { s += f(a * i) } }
          return s
        }
        kernel derived = gradient(run, wrt = a)
        kernel main() { print(derived()); print(a.grad) }
        """,
        "7.0 15.0",
    ),
    "weights that come through a remainder and a detached value": (
        """
        particles dust(count = 1) { x: real = 2.25 }
        grid g(shape = 8) { m: real }
        kernel run() -> real {
          var s: real = 0
          for p in dust {
            let fraction = p.x % 2 * detach(p.x - 1.25)
            let w = [1 - fraction, fraction]
            for o in 0..2 { s += w[o] * g[ifloor(p.x) + o].m }
          }
          return s
        }
        kernel derived = gradient(run, wrt = dust.x)
        kernel main() {
          for c in g { c.m = c.index[0] ** 2 }
          print(derived()); print(dust[0].x.grad)
        }
        """,
        "5.25 5.0",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_gradient(name, tmp_path):
    source, expected = CASES[name]
    path = tmp_path / "case.mote"
    path.write_text(source)
    for flags in (OPTIMIZED, EMULATED_GPU):
        assert run_mote(path, flags).stdout.split() == expected.split(), flags
