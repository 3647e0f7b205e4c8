"""`.grad` and `.tangent`."""

import copy
import json
import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import mote

PROGRAM = """
var pull: real[2] = [1, 2]
var scale: real = 1
var unlisted: real
var steps = 3
particles body(count = 2) { x: real; mass: real; tag: int }
grid ink(shape = [8, 8], layout = pointer(2).bitmasked(4)) { m: real }
kernel work() -> real {
  var total = 0.0
  for p in body { p.x += p.mass * pull[0]; total += p.mass ** 2 * pull[1] }
  for c in ink { total += c.m ** 2 }
  return scale * total
}
kernel dwork = gradient(work, wrt = [pull, scale, body.mass, ink.m], of = [body.x])
kernel jwork = tangent(work, wrt = [pull, scale], of = [body.x])
"""


@pytest.fixture
def sim():
    sim = mote.compile(PROGRAM, threads=1)
    sim.body.mass = [3, 4]
    return sim


def test_gradients_are_seeded_and_read_as_fields_are(sim):
    sim.ink.write([[7, 7], [0, 1]], m=[1, 2])
    sim.body.x.grad = 10
    sim.body.x.grad[1] *= 10
    for _ in range(2):
        assert sim.dwork() == 55
        assert_array_equal(sim.pull.grad, [430, 25])
        assert sim.scale.grad == 55
        assert_array_equal(sim.body.mass.grad, [22, 116])
        assert_array_equal(sim.ink.m.grad, [4, 2])
    assert isinstance(sim.body.mass.grad, mote.Field)
    sim.pull -= 0.5 * sim.pull.grad
    assert sim.pull.numpy().tolist() == [-214, -10.5]


def test_tangents_are_set_and_read(sim):
    sim.pull.tangent = [1, -1]
    sim.scale.tangent += 2
    assert sim.jwork() == (50, 75)
    assert_array_equal(sim.body.x.tangent, [3, 4])
    with pytest.raises(ValueError, match=r"`pull\.tangent` is f32\[2\]"):
        sim.pull.tangent = [1, 2, 3]


def test_a_missing_partner_says_what_to_write(sim):
    with pytest.raises(AttributeError, match=r"gradient\(loss, wrt = \[unlisted\]\)"):
        _ = sim.unlisted.grad
    with pytest.raises(AttributeError, match=r"gradient\(loss, wrt = \[unlisted\]\)"):
        sim.unlisted.grad = 1
    with pytest.raises(AttributeError, match=r"tangent\(loss, wrt = \[body\.mass\]\)"):
        sim.body.mass.tangent = 1
    for holder in (sim.steps, sim.body.tag, sim.body.id, sim.pull[:1], sim.pull.grad, sim.body.x.grad):
        with pytest.raises(AttributeError, match="only a whole float field or `var`"):
            _ = holder.grad


def test_partners_stay_out_of_the_way(sim):
    assert repr(sim) == "<Simulation with pull, scale, unlisted, steps, body, ink, work, dwork, jwork>"
    assert repr(sim.body) == "<Particles body { x: f32; mass: f32; tag: i32 }>"
    assert list(sim.body.numpy()) == ["x", "mass", "tag"]
    sim.body.x.grad = 5
    sim.body.emit(**sim.body.numpy())
    assert_array_equal(sim.body.x.grad, [5, 5, 0, 0])


def test_a_var_with_a_gradient_is_still_a_plain_value(sim):
    for value in (sim.scale, sim.pull):
        for clone in (copy.deepcopy(value), pickle.loads(pickle.dumps(value))):
            assert_array_equal(clone.numpy(), value.numpy(), strict=True)


def test_an_import_may_have_a_var_called_grad():
    Path("m.mote").write_text("var grad: real = 3\nkernel square() -> real { return grad * grad }")
    sim = mote.compile('import "m.mote"\nkernel d = gradient(m.square, wrt = [m.grad])', name="main.mote")
    sim.d()
    assert (sim.m.grad, sim.m.grad.grad) == (3, 6)


def test_the_compilers_own_grids_are_hidden():
    sim = mote.compile("""
        var k: real = 2
        particles a(count = 2) { m: real = 3 }
        particles b { m: real }
        kernel f() -> real {
          for p in a { emit(b, m = k * p.m) }
          return b[0].m * b[1].m
        }
        kernel df = gradient(f, wrt = [k])
    """)
    assert any(grid["hidden"] for grid in json.loads(sim._session.program.describe())["grids"])
    assert repr(sim) == "<Simulation with k, a, b, f, df>"
    assert (sim.df(), sim.k.grad) == (36, 36)
