"""`near` against brute force on random clouds, and how it fails."""

import numpy as np
import pytest

from harness import defines

# A dense clump inside a thin cloud, on both sides of zero. `tag` makes a sum identify a set of particles.
CLOUDS = """
    param dim = 2
    param n = 523
    param m = 301
    param spread = 1.0
    param reach = 0.2
    param period = zeros(dim)
    particles a(count = n) { at: real[dim]; r: real; tag: int; count: int; tags: int; pull: real[dim] }
    particles b(count = m) { at: real[dim]; r: real; tag: int; count: int; tags: int; pull: real[dim] }
    fn scatter(set) {
      for p in set {
        p.at = (2 * random(dim) - 1) * (0.1 if p.id % 4 == 0 else spread)
        p.r = reach * random()
        p.tag = int(100_000 * random())
      }
    }
    fn note(p, q, d) { p.count += 1; p.tags += q.tag; p.pull += d }
    kernel init() { scatter(a); scatter(b) }
"""

GATHER = """
    kernel frame() {
      for p in a { for q, d in near(a.at, p.at, p.r, period = period) { note(p, q, d) } }
      for p in b { for q, d in near(a.at, p.at, reach, period = period) { note(p, q, d) } }
    }
"""


def simulate(mote, source, *words, frames=1, **params):
    """Every frame of the sets `a` and `b`, whose vectors have three entries unless they have one."""
    program = mote.write(CLOUDS + source)
    mote("run", program, *defines(**params), "--frames", frames, "--out", "out", "--overwrite", *words)
    return mote.frames("out/a.pvd"), mote.frames("out/b.pvd")


def last(mote, source, *words, **params):
    return [frames[-1] for frames in simulate(mote, source, *words, **params)]


def rows(values):
    return values.reshape(len(values), 1) if values.ndim == 1 else values


def pairs(centres, others, radius, period=()):
    """Whether each other particle is near each centre, and their offsets."""
    d = rows(centres["at"]).astype(float)[:, None] - rows(others["at"])[None]
    for axis, length in enumerate(period):
        if length:
            d[..., axis] -= length * np.round(d[..., axis] / length)
    return np.linalg.norm(d, axis=-1) < np.reshape(radius, (-1, 1)), d


def rounding(centres):
    """Of an offset between positions, which are below 4."""
    return 4 * np.finfo(centres["at"].dtype).eps


def assert_noted(centres, others, near, d, among=slice(None)):
    assert near.any()
    count = near.sum(axis=1)
    np.testing.assert_array_equal(centres["count"][among], count[among])
    np.testing.assert_array_equal(centres["tags"][among], (near @ others["tag"])[among])
    terms = d * near[..., None]
    error = abs(rows(centres["pull"]) - terms.sum(axis=1))
    # Each term brings an offset's rounding, and each addition half a unit of the running sum.
    bound = count[:, None] * rounding(centres) * (1 + abs(terms).sum(axis=1) / 8)
    assert (error <= bound)[among].all()


def assert_gathered(a, b, reach=0.2, period=()):
    for centres, radius in [(a, a["r"].astype(float)), (b, reach)]:
        near, d = pairs(centres, a, radius - rounding(a), period)
        # A pair within rounding of the radius may fall on either side.
        clear = (near == pairs(centres, a, radius + rounding(a), period)[0]).all(axis=1)
        assert clear.mean() > 0.98
        assert_noted(centres, a, near, d, clear)


@pytest.mark.parametrize("real", ["f32", "f64"])
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_own_radius_and_second_set(mote, dim, real):
    for seed in range(3):
        assert_gathered(*last(mote, GATHER, "--real", real, "--seed", seed, dim=dim))


@pytest.mark.parametrize(
    ("period", "real"),
    [([0.9], "f32"), ([0.7, 0], "f64"), ([0.5, 1.25], "f32"), ([0, 0.8, 1], "f32"), ([0.5, 0.6, 0.7], "f64")],
)
def test_periodic_axes_with_positions_outside_the_period(mote, period, real):
    for seed in range(3):
        params = {"dim": len(period), "period": period, "spread": 2.5, "reach": 0.25}
        assert_gathered(*last(mote, GATHER, "--real", real, "--seed", seed, **params), 0.25, period)


@pytest.mark.parametrize("lanes", [4, 8, 16])
def test_every_simd_width(mote, lanes):
    assert_gathered(*last(mote, GATHER, "--lanes", lanes, dim=3, period=[1, 0, 0]), period=[1, 0, 0])


@pytest.mark.parametrize("n", [1, 15, 17])
def test_few_particles(mote, n):
    assert_gathered(*last(mote, GATHER, n=n))


def test_empty_set_has_no_neighbours(mote):
    source = """
        particles none { x: real[2] }
        kernel main() {
          var found = 0
          parallel for i in 0..40 { for q, d in near(none.x, [i, 0.0], 100) { found += 1 } }
          for q, d in near(none.x, [0.0, 0], 100) { found += 1 }
          print(found)
        }
    """
    assert mote.prints(source) == ["0"]


ACCUMULATE = """
    kernel frame() {
      for p in a { for q, d in near(b.at, p.at, p.r, period = period) { note(q, p, d) } }
      for p in a { for q, d in near(a.at, p.at, p.r, period = period) { if q != p { note(q, p, d) } } }
    }
"""


@pytest.mark.parametrize("period", [[0, 0], [0.5, 0, 0.7]])
def test_accumulation_into_the_neighbour(mote, period):
    a, b = last(mote, ACCUMULATE, dim=len(period), period=period)
    near, d = pairs(a, b, a["r"], period)
    assert_noted(b, a, near.T, d.swapaxes(0, 1))
    near, d = pairs(a, a, a["r"], period)
    assert_noted(a, a, near.T & ~np.eye(len(near), dtype=bool), d.swapaxes(0, 1))


def test_maximum_into_the_neighbour(mote):
    a, b = last(
        mote, "kernel frame() { for p in a { for q, d in near(b.at, p.at, p.r) { q.tags max= p.tag } } }"
    )
    np.testing.assert_array_equal(b["tags"], (pairs(a, b, a["r"])[0].T * a["tag"]).max(axis=1))


def test_neighbours_are_read_as_before_the_loop(mote):
    source = """
        kernel frame() {
          for p in a {
            let at = p.at
            p.at += 1
            p.tag = -1
            for q, d in near(a.at, at, p.r) { note(p, q, d) }
          }
        }
    """
    (before, after), _ = simulate(mote, source)
    assert_noted(after, before, *pairs(before, before, before["r"]))


def test_break_and_continue(mote):
    source = """
        kernel frame() {
          for p in a {
            for q, d in near(a.at, p.at, p.r) { if q.id % 3 == p.id % 3 { continue }; note(p, q, d) }
          }
          for p in b {
            for q, d in near(a.at, p.at, p.r) { p.count += 1; if p.count > p.id % 5 { break }; p.tags += 1 }
          }
        }
    """
    a, b = last(mote, source)
    near, d = pairs(a, a, a["r"])
    assert_noted(a, a, near & (a["id"][:, None] % 3 != a["id"] % 3), d)
    found = pairs(b, a, b["r"])[0].sum(axis=1)
    np.testing.assert_array_equal(b["count"], np.minimum(found, b["id"] % 5 + 1))
    np.testing.assert_array_equal(b["tags"], np.minimum(found, b["id"] % 5))


def test_near_inside_near_and_under_a_condition(mote):
    source = """
        kernel frame() {
          for p in a {
            for q, _ in near(a.at, p.at, p.r) { for s, d in near(a.at, q.at, q.r) { p.count += 1 } }
            if p.id % 3 == 0 {
              for q, _ in near(b.at, p.at, p.r) { for s, d in near(a.at, q.at, 0.05) { p.tags += s.id } }
            }
          }
        }
    """
    a, b = last(mote, source)
    near = pairs(a, a, a["r"])[0]
    np.testing.assert_array_equal(a["count"], near @ near.sum(axis=1))
    ids = pairs(a, b, a["r"])[0] @ (pairs(b, a, 0.05)[0] @ a["id"])
    np.testing.assert_array_equal(a["tags"], ids * (a["id"] % 3 == 0))


def test_serial_code(mote):
    source = """
        kernel frame() {
          for i in 0..n { for q, d in near(a.at, a[i].at, a[i].r) { note(a[i], q, d) } }
          for i in 0..m { for q, d in near(a.at, b[i].at, reach) { note(b[i], q, d) } }
        }
    """
    assert_gathered(*last(mote, source))


def test_cell_loop(mote):
    source = """
        grid g(shape = [20, 15]) { count: int; tags: int; pull: real[2] }
        fn centre(index) { return (index - 8) / 8 }
        kernel frame() {
          for c in g { for q, d in near(a.at, centre(c.index), reach) { note(c, q, d) } }
          for p in b {
            let index = [p.id // 15, p.id % 15]
            p.at = centre(index); p.count = g[index].count; p.tags = g[index].tags; p.pull = g[index].pull
          }
        }
    """
    a, b = last(mote, source, m=300)
    assert_noted(b, a, *pairs(b, a, 0.2))


def test_set_used_with_a_grid_and_near_in_one_step(mote):
    source = """
        grid g(shape = [64, 64], origin = -32) { tags: int }
        kernel frame() {
          clear(g)
          for p in a { p.at += 0.2 * (random(2) - 0.5); p.count = 0; p.tags = 0; p.pull = 0 }
          for p in a { for o in box([2, 2]) { g[ifloor(16 * p.at) + o].tags += p.id } }
          for p in a { p.tag = g[ifloor(16 * p.at)].tags }
          for p in a { for q, d in near(a.at, p.at, p.r) { note(p, q, d) } }
        }
    """
    for a in simulate(mote, source, frames=4)[0][1:]:
        cell = np.floor(16 * a["at"])
        offset = cell[:, None] - cell
        np.testing.assert_array_equal(a["tag"], ((offset == 0) | (offset == 1)).all(axis=-1) @ a["id"])
        assert_noted(a, a, *pairs(a, a, a["r"]))


@pytest.mark.parametrize(
    "change",
    [
        "for p in a { p.at = 2 * random(2) - 1 }",
        "for p in a { p.r = reach * random() }",
        "for p in a { p.tag += p.id }",
        "for p in b { p.at += 0.1 }",
        "for p in b { if p.id < 50 { a[2 * p.id].at += 0.1 } }",
        "a[7].at = a[100].at; a[100].at += 0.5",
        "for p in a { if random() < 0.2 { remove(p); emit(a, at = -p.at, r = p.r, tag = 9) } }",
        "let id = emit(a, at = b[0].at, r = reach, tag = 9); remove(a[id - n])",
    ],
    ids=["moved", "radius", "field", "centres", "scattered", "serial", "emit_remove", "serial_emit_remove"],
)
def test_search_sees_a_change(mote, change):
    source = f"""
        fn forget(set) {{ for p in set {{ p.count = 0; p.tags = 0; p.pull = 0 }} }}
        {GATHER.replace("frame", "gather")}
        kernel frame() {{ gather(); {change}; forget(a); forget(b); gather() }}
    """
    a, b = simulate(mote, source, frames=3)
    for frame in (1, 2, 3):
        assert_gathered(a[frame], b[frame])


def test_same_bits_at_any_thread_count(mote):
    source = """
        kernel frame() {
          for p in a { for q, d in near(b.at, p.at, p.r, period = period) { q.pull += d } }
          for p in a {
            for q, d in near(a.at, p.at, p.r, period = period) { p.pull += d }
            p.at += 0.01 * p.pull
          }
        }
    """
    results = set()
    for threads in (1, 2, 3, 5):
        a, b = last(mote, source, "--threads", threads, frames=3, n=9001, m=5003, reach=0.05, period=[1, 0])
        assert b["pull"].any()
        results.add(a["at"].tobytes() + a["pull"].tobytes() + b["pull"].tobytes())
    assert len(results) == 1


def test_corners_of_the_cloud_and_one_far_outlier(mote):
    source = f"""
        {GATHER.replace("frame", "gather")}
        kernel frame() {{
          for o in box([2, 2, 2]) {{ a[1 + 4 * o[0] + 2 * o[1] + o[2]].at = 2 * o - 1 }}
          a[0].at = [1e30, -1e30, 1e12]
          gather()
        }}
    """
    a, b = last(mote, source, dim=3)
    assert_gathered(a, b)
    assert a["count"][0] == 1


LATTICE = """
    param radius = 0.18
    param spacing = 0.1
    particles dots(count = 1000) { x: real[3] }
    kernel main() {
      var fewest = 1000
      var most = 0
      for step in 0..50 {
        for p in dots { p.x = ([p.id // 100, p.id // 10 % 10, p.id % 10] + step * [0.25, -0.5, 1]) * spacing }
        for p in dots {
          var count = 0
          for q, d in near(dots.x, p.x, radius, period = full(3, 10 * spacing)) { count += 1 }
          fewest min= count
          most max= count
        }
      }
      print(fewest, most)
    }
"""


def test_periodic_lattice_rebuilt_often(mote):
    assert mote.prints(LATTICE) == ["27 27"]


@pytest.mark.parametrize(("radius", "count"), [(0, 0), (1, 1), (2, 27)])
def test_particle_at_exactly_the_radius_is_left_out(mote, radius, count):
    assert mote.prints(LATTICE, *defines(spacing=1, radius=radius)) == [f"{count} {count}"]


def test_500_particles_at_one_point(mote):
    a, b = last(mote, GATHER.replace("{", "{ for p in a { p.at = 0.01 }", 1), n=500)
    assert (a["count"] == 500).all()
    assert_gathered(a, b)


FAULTY = """
    var position = 0.0
    var centre = 0.0
    var radius = 0.5
    particles dots(count = 100) { x: real[2]; count: int }
    kernel main() {
      for p in dots { p.x = random(2) }
      dots[41].x[1] += position - position
      for p in dots {
        let at = p.x + (centre - centre if p.id >= 41 else 0)
        for q, d in near(dots.x, at, radius if p.id >= 41 else 0.1, period = [1, 0]) { p.count += 1 }
      }
    }
"""


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("position=inf", "position"),
        ("centre=inf", "not finite"),
        ("radius=-0.1", "radius"),
        ("radius=inf", "radius"),
        ("radius=inf-inf", "radius"),
        ("radius=0.51", "half"),
    ],
)
def test_bad_search_is_an_error_at_its_line(mote, setting, cause):
    message = mote.fails(FAULTY, "-D", setting).splitlines()[0]
    assert message.startswith("program.mote:10:")
    assert cause in message
    assert "particle 41 of `dots`" in message


def test_radius_may_be_half_a_period(mote):
    assert mote.prints(FAULTY) == []


def test_a_loop_that_is_sorted_for_a_search_of_another_set_finds_its_own_by_id(mote):
    source = """
        particles probes(count = 500) { x: real[2]; tag: int; seen: int }
        particles marks(count = 1) { x: real[2] }
        kernel main() {
          for p in probes { p.x = 10 * random(2); p.tag = p.id }
          var wrong = 0
          for p in probes {
            for q, d in near(marks.x, p.x, 1.0) { p.seen += 1 }
            wrong += int(probes[p.id // 2].tag != p.id // 2)
          }
          print(wrong)
        }
    """
    assert mote.prints(source) == ["0"]
