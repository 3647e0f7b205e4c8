"""`mote.torch` and `mote.jax`, against the real libraries."""

import functools
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal

import mote

jax.config.update("jax_enable_x64", True)

# No kernel resets the state, so a call that started from another one would give other numbers.
PROGRAM = """
var pull: real[2] = [1, 2]
var drag: real = 0.5
var time: real = 0
particles body(count = 3) { x: real[2]; v: real[2] = [1, -1]; mass: real = 1 }
kernel advance(steps: int, dt: real) {
  for _ in 0..steps {
    for p in body { p.v += dt * (pull / p.mass - drag * sin(p.x) + random()); p.x += dt * p.v }
    time += dt
  }
}
kernel loss(steps: int, dt: real) -> real {
  print("run")
  advance(steps, dt)
  var total = 0.0
  for p in body { total += dot(p.x, p.x) }
  return total
}
kernel dloss = gradient(loss, wrt = [pull, body.mass])
kernel dboth = gradient(loss, wrt = [pull, body.mass], of = [body.x])
kernel dadvance = gradient(advance, wrt = [body.x, body.v], of = [body.x, body.v])
kernel jboth = tangent(loss, wrt = [pull, body.mass], of = [body.x])
"""
INPUTS = np.array([0.3, -1.2]), np.array([1.0, 2.0, 0.7])
STEPS = {"steps": 4, "dt": 0.1}


def compiled(source, **options):
    return mote.compile(source + "kernel init() {}", threads=1, **options)


@pytest.fixture
def sim():
    sim = compiled(PROGRAM, real="f64")
    sim.init()
    return sim


def tensors(arrays):
    return [torch.tensor(array, requires_grad=True) for array in arrays]


def torch_vjp(function, *arrays):
    inputs = tensors(arrays)
    outputs = function(*inputs)

    def pull_back(weights):
        weights = jax.tree.map(torch.tensor, weights)
        return [each.numpy() for each in torch.autograd.grad(outputs, inputs, weights, retain_graph=True)]

    return jax.tree.map(lambda output: output.detach().numpy(), outputs), pull_back


@pytest.fixture(params=["torch", "jax", "jit"])
def library(request):
    """Wraps a kernel, and takes vector-Jacobian products as `jax.vjp` does."""
    outer = jax.jit if request.param == "jit" else lambda function: function
    module, vjp = (mote.torch, torch_vjp) if request.param == "torch" else (mote.jax, jax.vjp)
    return SimpleNamespace(
        wrap=lambda kernel, **arguments: outer(functools.partial(module.function(kernel), **arguments)),
        vjp=vjp,
    )


def assert_same(first, second):
    for a, b in zip(first, second, strict=True):
        assert_array_equal(a, b)


def test_a_loss_is_the_kernels_own_and_runs_once(sim, library, capsys):
    value, pull_back = library.vjp(library.wrap(sim.dloss, **STEPS), *INPUTS)
    gradient = jax.block_until_ready(pull_back(np.array(2.0)))
    assert capsys.readouterr().out == "run\n"
    sim.pull, sim.body.mass = INPUTS
    assert value == sim.dloss(**STEPS)
    assert_same(gradient, [2 * sim.pull.grad, 2 * sim.body.mass.grad])


@pytest.mark.parametrize("kernel", ["dloss", "dboth"])
def test_a_later_change_or_a_second_pass_leaves_the_gradient_as_it_is(sim, library, kernel):
    function = library.wrap(sim[kernel], **STEPS)
    outputs, pull_back = library.vjp(function, *INPUTS)
    weights = jax.tree.map(np.ones_like, outputs)
    expected = pull_back(weights)
    assert_same(pull_back(weights), expected)

    _, pull_back = library.vjp(function, *INPUTS)
    library.vjp(function, *(2 * each for each in INPUTS))
    sim.drag = 9
    sim.advance(2, 0.5)
    sim.body.emit(x=[1, 1])
    changed = sim.body.numpy()
    assert_same(pull_back(weights), expected)
    assert (sim.drag, sim.time) == (9, 1)
    assert_same(sim.body.numpy().values(), changed.values())


def test_a_call_starts_from_the_state_and_leaves_it(sim, library):
    sim.advance(3, 0.1)
    sim.drag = 2
    sim.save_checkpoint("before.ckpt")
    (value, x), pull_back = library.vjp(library.wrap(sim.dboth, **STEPS), *INPUTS)
    pull_back((value, x))
    sim.advance(3, 0.1)
    went_on = sim.body.x.numpy()
    sim.init()
    assert sim.pull.tolist() == [1, 2]

    sim.load_checkpoint("before.ckpt")
    sim.advance(3, 0.1)
    assert_array_equal(sim.body.x, went_on)
    sim = compiled(PROGRAM, real="f64")
    sim.load_checkpoint("before.ckpt")
    sim.pull, sim.body.mass = INPUTS
    assert value == sim.loss(**STEPS)
    assert_array_equal(x, sim.body.x)


@pytest.mark.parametrize("weight", [0, 1e-35, -3])
def test_a_huge_loss_does_not_drown_the_other_outputs(library, weight):
    sim = compiled("""
        var k: real
        var y: real
        kernel f() -> real { y = sin(k); return 1e9 * k * k }
        kernel df = gradient(f, wrt = [k], of = [y])
    """)
    _, pull_back = library.vjp(library.wrap(sim.df), np.float32(0.7))
    (slope,) = pull_back((np.float32(weight), np.float32(2)))
    assert slope.dtype == np.float32
    assert_allclose(slope, weight * 1.4e9 + 2 * np.cos(0.7), rtol=1e-6)


def test_torch_agrees_with_finite_differences(sim):
    for kernel in (sim.dloss, sim.dboth):
        assert torch.autograd.gradcheck(
            functools.partial(mote.torch.function(kernel), **STEPS), tensors(INPUTS), atol=1e-8, rtol=1e-6
        )
    forward = functools.partial(mote.torch.function(sim.jboth), **STEPS)
    only_forward = {"check_forward_ad": True, "check_backward_ad": False, "check_undefined_grad": False}
    assert torch.autograd.gradcheck(forward, tensors(INPUTS), atol=1e-8, rtol=1e-6, **only_forward)


@pytest.mark.parametrize("outer", [lambda function: function, jax.jit], ids=["eager", "jit"])
def test_jax_agrees_with_finite_differences(sim, outer):
    for kernel, mode in ((sim.dloss, "rev"), (sim.dboth, "rev"), (sim.jboth, "fwd")):
        function = outer(functools.partial(mote.jax.function(kernel), **STEPS))
        check_grads(function, INPUTS, order=1, modes=[mode], eps=1e-5, atol=1e-7, rtol=1e-7)


def controlled(advance, tanh, gain, x, v):
    """A controller between the steps of a simulation."""
    for _ in range(3):
        x, v = advance(x, v + tanh(x @ gain), **STEPS)
    return (x * x).sum()


def test_both_go_through_a_controller_and_several_calls(sim):
    inputs = [np.random.default_rng(0).normal(size=shape) for shape in [(2, 2), (3, 2), (3, 2)]]
    in_torch = functools.partial(controlled, mote.torch.function(sim.dadvance), torch.tanh)
    in_jax = functools.partial(controlled, mote.jax.function(sim.dadvance), jnp.tanh)
    assert torch.autograd.gradcheck(in_torch, tensors(inputs), atol=1e-7, rtol=1e-6)
    gradients = torch.func.grad(in_torch, (0, 1, 2))(*map(torch.tensor, inputs))
    for a, b in zip(gradients, jax.jit(jax.grad(in_jax, (0, 1, 2)))(*inputs), strict=True):
        assert_allclose(a, b, rtol=1e-12)


def test_jax_maps_and_traces_arguments(sim):
    def x(kernel):
        return lambda pull, steps: mote.jax.function(kernel)(pull, INPUTS[1], steps=steps, dt=0.1)[1]

    steps = np.array([1, 4])
    reverse = jax.jit(jax.vmap(jax.jacrev(x(sim.dboth)), (None, 0)))(INPUTS[0], steps)
    forward = [jax.jacfwd(x(sim.jboth))(INPUTS[0], each) for each in steps]
    assert_allclose(reverse, forward, rtol=1e-12, atol=1e-15)
    assert_allclose(reverse[0], 0.01 * np.eye(2) / INPUTS[1][:, None, None], atol=1e-15)


def test_torch_keeps_the_inputs_that_an_optimizer_overwrites(sim):
    function, inputs = mote.torch.function(sim.dboth), tensors(INPUTS)
    expected = torch.autograd.grad(function(*inputs, **STEPS)[1].sum(), inputs)
    total = function(*inputs, **STEPS)[1].sum()
    with torch.no_grad():
        inputs[1] *= 2
    assert_same(torch.autograd.grad(total, inputs), expected)


def test_inputs_may_have_other_types(sim):
    pull = torch.tensor([0.25, 1], dtype=torch.float32, requires_grad=True)
    mote.torch.function(sim.dloss)(pull, [1, 2, 3], **STEPS).backward()
    with jax.enable_x64(False):
        in_jax = jax.jit(jax.grad(lambda pull: mote.jax.function(sim.dloss)(pull, [1, 2, 3], **STEPS)))
        assert_array_equal(in_jax(jnp.array([0.25, 1])), pull.grad.numpy(), strict=True)


def test_what_has_no_derivative_is_an_error_and_not_zero(sim):
    in_torch, in_jax, inputs = mote.torch.function(sim.dloss), mote.jax.function(sim.dloss), tensors(INPUTS)
    with pytest.raises(TypeError, match="argument `dt` of `dloss` has no derivative"):
        in_torch(*inputs, steps=1, dt=torch.tensor(0.1, requires_grad=True))
    with pytest.raises(TypeError, match="argument `dt` of `dloss` has no derivative"):
        jax.grad(lambda dt: in_jax(*INPUTS, steps=1, dt=dt))(0.1)
    with pytest.raises(TypeError, match="argument `dt` of `jboth` has no derivative"):
        jax.jacfwd(lambda dt: mote.jax.function(sim.jboth)(*INPUTS, steps=1, dt=dt))(0.1)
    with pytest.raises(RuntimeError, match="no second derivatives"):
        torch.autograd.functional.hessian(lambda pull: in_torch(pull, inputs[1], **STEPS), inputs[0])
    with pytest.raises(ValueError, match="do not support JVP"):
        jax.hessian(in_jax)(*INPUTS, **STEPS)
    with pytest.raises(RuntimeError, match="reverse mode needs a `gradient` kernel"):
        mote.torch.function(sim.jboth)(*inputs, **STEPS)[0].backward()
    with pytest.raises(RuntimeError, match="forward mode needs a `tangent` kernel"):
        torch.func.jvp(functools.partial(in_torch, **STEPS), tuple(inputs), tuple(inputs))


def test_wrong_calls_say_what_is_wrong(sim, library):
    with pytest.raises(TypeError, match=r"declare `kernel d = gradient\(loss, wrt"):
        library.wrap(sim.loss)
    function = library.wrap(sim.dloss, **STEPS)
    with pytest.raises(TypeError, match=r"takes its inputs `pull`, `body\.mass` by position"):
        function(INPUTS[0])
    with pytest.raises(ValueError, match=r"`body\.mass` takes the shape \(3,\), not \(\)"):
        function(INPUTS[0], 1.0)
    with pytest.raises(TypeError, match="is not given `dt`"):
        library.wrap(sim.dloss, steps=1)(*INPUTS)


CHANGING = """
particles s(count = 2) { m: real }
kernel f(change: int) -> real {
  assert(change < 2, "too many")
  if change > 0 { emit(s, m = 2 * s[0].m) }
  for p in s { if change < 0 and p.id == 0 { remove(p) } }
  var total = 0.0
  for p in s { total += p.m ** 2 }
  return total
}
kernel df = gradient(f, wrt = [s.m])
kernel dm = gradient(f, wrt = [s.m], of = [s.m])
"""


def test_particles_may_come_but_inputs_must_stay_and_outputs_be_there_at_the_start():
    sim = compiled(CHANGING)
    (m,) = tensors([[1.0, 2.0]])
    mote.torch.function(sim.df)(m, change=1).backward()
    assert m.grad.tolist() == [10, 4]
    with pytest.raises(mote.Error, match="`df` removes elements of `s`"):
        mote.torch.function(sim.df)(m, change=-1)
    with pytest.raises(mote.Error, match="`dm` changes which elements `s` has"):
        mote.torch.function(sim.dm)(m, change=1)


RESTLESS = """
var k: real = 1
var n = 4
particles s(count = 300) { x: real[2]; m: real = 1 }
grid ink(shape = [64, 64], layout = pointer(4).bitmasked(4)) { m: real }
grid growing(shape = n) { h: real }
kernel start() { for p in s { p.x = [random(), random()] } }
kernel step() -> real {
  n += 1
  resize(growing, n)
  for c in growing { c.h = random() }
  for p in s { if p.id % 9 == n % 9 { remove(p) } }
  for p in s { if p.id % 7 == 0 { emit(s, x = [random(), random()]) } }
  for p in s { for q, _ in near(s.x, p.x, 0.1) { p.m += 0.01 * k * q.x[0] } }
  for p in s { p.x = 0.9 * p.x + 0.1 * random(); ink[int(63 * p.x)].m += p.m }
  var total = 0.0
  for c in ink { total += 1 + c.m }
  record("totals", total = total)
  return total
}
kernel dstep = gradient(step, wrt = [k])
"""


# A GPU's sums have no fixed order.
@pytest.mark.parametrize(("target", "tolerance"), [("cpu", 0), ("cuda-emulated", 1e-6)])
def test_calls_leave_no_trace_in_a_state_whose_elements_change(target, tolerance):
    used, untouched = compiled(RESTLESS, target=target), compiled(RESTLESS, target=target)
    step = mote.torch.function(used.dstep)
    for sim in (used, untouched):
        sim.start()
    for _ in range(3):
        step(*tensors([2.0])).backward()
        assert_allclose([step(1.0), used.step()], untouched.step(), tolerance)
        for owner, identity in (("s", "id"), ("ink", "index"), ("growing", "index")):
            assert_array_equal(used[owner][identity], untouched[owner][identity])
            for name, values in untouched[owner].numpy().items():
                assert_allclose(used[owner][name], values, tolerance)
    assert_allclose(used.records["totals"]["total"], untouched.records["totals"]["total"], tolerance)


def test_a_failed_call_leaves_a_valid_state():
    sim = compiled(CHANGING)
    sim.s.m = [5, 6]
    for module in (mote.torch, mote.jax):
        with pytest.raises(mote.RunError, match="too many"):
            module.function(sim.df)([1.0, 2.0], change=2)
    with pytest.raises(jax.errors.JaxRuntimeError, match="too many"):
        jax.jit(mote.jax.function(sim.df))(np.ones(2), change=2).block_until_ready()
    assert sim.f(0) == 61


def test_the_libraries_are_optional(script):
    printed = script("""
        import sys, mote
        assert not {"jax", "torch"} & sys.modules.keys()
        for name in ("jax", "torch"):
            sys.modules[name] = None
            try:
                getattr(mote, name)
            except ImportError as error:
                print(error)
    """).stdout
    assert "pip install 'mote-lang[jax]'" in printed
    assert "pip install 'mote-lang[torch]'" in printed
