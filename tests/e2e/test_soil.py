"""Mohr-Coulomb soil, the geostatic start, and true gradients."""

import json
import math

import numpy as np
import pytest

from harness import defines

# One element is squeezed along y, or pulled, while a servo holds the stress across it.
# With `plane`, z cannot move.
ELEMENT = """
    import mpm
    param dim = 3
    param plane = false
    param way = -1
    param cohesion = 0.0
    param dilatancy = 0.0
    param is_sand = false
    const confining = 100.0
    particles s(count = 1) { F: real[dim, dim]; gap: real }
    kernel main() {
      let mu, lambda = mpm.lame(1e6, 0.35)
      for p in s {
        p.F = mpm.geostatic(confining, 1, mu, lambda, eye(dim)[1])
        var stress = -confining * eye(dim)
        var strain = zeros(dim)
        var slipped = 0.0
        for step in 0..4000 {
          let across = -0.3 * (confining + diag(stress)) / (lambda + 2 * mu)
          let change = [across[0], way * 1e-6, 0 if plane else across[dim - 1]][0:dim]
          let trial = diag(exp(change)) @ p.F
          var slip = 0.0
          if is_sand { p.F, p.gap, stress = mpm.sand(trial, p.gap, mu, lambda, 30) }
          else {
            p.F, p.gap, slip, stress = mpm.mohr_coulomb(trial, p.gap, mu, lambda, 30, cohesion, dilatancy)
          }
          if step >= 3000 { strain += change; slipped += slip }
        }
        print(-diag(stress)); print(strain); print(slipped)
      }
    }
"""
TESTS = {
    "2-D": {"dim": 2},
    "plane strain": {"plane": "true"},
    "triaxial compression": {},
    "triaxial extension": {"way": 1},
}


def values(mote, source, **params):
    return [np.array(json.loads(line)) for line in mote.prints(source, "--real", "f64", *defines(**params))]


@pytest.mark.parametrize(
    "model", [{"is_sand": "true"}, {"cohesion": 20, "dilatancy": 10}], ids=["sand", "clay"]
)
@pytest.mark.parametrize("test", TESTS)
def test_the_friction_angle_holds_on_every_path(mote, test, model):
    stress, strain, slip = values(mote, ELEMENT, **TESTS[test], **model)
    apex = model.get("cohesion", 0) / math.tan(math.radians(30))
    sine = np.ptp(stress) / (stress.max() + stress.min() + 2 * apex)
    assert math.degrees(math.asin(sine)) == pytest.approx(30, abs=1e-6)
    assert stress[0] == pytest.approx(100, rel=0.1)
    dilatancy = math.degrees(math.asin(strain.sum() / abs(strain).sum()))
    assert dilatancy == pytest.approx(model.get("dilatancy", 0), abs=0.01)
    assert "is_sand" in model or slip == pytest.approx(abs(strain).sum(), rel=1e-3)


def test_any_trial_returns_to_the_pyramid(mote):
    source = """
        import mpm
        kernel main() {
          var worst = -inf
          parallel for i in 0..2000 {
            let F = eye(3) + 0.02 * randn(3, 3)
            let _, _, _, stress = mpm.mohr_coulomb(F, 0.0, 400, 600, 25, 3, 25 * (i % 2))
            let s, _ = eigh(stress)
            worst max= s[2] - s[0] + (s[2] + s[0]) * sin(radians(25)) - 6 * cos(radians(25))
          }
          print(worst)
          print([mpm.soften(8, 2, 0, 0.1), mpm.soften(8, 2, 0.1, 0.1)])
        }
    """
    worst, softened = values(mote, source)
    assert abs(worst) < 1e-9
    np.testing.assert_allclose(softened, [8, 2 + 6 / math.e])


def test_geostatic_soil_bears_its_overburden(mote):
    source = """
        import mpm
        var weight = 5.0
        kernel main() {
          let F = mpm.geostatic(weight, 0.6, 400, 600, [0, 0, 2])
          let _, _, _, stress = mpm.mohr_coulomb(F, 0.0, 400, 600, 30)
          print(stress)
        }
    """
    np.testing.assert_allclose(values(mote, source)[0], np.diag([-3, -3, -5]), atol=1e-10)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_true_gradients_are_the_weights_derivatives(mote, order):
    source = f"""
        import mpm(dx = 0.5, order = {order}, true_gradients = true)
        kernel main() {{
          var worst = 0.0
          parallel for i in 0..50 {{
            let x = random(2)
            let _, f, w = mpm.stencil(x)
            let _, _, ahead = mpm.stencil(x + [1e-7, 2e-7])
            for o in box(mpm.nodes(w)) {{
              let slope = (mpm.weight(ahead, o) - mpm.weight(w, o)) / 1e-7
              worst max= abs(slope - dot(mpm.gradient(w, f, o), [1, 2]))
            }}
          }}
          print(worst)
        }}
    """
    assert values(mote, source)[0] < 1e-5
