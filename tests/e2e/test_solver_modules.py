"""The modules `linear`, `rigid` and `wcsph`."""

import json
import math

import numpy as np
import pytest

from harness import defines


def values(mote, source, *words):
    return [np.array(json.loads(line)) for line in mote.prints(source, "--real", "f64", *words)]


CHAIN = """
    import linear
    param sign = 1
    particles s(count = 40) { solution: real[2]; r: real[2]; d: real[2]; Ad: real[2] }
    fn stiffness(p) { return sign * (2.0 + p.id ** 2) }
    fn times(p) { return stiffness(p) * p.d - s[(p.id + 1) % 40].d - s[(p.id + 39) % 40].d }
    fn right(p) { return [1.0, p.id] }
    fn jacobi(p) { return p.r / stiffness(p) }
    kernel main() {
      print(linear.conjugate_gradients(s, times, right, tolerance = 1e-12))
      print(linear.conjugate_gradients(s, times, right, tolerance = 1e-11))
      for p in s { p.solution = 0 }
      print(linear.conjugate_gradients(s, times, right, precondition = jacobi, tolerance = 1e-12))
      for p in s { print(p.solution) }
    }
"""


def test_conjugate_gradients(mote):
    plain, again, preconditioned, *solution = values(mote, CHAIN)
    ids = np.arange(40)
    matrix = np.diag(2.0 + ids**2) - np.roll(np.eye(40), 1, 0) - np.roll(np.eye(40), -1, 0)
    np.testing.assert_allclose(solution, np.linalg.solve(matrix, np.c_[np.ones(40), ids]), atol=1e-9)
    assert again == 0 < preconditioned < plain / 3
    assert "positive definite" in mote.fails(CHAIN, *defines(sign=-1))


BODIES = """
    import rigid(dim = dim, spacing = 0.05, gravity = -g * eye(dim)[1])
    import sdf
    param dim = 3
    param g = 9.81
    const size = [0.6, 0.2, 0.4][0:dim]
    fn brick(x) { return sdf.box(x, zeros(dim), size) }
    fn ball(x) { return sdf.sphere(x, full(dim, 2), 0.3) }
    fn upper_brick(x) { return brick(x - 0.3 * eye(dim)[1]) }
    fn floor(x) { return sdf.plane(x, zeros(dim), eye(dim)[1]) }
"""


@pytest.mark.parametrize("dim", [2, 3])
def test_mass_and_inertia_come_from_the_shape(once, dim):
    source = """
        kernel main() {
          rigid.add(brick, zeros(dim), size, 10)
          rigid.add(ball, full(dim, 1.5), full(dim, 2.4), 10)
          for b in rigid.bodies { print([b.mass, b.inertia[2, 2], b.centre[0]]) }
        }
    """
    brick, ball = values(once, BODIES + source, *defines(dim=dim))
    mass = 1.2 if dim == 2 else 0.48
    np.testing.assert_allclose(brick, [mass, mass * 0.4 / 12, 0.3], rtol=1e-9)
    mass, share = (0.9 * math.pi, 0.5) if dim == 2 else (0.36 * math.pi, 0.4)
    np.testing.assert_allclose(ball, [mass, share * mass * 0.09, 2], rtol=3e-3)


def test_a_tumbling_body_keeps_its_momentum_and_energy(mote):
    source = """
        kernel main() {
          let b = rigid.bodies[rigid.add(brick, zeros(dim), size, 10)]
          b.spin = [0.1, 0.1, 5]
          var least = 1.0
          for step in 0..1000 {
            let momentum = b.rotation @ b.inertia @ transpose(b.rotation) @ b.spin
            if step % 999 == 0 { print([momentum[0], momentum[1], momentum[2], dot(momentum, b.spin)]) }
            rigid.step(0.005)
            least min= b.rotation[2, 2]
          }
          print(least)
        }
    """
    first, last, least = values(mote, BODIES + source, *defines(g=0))
    np.testing.assert_allclose(last[:3], first[:3], rtol=1e-9)
    assert last[3] == pytest.approx(first[3], rel=1e-4)
    assert least < -0.9, "a spin about the middle axis turns over"


@pytest.mark.parametrize("dim", [2, 3])
def test_a_brick_slides_as_far_as_friction_lets_it_and_bears_another(once, dim):
    source = """
        kernel main() {
          let b = rigid.bodies[rigid.add(brick, zeros(dim), size, 10)]
          b.v[0] = 2
          for _ in 0..1000 { rigid.step(0.001, floor, friction = 0.4) }
          print(b.centre[0:2] - size[0:2] / 2)
          b.centre[0] = size[0] / 2
          rigid.place_points()
          let upper = rigid.bodies[rigid.add(upper_brick, zeros(dim), size + 0.3, 10)]
          for _ in 0..1000 { rigid.step(0.001, floor) }
          print([upper.centre[1], norm(upper.v)])
        }
    """
    moved, (height, speed) = values(once, BODIES + source, *defines(dim=dim))
    np.testing.assert_allclose(moved, [4 / (2 * 0.4 * 9.81), 0], atol=0.005)
    assert height == pytest.approx(0.3, abs=0.015)
    assert speed < 0.01


def test_a_body_and_mpm_exchange_momentum(mote):
    source = """
        import mpm(dx = 0.05)
        particles jelly(count = 256) {
          x: real[2]; v: real[2] = [-1, 0]; C: real[2, 2]; F: real[2, 2] = eye(2)
        }
        grid nodes(shape = [64, 64], origin = -32, spacing = 0.05) { v: real[2]; m: real }
        kernel main() {
          const dt = 1e-3
          const mass = 0.025 ** 2
          let id = rigid.add(brick, zeros(2), size, 2)
          for p in jelly { p.x = [0.7, 0] + 0.025 * [p.id // 16, p.id % 16] }
          for _ in 0..300 {
            clear(nodes)
            for p in jelly {
              mpm.to_grid(nodes, p.x, mass, p.v, p.C, dt * mass * mpm.neo_hookean(p.F, 50, 50))
            }
            for c in nodes {
              if c.m > 0 { c.v = rigid.collide(id, brick, c.position, c.v / c.m, c.m, dt, 0.3) }
            }
            rigid.step(dt)
            for p in jelly {
              p.v, p.C = mpm.from_grid(nodes.v, p.x)
              p.F = mpm.deform(p.F, p.C, dt)
              p.x += dt * p.v
            }
          }
          var momentum = rigid.bodies[id].mass * rigid.bodies[id].v
          for p in jelly { momentum += mass * p.v }
          print(momentum); print(rigid.bodies[id].v[0])
        }
    """
    momentum, speed = values(mote, BODIES + source, *defines(dim=2, g=0))
    np.testing.assert_allclose(momentum, [-0.16, 0], atol=1e-12)
    assert -0.8 < speed < -0.35


TANK = """
    import wcsph(spacing = 0.02, sound = 25, viscosity = viscosity, gravity = [0, -g])
    import sdf
    param viscosity = 0.0
    param g = 9.81
    grid solid(shape = [71, 51], origin = -5, spacing = 0.02) { distance: real }
    fn fill(low) {
      for c in solid { let distance, _ = sdf.box(c.position, 0, [1.2, 0.8]); c.distance = -distance }
      wcsph.add_walls(solid.distance)
      wcsph.add_liquid(low, [1.2, 0.4])
    }
"""


def test_probes_gauges_and_forces_in_still_water(mote):
    source = """
        kernel main() {
          fill(zeros(2))
          wcsph.advance(0.05)
          print([wcsph.probe([0, 0.1]), wcsph.probe([0.6, 0.2]), wcsph.probe([0.6, 0.6]),
                 wcsph.gauge([0.5, 0])])
          print([wcsph.force([-1, -1], [2, 2])[1], wcsph.force([-1, 0.1], [0.6, 2])[0]])
        }
    """
    readings, forces = values(mote, TANK + source)
    np.testing.assert_allclose(readings, [2943, 1962, 0, 0.4], rtol=0.015)
    np.testing.assert_allclose(forces, [-9810 * 0.48, -9810 * 0.3**2 / 2], rtol=0.02)


def test_a_driven_wall_lifts_the_water(once):
    source = """
        fn piston(x) { return sdf.box(x, [0, -0.1], [0.1, 0.7]) }
        fn drive(t) { wcsph.rigid.bodies[0].v = [0.1 * (1 - cos(pi * t)), 0] }
        kernel main() {
          fill([0.1, 0])
          wcsph.add_body(piston, [0, -0.1], [0.1, 0.7], 1, driven = true)
          wcsph.advance(2, before = drive)
          var back = inf
          var height = 0.0
          for p in wcsph.fluid { back min= p.x[0]; height += 2 * p.x[1] / len(wcsph.fluid) }
          print([back, height])
        }
    """
    back, height = values(once, TANK + source)[0]
    assert 0.3 < back < 0.32
    assert height == pytest.approx(0.4 * 1.1 / 0.9, rel=0.02)


def test_viscosity_slows_a_shear_wave_at_its_rate(once):
    source = """
        fn mode(p) { return sin(2 * pi * (p.x[1] - 0.2) / 0.4) }
        kernel main() {
          fill(zeros(2))
          for p in wcsph.fluid { p.v[0] = 0.01 * mode(p) }
          wcsph.advance(0.01)
          var sums = zeros(2)
          for p in wcsph.fluid {
            if all(abs(p.x - [0.6, 0.2]) < 0.1) { sums += mode(p) * [p.v[0], 0.01 * mode(p)] }
          }
          print(-log(sums[0] / sums[1]) / 0.01 / (2 * pi / 0.4) ** 2)
        }
    """
    assert values(once, TANK + source, *defines(viscosity=0.005, g=0))[0] == pytest.approx(0.005, rel=0.06)
