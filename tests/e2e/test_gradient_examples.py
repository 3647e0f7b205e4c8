"""The examples that use derivatives: their gradients against central differences, and what they achieve."""

import numpy as np
import pytest

from examples import SMALL
from harness import ROOT

# Takes the derivative along one direction in two ways, and then runs the example's frames.
DRIVER = """
    import "{path}"({params}) as example
    {probe}
    kernel main() {{
      example.init()
      let exact = slope()
      const h = 1e-6
      var difference = 0.0
      for side in [1, -1] {{
        nudge(side * h)
        difference += side * value() / (2 * h)
        nudge(-side * h)
      }}
      print(exact, difference)
      for _ in 0..example.frames {{ example.frame() }}
    }}
"""


def check_gradient_and_run(mote, example, probe, **params):
    """`probe` defines `value()`, `nudge(h)` along a direction, and the `slope()` along it."""
    options = ", ".join(f"{name} = {value}" for name, value in (SMALL[example] | params).items())
    source = DRIVER.format(path=ROOT / f"dsl-examples/{example}.mote", params=options, probe=probe)
    [line] = mote.prints(source, "--real", "f64", "--threads", 1, "--out", "result")
    exact, difference = map(float, line.split())
    assert difference != 0
    assert exact == pytest.approx(difference, rel=1e-5, abs=0)


def table(mote, name):
    return np.genfromtxt(mote.folder / f"result/{name}.csv", delimiter=",", names=True)


def test_the_map_of_stiffness_nears_the_true_one(mote):
    probe = """
        fn direction(c) { return sin(dot(c.index, [1, 2.5])) }
        fn value() { return example.loss() }
        fn nudge(h) { for c in example.map { c.log_modulus += h * direction(c) } }
        fn slope() {
          example.loss_and_gradient()
          var total = 0.0
          for c in example.map { total += c.log_modulus.grad * direction(c) }
          return total
        }
    """
    check_gradient_and_run(mote, "fit_stiffness", probe)
    history = table(mote, "loss")
    assert history["log10_loss"][-1] < history["log10_loss"][0] - 1
    assert history["map_error"][-1] < 0.9 * history["map_error"][0]


def test_the_friction_angle_is_found(mote):
    probe = """
        fn value() { return example.run_out() }
        fn nudge(h) { example.friction_angle += h }
        fn slope() { example.run_out_and_gradient(); return example.friction_angle.grad }
    """
    check_gradient_and_run(mote, "fit_friction", probe)
    history = table(mote, "loss")
    assert history["log10_loss"][-1] < history["log10_loss"][0] - 6
    assert history["friction_angle"][[0, -1]] == pytest.approx([35, 24], abs=1e-3)


def test_the_body_walks_further(mote):
    probe = """
        const direction = [[1, -2], [0.5, 3], [-1, 1], [2, 0.5], [-3, 1], [1.5, -1]]
        fn value() { return example.loss() }
        fn nudge(h) { example.gait += h * direction }
        fn slope() {
          # Away from rest, so that the feet slide and lift.
          nudge(0.3)
          example.loss_and_gradient()
          return sum(example.gait.grad * direction)
        }
    """
    check_gradient_and_run(mote, "learn_to_walk", probe)
    loss = table(mote, "loss")["loss"]
    assert loss[-1] < min(loss[0], 0) - 0.005


def test_the_implicit_beam_converges_quadratically_and_loses_energy(mote):
    probe = """
        kernel value() -> real {
          example.init()
          example.time = 0
          for p in example.beam { p.v, p.C, p.F = 0, 0, eye(2) }
          for _ in 0..2 { example.frame() }
          var height = 0.0
          for p in example.beam { height += p.x[1] }
          return height
        }
        kernel value_and_gradient = gradient(value, wrt = [example.modulus])
        fn nudge(h) { example.modulus += 1e7 * h }
        fn slope() { value_and_gradient(); return 1e7 * example.modulus.grad }
    """
    check_gradient_and_run(mote, "mpm_implicit", probe, tolerance=1e-10)
    energy = table(mote, "energy")["total"][-SMALL["mpm_implicit"]["frames"] :]
    assert all(np.diff(energy) < 0)
    # With a wrong tangent, ten digits would take far more than four iterations.
    newton = table(mote, "newton")
    step_ends = np.flatnonzero(newton["log10_residual"] < -10)
    assert np.diff(step_ends).max() <= 5
