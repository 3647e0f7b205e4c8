"""A simulation whose state holds NaN fails, and keeps its last good checkpoint."""

import pytest

from harness import defines

# The temperature is NaN from frame 5 on.
BLOW_UP = """
    param limit = 4.0
    particles a(count = 9) { x: real[2]; t: real; T: real }
    kernel frame() { for p in a { p.t += 1; p.T += sqrt(limit - p.t) }; print(a[0].T) }
"""


def test_the_run_stops_and_can_go_on_from_the_last_good_checkpoint(mote):
    error = mote.fails(BLOW_UP, "--frames", 7, "--checkpoint-every", 0, "--out", "run")
    assert "`a.T` is NaN in particle 0 after frame 5; --check-finite" in error
    assert mote.series("run/a.pvd")[0] == [0, 1, 2, 3, 4]
    printed = mote("run", "--resume", "run", *defines(limit=10)).stdout.split()
    assert len(printed) == 3
    assert "nan" not in printed


@pytest.mark.parametrize(
    ("words", "frame"),
    [
        (["run", "--no-output", "--frames", 6], 6),
        (["run", "--no-output", "--frames", 1000], 8),
        (["run", "--every", 3, "--frames", 1000], 6),
        (["run", "--every", 100, "--frames", 7], 7),
        (["run", "--every", 100, "--checkpoint-every", 0], 5),
        (["run", "--verify", "--frames", 6], 6),
        (["bench", "--frames", 5], 6),
    ],
)
def test_no_way_of_running_lets_it_pass_unless_asked(once, words, frame):
    once.write(BLOW_UP)
    assert f"is NaN in particle 0 after frame {frame};" in once(*words, "program.mote", status=1).stderr
    assert "nan" in once(*words, "program.mote", "--allow-nan").stdout.split()


@pytest.mark.parametrize(
    ("declaration", "target", "place"),
    [
        (
            "particles a(count = 5000) { F: real[2, 3] }",
            "a[4999].F[1, 0]",
            "`a.F[1, 0]` is NaN in particle 4999",
        ),
        (
            "particles a(count = 40, layout = aos) { n: int; m: f64 }",
            "a[33].m",
            "`a.m` is NaN in particle 33",
        ),
        (
            "particles a(count = 40, layout = soa) { n: int; m: f32 }",
            "a[17].m",
            "`a.m` is NaN in particle 17",
        ),
        (
            "grid g(shape = [70, 9], origin = [-3, 0]) { v: f64[2] }",
            "g[66, 8].v[1]",
            "`g.v[1]` is NaN in cell [66, 8]",
        ),
        (
            "grid g(dim = 2, layout = hash().bitmasked(4)) { m: f32 }",
            "g[-9, 2].m",
            "`g.m` is NaN in cell [-9, 2]",
        ),
        (
            "grid g(shape = [64], layout = pointer(4).dense(4)) { m: f64 }",
            "g[63].m",
            "`g.m` is NaN in cell [63]",
        ),
        ("var wind: real[2] = 0", "wind[1]", "the global `wind[1]` is NaN"),
    ],
)
def test_the_field_and_the_element_are_named(mote, declaration, target, place):
    source = f"{declaration}\nkernel init() {{ {target} = inf - inf }}\nkernel frame() {{}}"
    assert f"{place} after `init`;" in mote.fails(source)


def test_a_nan_that_was_scattered_is_found(mote):
    source = """
        particles a(count = 1) { x: real[2] = [40.5, 7.5]; m: real = -1 }
        grid g(shape = [64, 64]) { m: real }
        kernel frame() { clear(g); for p in a { for o in box([2, 2]) { g[ifloor(p.x) + o].m += sqrt(p.m) } } }
    """
    assert "`g.m` is NaN in cell [40, 7] after frame 1;" in mote.fails(source, "--no-output")


def test_what_is_no_nan_in_the_state_passes(mote):
    source = """
        particles a(count = 20) { far: real = inf; bits: int = -1; wide: i64 = -1; m: real }
        grid g(dim = 1, layout = hash().bitmasked(4)) { m: real }
        kernel frame() {
          let id = emit(a, m = inf - inf)
          remove(a[id])
          g[0].m = 1
          g[1].m = inf - inf
          deactivate(g[1])
          print(len(a))
        }
    """
    assert mote.prints(source, "--frames", 2) == ["20", "20"]
