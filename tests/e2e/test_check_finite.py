"""`--check-finite` stops at the first NaN or infinity that is stored, alike in every configuration."""

import re

import pytest

from harness import MPM88, defines

DECLARATIONS = """\
particles dust(count = 40) { x: real[2]; v: real[2]; m: real; n: int }
grid g(shape = [8, 8]) { m: real }
grid thin(dim = 1, layout = hash().dense(4)) { m: f64 }
var total = 0.0
kernel main() {
  for p in dust { p.x = [p.id % 5, p.id // 10]; p.m = p.id - 17 }
"""
FIRST_LINE = DECLARATIONS.count("\n") + 1


def first_error(mote, body):
    text = mote.fails(DECLARATIONS + body + "\n}\n", "--check-finite")
    line, message = re.search(r"program\.mote:(\d+):\d+: error: (.*)", text).groups()
    return int(line) - FIRST_LINE, message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("for p in dust { p.v[1] = sqrt(-p.m) }", "nan is stored to `dust.v[1]` (particle 18 of `dust`)"),
        (
            "for p in dust { for o in box([2, 2]) { g[ifloor(p.x) + o].m += -1 / (p.m + o[1]) } }",
            "-inf is accumulated into `g.m` of cell [1, 2] (particle 16 of `dust`)",
        ),
        (
            "for p in dust { if p.id > 37 { g[ifloor(p.x / 5)].m += 3e38 } }",
            "inf is the sum of what was accumulated into `g.m` (cell [0, 0] of `g`)",
        ),
        (
            "for p in dust { thin[p.id // 30 - 9].m += 1e307 }",
            "inf is the sum of what was accumulated into `thin.m` (cell [-9] of `thin`)",
        ),
        ("for p in dust { emit(dust, m = 1 / p.m) }", "inf is emitted as `dust.m` (particle 17 of `dust`)"),
        ("for p in dust { total += 1 / p.m }", "inf is accumulated into `total` (particle 17 of `dust`)"),
        ("for p in dust { total += 1e37 }", "inf is stored to `total`"),
        ("dust[3].m = log(total)", "-inf is stored to `dust.m` of particle 3"),
    ],
    ids=["store", "scatter", "sum", "sparse sum", "emit", "term", "total", "serial"],
)
def test_each_way_to_store_is_checked(mote, body, message):
    assert first_error(mote, body) == (0, message)


def test_the_first_loop_comes_first_even_if_its_store_is_overwritten(mote):
    source = """\
        for p in dust { p.v[0] = 1 / p.m }
        for p in dust { p.v[0] = 0; p.v[1] = 1 / p.x[0] }"""
    assert first_error(mote, source) == (0, "inf is stored to `dust.v[0]` (particle 17 of `dust`)")


def test_a_value_that_fusion_hands_over_is_checked(mote):
    source = """\
        for step in 0..9 {
          for p in dust { p.n += int(p.v[0] > 0) }
          for c in g { c.m += 1 }
          for p in dust { p.v[0] = 1 / (p.m - 20 + g[0, 0].m) }
        }"""
    assert first_error(mote, source) == (3, "inf is stored to `dust.v[0]` (particle 36 of `dust`)")
    assert mote.prints(DECLARATIONS + source + "\nprint(dust[39].n) }") == ["8"]
    if mote.optimized:
        assert "hands dust.v over in registers" in mote("explain", "program.mote", "--check-finite").stdout


def test_a_loaded_file_is_checked(mote):
    mote.prints(DECLARATIONS + 'dust[4].m = sqrt(dust[0].m); save(dust, "a.npz") }')
    assert first_error(mote, 'load(dust, "a.npz")') == (
        0,
        "nan is loaded into `dust.m` (particle 4 of `dust`)",
    )


def test_a_field_that_is_set_to_inf_may_hold_it_but_no_nan(mote):
    source = """
        param root = 1.0
        particles dust(count = 3) { x: real[1]; gap: real; copy: real; first: real = inf }
        grid g(shape = 4) { nearest: real }
        kernel main() {
          for p in dust { p.x = [real(p.id ** 3)] }
          for c in g { c.nearest = inf }
          for p in dust {
            var gap = inf
            for q, d in near(dust.x, p.x, 2) { if q != p { gap min= norm(d) } }
            p.gap = gap
            g[p.id].nearest min= gap * sqrt(root + p.x[0])
          }
          for p in dust { p.copy = p.gap; emit(dust) }
          print(dust[0].copy, dust[2].copy, g[3].nearest, dust[4].first)
        }
    """
    assert mote.prints(source, "--check-finite") == ["1.0 inf inf inf"]
    text = mote.fails(source, "--check-finite", *defines(root=-1.0))
    assert "nan is stored to `g.nearest` of cell [0] (particle 0 of `dust`)" in text


def test_transfers_stay_blocked_fused_and_vectorized(mote):
    if not mote.optimized:
        pytest.skip("nothing is optimized")
    remarks = mote("explain", MPM88, "--check-finite").stdout
    for remark in ["block-local storage: blocks", "factored into", "hands fluid.v", "vectorized with"]:
        assert remark in remarks
