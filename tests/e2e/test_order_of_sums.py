"""A sum's order follows from its own terms: particles far away, however many, change none of its bits."""

import pytest

from harness import defines

# The clump is 4,000 particles, whose ids are spread among the others'.
SCENE = """
    param every = 1
    particles s(count = 4000 * every) { x: real[3]; k: int; sum: real }
    grid g(shape = [200, 200, 200]) { a: real; v: real[3]; b: real }
    fn noise(k) {
      return (k * 7919 % 10007 * [1009, 2003, 3001] + k // 10007 * [71, 173, 379]) % 10007 / 10007
    }
    fn place() {
      for p in s {
        p.k = p.id // every if p.id % every == 0 else -1
        p.x = 8 + 12 * noise(p.k) if p.k >= 0 else 50 + 140 * noise(p.id)
      }
      for c in g { c.a = 0.1 }
    }
    fn report() {
      for k in 0..4000 { print(s[k * every].sum) }
    }
"""

TRANSFERS = """
    kernel main() {
      place()
      for step in 0..8 {
        for p in s {
          for o in box([3, 3, 3]) { p.sum += g[ifloor(p.x) + o].READ * p.x[0] * 1e-3 }
          p.x += 0.7 * sin(p.k + [0.0, 1, 2]) + (9 if step == 4 and p.k < 0 else 0) * [-1, 0, 0]
          for o in box([3, 3, 3]) {
            g[ifloor(p.x) + o].a += p.x[1] * 1e-3
            g[ifloor(p.x) + o].v += p.x
          }
        }
      }
      for p in s { p.sum += g[ifloor(p.x)].a }
      report()
    }
"""

SEARCH = """
    kernel main() {
      place()
      for p in s { for q, d in near(s.x, p.x, 2.0) { p.sum += d[0] * q.x[1] } }
      report()
    }
"""


@pytest.mark.parametrize(
    "main",
    [TRANSFERS.replace("READ", "a"), TRANSFERS.replace("READ", "b"), SEARCH],
    ids=["read", "unread", "near"],
)
def test_distant_particles_change_no_bit(once, main):
    alone = once.prints(SCENE + main)
    assert len(set(alone)) > 3000
    assert once.prints(SCENE + main, *defines(every=60)) == alone
