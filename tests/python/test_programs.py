"""Options, params, kernels, imports and errors."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mote

KERNELS = """
kernel mix(a: int, lambda: f64, big: i64, on: bool) -> f64 { return a + lambda * big if on else -1 }
kernel turn(M: real[2, 2], v: real[2]) -> real[2], real[2, 2], bool, int {
  return M @ v, transpose(M), v[0] < 0, -7
}
kernel half(x: f32) -> f32 { return x / 2 }
"""

PARAMS = """
param n = 1
param x = 1.0
param on = false
param text = "none"
param v = [[1.0, 2.0]]
param kind = dense
var first: i64 = 0
grid g(shape = [8], layout = kind) { m: real }
kernel show() { print(f"{n} {x} {on} {v} {first} <{text}>") }
"""

FAILING = """\
grid g(shape = [4]) { m: real }
fn poke(i) {
  g[i].m = 1
}
kernel init() {}
kernel at(i: int) { poke(i) }
"""


def test_arguments_and_results():
    sim = mote.compile(KERNELS)
    assert sim.mix(-1, 0.5, 2**40, True) == 2**39 - 1
    assert sim.mix(np.int8(1), on=np.True_, big=4.0, **{"lambda": 2}) == 9
    assert sim.mix(1, 1.0, 1, False) == -1
    turned, transposed, negative, constant = sim.turn([[0, -1], [1, 0]], v=np.array([-2.0, 3.0]))
    assert_array_equal(turned, np.float32([-3, -2]), strict=True)
    assert_array_equal(transposed, [[0, 1], [-1, 0]])
    assert negative is True
    assert constant == -7


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda sim: sim.half(), TypeError, r"kernel half\(x: f32\) -> f32 is not given `x`"),
        (lambda sim: sim.half(1, 2), TypeError, "given 2 arguments"),
        (lambda sim: sim.half(1, x=2), TypeError, "`x` twice"),
        (lambda sim: sim.half(y=2), TypeError, "`y`, which it lacks"),
        (lambda sim: sim.half(None), TypeError, "cannot hold None"),
        (lambda sim: sim.half(1e300), ValueError, "cannot hold"),
        (lambda sim: sim.half([1.0]), ValueError, "shape"),
        (
            lambda sim: sim.mix(1.5, 0, 0, True),
            ValueError,
            "argument `a` of `mix` is i32, and cannot hold 1.5",
        ),
        (lambda sim: sim.mix(2**31, 0, 0, True), ValueError, "cannot hold"),
        (lambda sim: sim.turn([1, 2], [1, 2]), ValueError, "shape"),
    ],
)
def test_wrong_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(mote.compile(KERNELS))


@pytest.mark.parametrize("text", ["", "a b # c", '"q" \\n {x}\né', "c:\\new=1\n", Path("in/a.ply")])
def test_params_arrive_as_they_are(text, capsys):
    params = {
        "n": np.int16(-3),
        "x": -np.inf,
        "on": np.True_,
        "v": np.eye(2),
        "first": 2**40,
        "kind": "sparse",
    }
    sim = mote.compile(PARAMS, params=params | {"text": text})
    sim.show()
    assert capsys.readouterr().out == f"-3 -inf true [[1.0, 0.0], [0.0, 1.0]] {2**40} <{text}>\n"
    assert isinstance(sim.g, mote.SparseGrid)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"params": {"n": 1.5}}, mote.CompileError, "an integer"),
        ({"params": {"txt": "a"}}, mote.CompileError, "did you mean `text`"),
        ({"params": {"n": None}}, TypeError, "param `n`"),
        ({"params": {"v": ["1, 2"]}}, TypeError, "param `v`"),
        ({"params": {"text=a": "b"}}, ValueError, "not the name of a param"),
        ({"n": 3}, TypeError, "go in params="),
        ({"target": "gpu"}, ValueError, "'cuda'"),
        ({"threads": 0}, ValueError, "from 1 to 1024"),
        ({"seed": 0.5}, ValueError, "whole number"),
    ],
)
def test_wrong_options(options, error, message):
    with pytest.raises(error, match=message):
        mote.compile(PARAMS, **options)


def test_real_and_seed():
    source = "kernel draw() -> real[2] { return random(2) }"
    assert mote.compile(source, real="f64").draw().dtype == np.float64
    first, again, other = (mote.compile(source, seed=seed).draw().tolist() for seed in (1, 1, 2**63))
    assert first == again != other


def test_strict_math():
    source = """
        particles a(count = 1) { m: f64 }
        kernel excess(x: f64) -> f64 {
          for p in a { p.m = (p.m + x) * x - 1 }
          return a[0].m
        }
    """
    x = 1 + 2**-30
    assert mote.compile(source, strict_math=True).excess(x) == 2**-29
    assert mote.compile(source).excess(x) == 2**-29 + 2**-60


def test_check_finite():
    source = "particles a(count = 1) { m: real }\nkernel invert() { for p in a { p.m = 1 / p.m } }"
    mote.compile(source).invert()
    with pytest.raises(mote.RunError) as failure:
        mote.compile(source, check_finite=True).invert()
    assert failure.value.line == 2


def test_imported_names():
    Path("lib").mkdir()
    Path("lib/body.mote").write_text("""
        param n = 1
        var t = 0
        particles dust(count = n) { m: real }
        kernel substep() { t += 1 }
    """)
    Path("lib/main.mote").write_text('import "body.mote" as solid\nimport "body.mote" as fluid\n')
    sim = mote.load("lib/main.mote", params={"solid.n": 4})
    sim.solid.t = 10
    sim.solid.substep()
    assert (sim.solid.t, sim.fluid.t, len(sim.solid.dust), len(sim.fluid.dust)) == (11, 0, 4, 1)


def test_a_missing_file_is_not_taken_for_the_example():
    with pytest.raises(FileNotFoundError, match=r'mote\.load\("mpm88"\)'):
        mote.load("mpm88.mote")


def test_a_compile_error_has_its_places():
    with pytest.raises(mote.CompileError, match="a = absent") as failure:
        mote.compile("\nconst a = absent\nconst b = missing\n")
    error = failure.value
    assert (error.file, error.line, error.text) == ("<string>", 2, "const a = absent")
    assert [place.line for place in error.places] == [2, 3]


@pytest.mark.parametrize("from_file", [False, True])
def test_a_run_error_has_the_line_that_was_compiled(from_file):
    file = Path("a.mote").absolute()
    file.write_text(FAILING)
    sim = mote.load(file) if from_file else mote.compile(FAILING, name=str(file))
    file.write_text("# edited\n" * 9)
    with pytest.raises(mote.RunError) as failure:
        sim.at(4)
    # A process pool pickles its workers' exceptions.
    error = pickle.loads(pickle.dumps(failure.value))
    assert (error.file, error.line, error.text) == (str(file), 3, "  g[i].m = 1")
    assert "  g[i].m = 1\n  ^" in str(error)
    assert "called from here\nkernel at(i: int) { poke(i) }" in str(error)

    with pytest.raises(mote.RunError, match="call `init`"):
        sim.g.m.numpy()
    sim.init()
    sim.at(3)
    assert_array_equal(sim.g.m, [0, 0, 0, 1])
