"""The `mpm` and `sdf` modules against formulas."""

import json
import math

import numpy as np
import pytest

MU, LAMBDA = 3.0, 2.0


def rows(mote, source):
    """What a program prints in f64, one JSON list a line."""
    return [list(map(np.array, json.loads(line))) for line in mote.prints(source, "--real", "f64")]


def show(*expressions):
    return 'print(f"[' + ", ".join(f"{{{expression}:.17e}}" for expression in expressions) + ']")'


def close(found, expected, tolerance=1e-12):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, equal_nan=False)


def b_spline(order, r):
    """By its definition as a sum of truncated powers."""
    shifted = r + (order + 1) / 2
    terms = (
        (-1) ** k * math.comb(order + 1, k) * np.maximum(shifted - k, 0) ** order for k in range(order + 2)
    )
    return sum(terms) / math.factorial(order)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_weights_are_b_splines(mote, order):
    source = f"""
        import mpm(dx = 0.5, order = {order})
        kernel main() {{
          parallel for i in -40..40 {{
            let x = [i / 16, 3 * random()]
            let base, f, w = mpm.stencil(x)
            {show("x", "real(base)", "f", "w")}
          }}
        }}
    """
    for x, base, f, w in rows(mote, source):
        close(base + f, x / 0.5)
        close(w, b_spline(order, np.arange(order + 1)[:, None] - f))
        close(w.sum(axis=0), 1)


def test_other_orders_are_refused(mote):
    source = "import mpm(order = 4)\nkernel main() { let base, f, w = mpm.stencil([0.5]) }"
    assert "must be 1, 2 or 3" in mote.fails(source)


@pytest.mark.parametrize(("dim", "order"), [(1, 2), (2, 1), (2, 2), (2, 3), (3, 1), (3, 2), (3, 3)])
def test_transfers_are_exact_for_affine_fields(mote, dim, order):
    source = f"""
        import mpm(dx = 0.25, order = {order})
        const dim = {dim}
        particles body(count = 40) {{ x: real[dim]; v: real[dim]; C: real[dim, dim]; heat: real }}
        grid g(dim = dim, shape = 20, origin = -10) {{ v: real[dim]; m: real; heat: real }}
        kernel main() {{
          let A: real[dim, dim] = random(dim, dim)
          let impulse: real[dim, dim] = random(dim, dim)
          for p in body {{ p.x = 3 * random(dim) - 1.5 }}
          for p in body {{
            mpm.to_grid(g, p.x, 2, 1 + A @ p.x, A, zeros(dim, dim))
            mpm.spread(g.heat, p.x, 3)
          }}
          var totals = zeros(2)
          for c in g {{
            totals += [c.m, c.heat]
            if c.m > 0 {{ c.v /= c.m }}
            c.heat = sum(c.index) / 4
          }}
          for p in body {{
            p.v, p.C = mpm.from_grid(g.v, p.x)
            p.heat = mpm.sample(g.heat, p.x)
          }}
          clear(g)
          for p in body {{ mpm.to_grid(g, p.x, 2, 0 * p.v, 0 * p.C, impulse) }}
          var force = zeros(dim)
          var moment = zeros(dim, dim)
          for c in g {{ force += c.v; moment += outer(c.v, c.index / 4) }}
          {show("A", "impulse", "totals", "force", "moment")}
          for p in body {{ {show("p.x", "p.v", "p.C", "p.heat")} }}
        }}
    """
    (A, impulse, totals, force, moment), *particles = rows(mote, source)
    close(totals, [80, 120])
    close(force, 0)
    close(moment, -40 * impulse, 40e-12)
    for x, v, C, heat in particles:
        close(v, 1 + A @ x)
        close(C, A)
        close(heat, x.sum())
    if mote.optimized:
        plan = mote("explain", "program.mote", "--real", "f64").stdout
        assert plan.count("stencil factored") == 5, plan


def deformations(mote, dim, calls, *shown):
    """Applies `calls` to turned deformations F, whose strains run from 0 to 0.3."""
    source = f"""
        import mpm
        const mu = {MU}
        const lambda = {LAMBDA}
        kernel main() {{
          parallel for i in 0..120 {{
            let turn, _ = polar(random({dim}, {dim}) - 0.5)
            let F = turn @ (eye({dim}) + (i / 120) ** 2 * 0.3 * (2 * random({dim}, {dim}) - 1))
            {calls}
            {show("F", *shown)}
          }}
        }}
    """
    return rows(mote, source)


def kirchhoff(energy, F):
    """From an energy of the principal stretches, by central differences."""
    U, s, _ = np.linalg.svd(F)
    slopes = [(energy(s + step) - energy(s - step)) / 2e-6 for step in 1e-6 * np.eye(len(s))]
    return U * (s * slopes) @ U.T


def corotated(s):
    return MU * ((s - 1) ** 2).sum() + LAMBDA / 2 * (s.prod() - 1) ** 2


def neo_hookean(s):
    return MU / 2 * (s**2 - 1).sum() - MU * np.log(s.prod()) + LAMBDA / 2 * np.log(s.prod()) ** 2


def hencky(s):
    return MU * (np.log(s) ** 2).sum() + LAMBDA / 2 * np.log(s.prod()) ** 2


def deviator(stress):
    return stress - np.trace(stress) / len(stress) * np.eye(len(stress))


# A central difference with a step of 1e-6 rounds to about 1e-9.
DIFFERENCED = 1e-8


@pytest.mark.parametrize("dim", [2, 3])
def test_elastic_stresses_derive_from_their_energies(mote, dim):
    models = ["mpm.fixed_corotated(F, mu, lambda)", "mpm.neo_hookean(F, mu, lambda)", "mpm.fluid(det(F), 5)"]
    for F, first, second, fluid, lame in deformations(
        mote, dim, "let a, b = mpm.lame(7.2, 0.2)", *models, "[a, b]"
    ):
        close(first, kirchhoff(corotated, F), DIFFERENCED)
        close(second, kirchhoff(neo_hookean, F), DIFFERENCED)
        close(fluid * np.eye(dim), kirchhoff(lambda s: 5 * (s.prod() - np.log(s.prod())), F), DIFFERENCED)
        close(lame, [MU, LAMBDA])


@pytest.mark.parametrize("dim", [2, 3])
def test_snow_clamps_its_stretches_and_hardens(mote, dim):
    call = "let elastic, Jp, stress = mpm.snow(F, 0.95, mu, lambda)"
    for F, elastic, Jp, stress in deformations(mote, dim, call, "elastic", "Jp", "stress"):
        U, s, Vt = np.linalg.svd(F)
        close(elastic, U * s.clip(0.975, 1.0075) @ Vt)
        close(Jp * np.linalg.det(elastic), 0.95 * s.prod())
        close(stress, min(np.exp(10 * (1 - Jp)), 5) * kirchhoff(corotated, elastic), DIFFERENCED)


@pytest.mark.parametrize("dim", [2, 3])
def test_von_mises_returns_radially_to_the_yield_stress(mote, dim):
    call = "let elastic, flow, stress = mpm.von_mises(F, mu, lambda, 0.3)"
    results = deformations(mote, dim, call, "elastic", "flow", "stress")
    for F, elastic, flow, stress in results:
        trial = deviator(kirchhoff(hencky, F))
        equivalent = math.sqrt(1.5) * np.linalg.norm(trial)
        close(stress, kirchhoff(hencky, elastic), DIFFERENCED)
        close(deviator(stress), trial * 0.3 / max(equivalent, 0.3), DIFFERENCED)
        close(flow, max(equivalent - 0.3, 0) / (3 * MU), DIFFERENCED)
        close(np.linalg.det(elastic), np.linalg.det(F))
    assert {bool(flow > 0) for _, _, flow, _ in results} == {False, True}


@pytest.mark.parametrize("dim", [2, 3])
def test_sand_stays_in_its_cone_and_keeps_its_volume(mote, dim):
    call = "let elastic, gap, stress = mpm.sand(F, 0.001, mu, lambda, 30)"
    states = set()
    for F, elastic, gap, stress in deformations(mote, dim, call, "elastic", "gap", "stress"):
        close(stress, kirchhoff(hencky, elastic), DIFFERENCED)
        close(np.log(np.linalg.det(elastic)) + gap, np.log(np.linalg.det(F)) + 0.001)
        if gap > 0:
            close(stress, 0)
            states.add("apart")
            continue
        # Mohr-Coulomb at 30 degrees fails when the largest compression is three times the least.
        trial = deviator(kirchhoff(hencky, F)) + np.trace(stress) / dim * np.eye(dim)
        principal, tried = np.linalg.eigvalsh(stress), np.linalg.eigvalsh(trial)
        if tried[0] < 3 * tried[-1]:
            close(principal[0], 3 * principal[-1])
            close(stress @ trial, trial @ stress, DIFFERENCED)
            states.add("sliding")
        else:
            close(stress, trial, DIFFERENCED)
            states.add("elastic")
    assert states == {"apart", "sliding", "elastic"}


SHAPES_AND_CONTACTS = {
    "sdf.plane([1.0, 2], [0, 1], [3, 4])": (1.4, [0.6, 0.8]),
    "sdf.sphere([1.0, 3, 3], [0, 1, 1], 4)": (-1, [1 / 3, 2 / 3, 2 / 3]),
    "sdf.box([5.0, -4], 0, [2, 1])": (5, [0.6, -0.8]),
    "sdf.box([1.0, 3], 0, [2, 1])": (2, [0, 1]),
    "sdf.box([0.25, 0.5, 0.5], 0, [2, 1, 1])": (-0.25, [-1, 0, 0]),
    "sdf.box([1.0, 1], 0, [2, 1])": (0, [0, 1]),
    "sdf.sticky(v, 0, moving = [1, 0]), sdf.sticky(v, 0.1)": ([1, 0], [3, -2]),
    "sdf.slip(v, -1, up), sdf.slip(-v, -1, up)": ([3, 0], [-3, 2]),
    "sdf.slip(v, 1, up), sdf.slip(v, 0, up, moving = [5, 1])": ([3, -2], [3, 1]),
    "sdf.friction(v, 0, up, 0.5), sdf.friction(v, 0, up, 2)": ([2, 0], [0, 0]),
    "sdf.friction(-v, 0, up, 0.5), sdf.friction(v, 1, up, 0.5)": ([-3, 2], [3, -2]),
    "sdf.friction(v, 0, up, 0.5, moving = [9, 0]), sdf.friction(-up, 0, up, 0)": ([4, 0], [0, 0]),
    "sdf.tank(v, [1.0, 0], 0, 1), sdf.tank(v, [0.0, 1], 0, 1)": ([0, 0], [3, -2]),
    "sdf.tank(v, [0.5, 0], 0, 1, 0.5), sdf.tank(v, [0.5, 0.5], 0, 1)": ([2, 0], [3, -2]),
}


def test_shapes_and_contacts(mote):
    blocks = "\n".join(f"if true {{ let a, b = {calls}; {show('a', 'b')} }}" for calls in SHAPES_AND_CONTACTS)
    source = f"import sdf\nvar v = [3.0, -2]\nconst up = [0.0, 1]\nkernel main() {{\n{blocks}\n}}"
    for found, expected in zip(rows(mote, source), SHAPES_AND_CONTACTS.values(), strict=True):
        close(np.hstack(found), np.hstack(expected))
