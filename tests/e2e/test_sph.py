"""The `sph` module, and small versions of the validations of the examples that use it."""

import json
import math
from functools import partial

import numpy as np
import pytest

from examples import SMALL
from harness import ROOT, defines
from validation import sph
from validation.framework import Result, Runner

SUPPORTS = {"cubic": 2, "quintic": 3, "wendland": 2}


def values(mote, source, *words):
    return [np.array(json.loads(line)) for line in mote.prints(source, "--real", "f64", *words)]


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("kernel", SUPPORTS)
def test_kernel_is_normalised_and_has_its_gradient(mote, kernel, dim):
    source = f"""
        import sph
        param dim = 1
        var h = 0.7
        kernel main() {{
          let direction = normalize([2.0, -3, 6] if dim == 3 else [-3.0, 4] if dim == 2 else [-1.0])
          parallel for i in 0..801 {{
            let d = i / 200 * h * direction
            print([norm(d), sph.{kernel}(d, h), dot(sph.{kernel}_gradient(d, h), direction),
                   norm(sph.{kernel}_gradient(d, h))])
          }}
        }}
    """
    r, w, slope, size = np.transpose(values(mote, source, *defines(dim=dim)))
    shell = [2, 2 * math.pi * r, 4 * math.pi * r**2][dim - 1]
    assert np.trapezoid(w * shell, r) == pytest.approx(1, abs=1e-5)
    # A central difference is only first order at the knots of the cubic, where its error is 2e-5 of the peak.
    np.testing.assert_allclose(slope[1:-1], np.gradient(w, r)[1:-1], atol=1e-4 * size.max())
    np.testing.assert_allclose(size, -slope, atol=1e-12)
    edge = 200 * SUPPORTS[kernel]
    assert (w[:edge] > 0).all()
    assert size[0] == 0
    assert not w[edge + 1 :].any()
    assert not size[edge + 1 :].any()


def test_tait_viscosity_and_artificial_stress(mote):
    source = """
        import sph
        var one = 1.0
        kernel main() {
          print([sph.tait(one, 1, 30), sph.tait(1010 * one, 1000, 30), sph.tait(2 * one, 1, 3, gamma = 1)])
          print(sph.tait_density(sph.tait(1010 * one, 1000, 30), 1000, 30))
          for way in [-1, 1] { print(sph.artificial_viscosity([one, 0], [2 * way, 5], 2, 10, 4, 0.1, 3)) }
          print(sph.artificial_stress(one * [[1, 3], [3, 1]], 0.5))
        }
    """
    pressures, density, approaching, parting, stress = values(mote, source)
    np.testing.assert_allclose(pressures, [0, 9e5 / 7 * (1.01**7 - 1), 9])
    assert density == pytest.approx(1010, rel=1e-12)
    mu = 2 * -2 / (1 + 0.04)
    assert approaching == pytest.approx((-0.1 * 10 * mu + 3 * mu**2) / 4)
    assert parting == 0
    # The principal stresses are 4 along [1, 1] and -2 across it.
    np.testing.assert_allclose(stress, [[-1, -1], [-1, -1]])


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_corrected_gradient_is_exact_for_a_linear_field(mote, dim):
    source = """
        import sph
        param dim = 1
        const n = 200
        const h = 0.4
        particles cloud(count = n) { x: real[dim] }
        fn f(x) { return 5 + 3 * sum(x) - x[0] }
        kernel main() {
          for p in cloud { p.x = random(dim) + (100 if p.id == n - 1 else 0) }
          for p in cloud {
            var moments = zeros(dim, dim)
            var slope = zeros(dim)
            for q, d in near(cloud.x, p.x, 2 * h) {
              moments -= outer(sph.wendland_gradient(d, h), d) / n
              slope += (f(q.x) - f(p.x)) * sph.wendland_gradient(d, h) / n
            }
            let L = sph.gradient_correction(moments)
            if p.id < n - 1 { print(L @ slope) } else { print(L) }
          }
        }
    """
    *slopes, alone = values(mote, source, *defines(dim=dim))
    np.testing.assert_allclose(slopes, np.tile([2, 3, 3][:dim], (199, 1)), rtol=1e-11)
    np.testing.assert_array_equal(alone, np.eye(dim))


VALIDATIONS = {
    "tensile": sph.tensile,
    "taylor_green": partial(sph.taylor_green, n=24),
    "tank": partial(sph.tank, n=30, width=0.16, seconds=0.5),
    "tank_3d": partial(sph.tank, n=30, width=0.08, seconds=0.15, dim=3),
    "plate": partial(sph.plate, layers=(4, 8, 14)),
    "plate_fracture": partial(sph.plate_fracture, n=6),
    "floating": partial(sph.floating, spacing=0.02, densities=(500,)),
    "dem": partial(sph.dem, n=64, across=4),
}


# The last test shows that unoptimized code does the same, in far less time than these would take.
@pytest.mark.parametrize("mote", [[]], ids=["optimized"], indirect=True)
@pytest.mark.parametrize("name", VALIDATIONS)
def test_validation(mote, name):
    results = list(VALIDATIONS[name](Runner(mote.binary, ["--threads", "1"], env=mote.env)))
    assert any(result.limit for result in results)
    assert [str(result) for result in results if not result.passed] == []


@pytest.mark.parametrize(
    ("value", "limit"), [(0.06, 0.05), (-0.06, 0.05), (math.nan, 0.05), (math.inf, None)]
)
def test_validation_reports_a_miss(value, limit):
    assert str(Result("error", value, limit)).endswith("MISSED")


@pytest.mark.parametrize("mote", [[]], ids=["optimized"], indirect=True)
@pytest.mark.parametrize(
    ("example", "body"),
    [
        ("sph_dam_break", "wcsph.fluid"),
        ("sph_floating", "wcsph.rigid.points"),
        ("sph_taylor_green", "fluid"),
        ("sph_tensile", "paths"),
        ("sph_plate", "lagrangian"),
        ("sph_plate", "classic"),
        ("dem", "grains"),
    ],
)
def test_example_is_repeatable_and_agrees_with_plain_code(mote, example, body):
    def positions(out, *words):
        source = ROOT / f"dsl-examples/{example}.mote"
        mote("run", source, *defines(**SMALL[example]), "--real", "f64", "--out", out, *words)
        return mote.frames(f"{out}/{body}.pvd")[-1]["x"]

    x = positions("one", "--threads", 1)
    assert x.tobytes() == positions("three", "--threads", 3).tobytes()
    np.testing.assert_allclose(x, positions("plain", "--disable", "all"), rtol=0, atol=1e-9, equal_nan=False)
