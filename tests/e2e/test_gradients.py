"""What a `gradient` kernel does besides differentiating: its memory, its effects, and its checks."""

import os
import pty
import re

import numpy as np
import pytest

from derivatives import check, whole
from harness import ROOT, defines
from test_derivatives import PROGRAMS

PENDULUMS = """
    param memory = 1e9
    param steps = 200
    param count = 1000
    var length = 1.0
    particles bobs(count = count) { angle: real; speed: real; kick: real }
    kernel loss() -> real {
      for p in bobs { p.angle = random(); p.speed = 0 }
      for step in 0..steps {
        for p in bobs {
          p.speed += 0.01 * (p.kick * random() - sin(p.angle) / length); p.angle += 0.01 * p.speed
        }
        if step % 100 == 0 { print("step", step); record("swing", angle = bobs[0].angle) }
      }
      var total = 0.0
      for p in bobs { total += p.angle }
      return total
    }
    kernel dloss = gradient(loss, wrt = [length, bobs.kick], memory = memory)
    kernel main() { print(f"{dloss():.9g} {bobs[7].speed:.9g} {length.grad:.9g} {bobs[7].kick.grad:.9g}") }
"""


def least_memory(mote, source, *words):
    return int(re.search(r"needs at least (\d+)", mote.fails(source, *words, *defines(memory=100)))[1])


def test_repeated_steps_are_silent_and_draw_the_same_numbers(mote):
    plenty = mote.prints(PENDULUMS, "--out", "plenty")
    little = mote.prints(PENDULUMS, "--out", "little", *defines(memory=1e5))
    assert plenty[:-1] == little[:-1] == ["step 0", "step 100"]
    assert plenty[-1].split()[1::2] == little[-1].split()[1::2]
    tables = [(mote.folder / name / "swing.csv").read_text() for name in ("plenty", "little")]
    assert tables[0] == tables[1]
    assert len(tables[0].splitlines()) == 3


def test_the_least_memory_is_named_and_is_enough(once):
    least = least_memory(once, PENDULUMS, "--no-output")
    assert f"at least {least}" in once.fails(PENDULUMS, "--no-output", *defines(memory=least - 1))
    assert once.prints(PENDULUMS, "--no-output", *defines(memory=least)) == once.prints(
        PENDULUMS, "--no-output"
    )


@pytest.mark.parametrize("name", ["transfers", "neighbours", "sparse grids", "emit and remove", "resize"])
def test_same_bits_at_any_memory(once, name):
    source = whole(PROGRAMS[name])
    least = least_memory(once, source)
    plenty = once.prints(source)
    for share in (1.05, 1.5, 3):
        assert once.prints(source, *defines(memory=share * least)) == plenty


@pytest.mark.parametrize(
    ("program", "size"),
    [
        ("gradient", defines(**{"block.steps": 150})),
        ("sph", defines(**{"solver.side": 14})),
        ("mpm_sparse", defines(**{"solver.n_particles": 8192, "solver.steps": 20})),
    ],
)
def test_same_bits_at_any_thread_count_and_memory(once, program, size):
    def run(threads, memory):
        path = ROOT / f"benchmarks/gradients/{program}.mote"
        words = ["--frames", 2, "--no-output", "--threads", threads, *size, *defines(memory=memory)]
        return once("run", path, *words).stdout

    assert run(1, 1e9) == run(3, 1e9) == run(2, 6e6)


def test_a_gradient_is_taken_twice_and_of_fields(mote):
    source = """
        particles dust(count = 3) { x: real; mass: real }
        grid g(shape = 4) { u: real }
        kernel push(time: real) { for p in dust { p.x = time * p.mass ** 2; g[p.id].u = 3 * p.mass } }
        kernel back = gradient(push, wrt = [dust.mass], of = [dust.x, g.u])
        kernel ahead = tangent(push, wrt = [dust.mass], of = [dust.x])
        kernel main() {
          for p in dust { p.mass = p.id + 1; p.x.grad = 10; p.mass.tangent = 1 }
          g[1].u.grad = 1
          for _ in 0..2 { back(0.5); for p in dust { print(p.mass.grad) } }
          ahead(2)
          for p in dust { print(p.x.tangent) }
        }"""
    assert [float(line) for line in mote.prints(source)] == [10, 23, 30, 10, 23, 30, 4, 8, 12]


def test_an_input_that_only_one_call_needs(mote):
    source = """
        var a = 3.0
        kernel loss(counts: bool) -> real { return a * a if counts else 1 }
        kernel dloss = gradient(loss, wrt = [a])
        kernel main() { dloss(true); print(a.grad); dloss(false); print(a.grad) }"""
    assert mote.prints(source) == ["6.0", "0.0"]


def test_a_gradient_by_a_sparse_grid_is_sparse(mote):
    source = """
        grid g(dim = 3, layout = hash().bitmasked(4)) { u: real }
        kernel loss() -> real {
          var total = 0.0
          for c in g { total += c.u * g[c.index + 1].u }
          return total
        }
        kernel dloss = gradient(loss, wrt = [g.u])
        kernel main() {
          g[0, 0, 0].u = 2; g[1, 1, 1].u = 3; g[100_000_000, 0, 0].u = 5
          dloss()
          for c in g { print(c.index[0], c.u.grad) }
        }"""
    assert mote.prints(source) == ["0 3.0", "1 2.0", "100000000 0.0"]


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_a_linear_solve_is_differentiated_implicitly(mote, layout):
    source = f"""
        import linear
        grid g(shape = 12, boundary = zero, layout = {layout}) {{
          solution: real; r: real; d: real; Ad: real; k: real
        }}
        fn times(c) {{ return (2 + c.k) * c.d - a[0] * (g[c.index - 1].d + g[c.index + 1].d) }}
        fn right(c) {{ return a[1] + c.solution * a[2] }}
        fn is_inside(c) {{ return 0 < c.index[0] < 11 }}
        kernel loss() -> real {{
          clear(g)
          parallel for i in 0..12 {{ g[i].k = sin(a[2] * i) ** 2 }}
          for _ in 0..2 {{
            linear.conjugate_gradients(g, times, right, includes = is_inside, tolerance = 1e-14)
          }}
          var total = 0.0
          for c in g {{ total += c.solution ** 2 }}
          return total
        }}"""
    check(mote, source)


@pytest.mark.parametrize("real", ["f32", "f64"])
def test_soil_at_tiny_strains_and_pulled_apart(mote, real):
    source = """
        import mpm
        var F: real[2, 2]
        kernel shear() -> real { let _, _, stress = mpm.sand(F, 0.0, 1.0, 1.5, 30); return stress[0, 1] }
        kernel dshear = gradient(shear, wrt = [F])
        kernel main() {
          for stretch in [[1.00005, 0.9999], [1.1, 1.1]] { F = diag(stretch); dshear(); print(F.grad[0, 1]) }
        }"""
    # On the yield surface the principal stresses differ by the sine of the angle times their sum.
    at_failure = 0.5 * 2 * (1 + 1.5) * 0.5e-4 / (2 * 1.5e-4)
    np.testing.assert_allclose(
        np.array(mote.prints(source, "--real", real), float), [at_failure, 0], atol=2e-3
    )


def test_soil_at_the_tip_of_its_cone_has_no_negative_stiffness(once):
    source = """
        import mpm
        type real = f64
        fn shear(F) { let _, _, stress = mpm.sand(F, 0.0, 1.0, 1.5, 30); return stress[0, 1] }
        kernel main() { for _ in 0..50 { print(derivative(shear, eye(2) + 1e-14 * randn(2, 2))[0, 1]) } }"""
    stiffness = np.array(once.prints(source), float)
    assert stiffness.min() > -1e-9
    assert stiffness.max() == pytest.approx(1)


def test_check_finite_names_the_line_of_a_derivative(mote):
    source = """
        var a = 0.0
        kernel loss() -> real {
          let root = sqrt(a)
          return 2 * root
        }
        kernel dloss = gradient(loss, wrt = [a])
        kernel main() { dloss() }"""
    assert re.search(
        r"program.mote:3:\d+: error: a derivative of this is inf", mote.fails(source, "--check-finite")
    )


def test_verify_accepts_right_gradients(once):
    report = once("run", once.write(PENDULUMS), "--verify", *defines(steps=20, count=50)).stderr
    assert "2 of 2 gradients agree with differences" in report
    assert "warning" not in report


def test_verify_finds_a_wrong_rule(once):
    source = """
        var a = 1.5
        fn cube(x) { return x ** 3 }
        fn cube.tangent(x, y, dx) { return 3.01 * x * x * dx }
        kernel loss() -> real { return cube(a) }
        kernel dloss = gradient(loss, wrt = [a])
        kernel main() { dloss() }"""
    assert "the gradient by `a` differs from differences" in once.fails(source, "--verify")


@pytest.mark.parametrize(("steps", "is_chaotic"), [(100, False), (3000, True)])
def test_verify_tells_of_chaos(once, steps, is_chaotic):
    source = f"""
        var rho = 28.0
        kernel loss() -> real {{
          var x = [1.0, 1, 20]
          for _ in 0..{steps} {{
            x += 0.01 * [10 * (x[1] - x[0]), x[0] * (rho - x[2]) - x[1], x[0] * x[1] - 8 / 3 * x[2]]
          }}
          return x[2]
        }}
        kernel dloss = gradient(loss, wrt = [rho])
        kernel main() {{ dloss() }}"""
    assert ("chaos has made it useless" in once("run", once.write(source), "--verify").stderr) == is_chaotic


def test_files_fill_no_derivative_by_guessing(once):
    np.save(once.folder / "values.npy", np.full((2, 2), 3.0))
    (once.folder / "t.csv").write_text("x,y,a_0,a_1\n2,1,1,1\n")
    source = """
        grid g(shape = [2, 2]) { u: real }
        particles t { x: real[2] }
        kernel loss() -> real { return g[0, 0].u * t[0].x[0] }
        kernel dloss = gradient(loss, wrt = [g.u, t.x])
        kernel main() { load(g, "values.npy"); load(t, "t.csv"); print(dloss(), t[0].x.grad) }"""
    assert once.prints(source) == ["6.0 [3.0, 0.0]"]


def test_check_reports_what_cannot_be_differentiated(once):
    source = """
        var a = 1.5
        kernel loss() -> real { return floor(a) }
        kernel dloss = gradient(loss, wrt = [a])"""
    assert "no output depends on `a`" in once("check", once.write(source), status=1).stderr


@pytest.mark.parametrize("rule", ["2 * x", "dx * dx", "dx + 1", "max(dx, 0)", "x / dx"])
def test_a_rule_must_be_linear(once, rule):
    source = f"""
        fn f(x) {{ return x * x }}
        fn f.tangent(x, y, dx) {{ return {rule} }}
        fn g(x) {{ return 3 * f(x) }}
        var a = 1.5
        kernel main() {{ print(derivative(g, a)) }}"""
    assert "must be linear in its tangents" in once.fails(source)


def test_a_long_gradient_shows_a_bar(once):
    ours, theirs = pty.openpty()
    words = ["--no-output", *defines(steps=10**6, count=100_000, memory=1e8)]
    shown = b""
    with once.start("run", once.write(PENDULUMS), *words, stderr=theirs) as process:
        os.close(theirs)
        try:
            while b"gradient, way out, step " not in shown:
                shown += os.read(ours, 4096)
        finally:
            process.kill()
            os.close(ours)
    assert re.search(rb"\[=* *\] gradient, way out, step \d+", shown)


@pytest.mark.parametrize(
    "name", ["functions", "serial loops", "a derivative of a derivative", "sparse grids"]
)
def test_verify_allows_for_the_rounding_of_derivatives(once, name):
    report = once("run", once.write(whole(PROGRAMS[name])), "--verify", "--real", "f32").stderr
    assert "2 of 2 gradients agree" in report
