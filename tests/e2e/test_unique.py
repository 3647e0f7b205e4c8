"""`unique` stores, and scatters of bits."""

import pytest

SORT = """
    var twin = -1
    particles s(count = 300) { rank: int; x: real[2] }
    grid sorted(shape = 300, layout = LAYOUT) { x: real[2] }
    kernel main() {
      for p in s { p.rank = (7 * (250 if p.id == twin else p.id) + 3) % 300; p.x = [p.id, 1] }
      for p in s { unique sorted[p.rank].x = p.x }
      for p in s { unique s[p.rank].x = s[(p.id + 1) % 300].x }
      print(sorted[10].x, s[10].x)
    }
"""


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_a_permutation_sees_the_old_values_and_a_clash_names_both(mote, layout):
    source = SORT.replace("LAYOUT", layout)
    assert mote.prints(source) == ["[1.0, 1.0] [2.0, 1.0]"]
    error = mote.fails(source, "-D", "twin=17")
    assert "program.mote:6:" in error
    assert "particles 17 and 250" in error


def test_bits_scatter(mote):
    source = """
        grid g(shape = 2) { any: int; all: i64; seen: bool }
        kernel main() {
          for c in g { c.all = -1 }
          var every = true
          parallel for i in 0..20 {
            g[i % 2].any |= 1 << i
            g[i % 2].all &= ~(i64(1) << i) & 0xFFFFFF
            g[i % 2].seen |= i == 7
            every &= i < 19
          }
          for c in g { print(f"{c.any:x} {c.all:x} {c.seen} {every}") }
        }
    """
    assert mote.prints(source) == ["55555 faaaaa false false", "aaaaa f55555 true false"]
