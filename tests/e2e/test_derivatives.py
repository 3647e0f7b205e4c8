"""Every construct of the language, differentiated both ways."""

import pytest

from derivatives import check

DUST = """
particles dust(count = 40) { x: real[2]; v: real[2]; m: real }
fn scatter() {
  for p in dust {
    p.x = [0.5 + 0.4 * sin(1.7 * p.id + a[0]), 0.5 + 0.4 * cos(2.3 * p.id * p.id + a[1])]
    p.m = 1 + 0.3 * sin(a[2] * p.id)
    p.v = 0
  }
}
fn score() {
  var total = 0.0
  for p in dust { total += p.m * sin(p.x[0] + 2 * p.x[1]) + dot(p.v, p.v) }
  return total
}
"""

PROGRAMS = {
    "functions": """
        kernel loss() -> real {
          let x, y, z = a
          return (sqrt(x) + cbrt(y) + exp(y) + log(z) + log2(z) + log10(x) + erf(y) + erfc(x) +
                  sin(x) * cos(y) + tan(x) + asin(y) + acos(x) + atan(z) + atan2(y, x) + sinh(y) +
                  cosh(z) + tanh(x) + abs(y) + z ** x + z ** -2 + z % x + y % x + min(x, y) + max(a) +
                  clamp(x, y, z) + sign(y) * floor(z) * x +
                  norm(a) + normalize(a)[1] + prod(a) + cross(a, a * a)[0])
        }""",
    "matrices": """
        kernel loss() -> real {
          let M = outer(a, sin(a)) + 2 * eye(3)
          var big = 3 * eye(5)
          for i, j in box([5, 5]) { big[i, j] += sin(a[(i + j) % 3] * (i + 2 * j)) }
          return det(M) + sum(inverse(M) @ a) + sum(solve(big, full(5, a[0]))) + det(big) / 100
        }""",
    "overwritten in place": DUST + """
        kernel loss() -> real {
          scatter()
          for _ in 0..9 {
            for p in dust { p.x = sin(p.x * p.m + p.v); p.v = p.v * p.m + 0.1 * p.x; p.m *= 0.95 }
          }
          return score()
        }""",
    "inner loops": DUST + """
        kernel loss() -> real {
          scatter()
          for p in dust {
            var product = 1.0
            for k in 0..p.id + 30 {
              if k % 5 == 1 { continue }
              product *= 1 + 0.01 * sin(p.m * k + product)
              if k > 50 { break }
            }
            var y = p.m
            while y < 20 { y = y * 1.5 + p.x[0] }
            for k in p.id % 7..0 by -2 { p.v += product * p.x / k }
            p.m = product + y / 20
          }
          return score()
        }""",
    "long inner loops": DUST + """
        kernel loss() -> real {
          scatter()
          for p in dust {
            for _ in 0..p.id * p.id + 31 { p.v += 0.002 * p.m * [cos(p.v[1]), p.x[0] - p.v[0]] }
          }
          for p in dust { for _ in 0..1100 { p.m += 0.001 * sin(p.m + p.v[0]) } }
          return score()
        }""",
    "serial loops": """
        var state: real[2]
        kernel loss() -> real {
          state = a[0:2]
          var time = 0.0
          while time < 3 {
            let dt = 0.02 / (1 + dot(state, state))
            for _ in 0..2 { state += dt * [state[1], -a[2] * sin(state[0])] }
            time += dt
            if time > 2.5 and state[0] < 0 { break }
          }
          return state[0] * time
        }""",
    "local arrays": DUST + """
        fn smooth(seed, n) {
          var table = zeros(40)
          for k in 0..40 { table[k] = sin(seed * k) }
          for k in 1..n { table[k] = table[k] * table[k - 1] + table[(7 * k) % 40] }
          return table[n - 1] + table[n // 2]
        }
        kernel loss() -> real {
          scatter()
          for p in dust { p.m = smooth(p.m, 2 + p.id % 30) }
          return score() + smooth(a[0], len(dust))
        }""",
    "transfers": DUST + """
        grid g(shape = [12, 12]) { v: real[2]; m: real }
        kernel loss() -> real {
          scatter()
          for _ in 0..3 {
            clear(g)
            for p in dust {
              let base = ifloor(8 * p.x); let f = 8 * p.x - base; let w = [1 - f, f]
              for o in box([2, 2]) {
                g[base + o].m += w[o[0], 0] * w[o[1], 1] * p.m
                g[base + o].v += w[o[0], 0] * w[o[1], 1] * p.m * (p.v + o - f)
              }
            }
            for c in g { if c.m > 0 { c.v /= c.m + 0.1 } }
            for p in dust {
              let base = ifloor(8 * p.x); let f = 8 * p.x - base; let w = [1 - f, f]
              p.v = 0
              for o in box([2, 2]) { p.v += w[o[0], 0] * w[o[1], 1] * g[base + o].v }
              p.x += 0.01 * p.v
            }
          }
          return score()
        }""",
    "neighbours": DUST + """
        kernel loss() -> real {
          scatter()
          for _ in 0..3 {
            for p in dust {
              var push = zeros(2)
              for q, d in near(dust.x, p.x, 0.3) { push += q.m * (0.3 - norm(d)) ** 2 * normalize(d) }
              p.v += push
            }
            for p in dust {
              for q, d in near(dust.x, p.x, 0.2, period = [1, 0]) { q.m += (0.04 - dot(d, d)) * p.m }
            }
            for p in dust { p.x += 0.1 * p.v }
          }
          return score()
        }""",
    "a search that carries a product": DUST + """
        kernel loss() -> real {
          scatter()
          for p in dust {
            var product = 1.0
            var nearest = 1.0
            for q, d in near(dust.x, p.x + 0.01 * a[0], 0.25) {
              product *= 1 + d[0] * q.m; nearest min= norm(d)
            }
            p.v = [product, nearest]
          }
          var total = 0.0
          for q, d in near(dust.x, [0.5, 0.5] + 0.1 * a[0:2], 0.4) { total += q.m * d[1] }
          return score() + total
        }""",
    "extremes": DUST + """
        grid g(shape = 4) { top: real }
        kernel loss() -> real {
          scatter()
          for c in g { c.top = a[0] * c.index[0] / 2 }
          var least = inf
          for p in dust { g[p.id % 4].top max= p.x[0] * p.m; least min= p.x[1] / p.m }
          var total = least
          for c in g { total += c.top ** 2 }
          return total
        }""",
    "private rows": """
        grid g(shape = [5, 9]) { m: real; n: real }
        kernel loss() -> real {
          for c in g { c.m = sin(dot(a[0:2], c.index) + a[2]); c.n = 0 }
          parallel for i in 0..5 { for j in 1..9 { g[i, j].m += g[i, j].m * g[i, j - 1].m } }
          parallel for i in 0..5 { unique g[(3 * i * i * i) % 5, 0].n = g[i, 8].m }
          var total = 0.0
          for c in g { total += (c.m + c.n) ** 2 }
          return total
        }""",
        "a cell that is its own neighbour": """
        grid g(shape = 5, boundary = periodic) { f: real[2] }
        kernel loss() -> real {
          for c in g { c.f = sin(a[0:2] * c.index[0] + a[2]) }
          for c in g { for k in 0..2 { c.f[k] = g[c.index - k].f[k] * g[c.index + k].f[1 - k] } }
          var total = 0.0
          for c in g { total += dot(c.f, c.f) }
          return total
        }""",
"sparse grids": DUST + """
        grid g(dim = 2, layout = hash().bitmasked(4)) { m: real; smooth: real }
        kernel loss() -> real {
          scatter()
          clear(g)
          for _ in 0..3 {
            for p in dust { g[ifloor(20 * p.x) - 10].m += p.m * p.x[0] }
            for c in g {
              c.smooth = a[0] + c.m * g[c.index + [1, 0]].m + (a[1] if is_active(g[c.index - 1]) else 0)
            }
            for c in g { if (c.index[0] + c.index[1]) % 3 == 0 { deactivate(c) } }
            for p in dust { p.m += 0.1 * g[ifloor(20 * p.x) - [9, 10]].smooth }
          }
          var total = score()
          for c in g { total += cos(c.smooth) }
          return total
        }""",
    "emit and remove": """
        particles spray { x: real; age: int }
        fn reset() { for p in spray { remove(p) } }
        kernel loss() -> real {
          for step in 0..6 {
            emit(spray, x = a[step % 3])
            for p in spray {
              p.x = sin(p.x + a[0])
              p.age += 1
              if p.age % 2 == 1 { for k in 0..2 { emit(spray, x = p.x * a[k + 1], age = 1 - k) } }
              if p.age > 2 { remove(p) }
            }
          }
          var total = 0.0
          for p in spray { total += p.x ** 2 }
          return total
        }""",
    "resize": """
        grid fine(shape = 4) { m: real }
        grid copy(shape = 64) { m: real }
        kernel loss() -> real {
          resize(fine, 4)
          for c in fine { c.m = sin(dot(a, [1, c.index[0], 2])) }
          for level in 0..3 {
            for c in fine { copy[c.index].m = c.m }
            resize(fine, 8 << level)
            for c in fine { c.m = copy[c.index // 2].m * cos(a[level] * c.index[0]) }
          }
          var total = 0.0
          for c in fine { total += c.m ** 2 }
          return total
        }""",
    "a derivative of a derivative": DUST + """
        fn energy(F, mu) { return mu * sum(F * F) + log(det(F)) ** 2 }
        fn stress(F, mu) { return derivative(energy, F, mu) }
        kernel loss() -> real {
          scatter()
          for p in dust {
            let F = eye(2) + 0.3 * outer(p.x, sin(p.x))
            p.v = stress(F, p.m) @ p.x + derivative(stress, F, p.m)[0, 1] @ p.x
          }
          return score()
        }""",
    "a rule": """
        fn root(c) {
          var x = 1.0
          for _ in 0..60 { x -= (x ** 3 + x - c) / (3 * x * x + 1) }
          return x
        }
        fn root.tangent(c, x, dc) { return dc / (3 * x * x + 1) }
        kernel loss() -> real { return root(a[0] * a[1]) * root(a[2]) }""",
    "a rule for fields": DUST + """
        fn blur() { for p in dust { p.m = 2 * p.m + p.x[0] } }
        fn blur.tangent() { for p in dust { p.m.tangent = 2 * p.m.tangent + p.x.tangent[0] } }
        fn blur.grad() { for p in dust { p.x.grad[0] += p.m.grad; p.m.grad *= 2 } }
        kernel loss() -> real { scatter(); for _ in 0..2 { blur() }; return score() }""",
}  # fmt: skip


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
def test_both_modes_agree_with_differences(mote, source):
    check(mote, source)


@pytest.mark.parametrize("boundary", ["periodic", "clamp", "zero"])
def test_stencils_at_each_boundary(mote, boundary):
    source = f"""
        grid g(shape = [7, 9], boundary = {boundary}) {{ u: real }}
        kernel loss() -> real {{
          for c in g {{ c.u = sin(dot(a[0:2], c.index)) }}
          for _ in 0..4 {{
            for c in g {{ c.u += 0.1 * a[2] * (g[c.index + [1, 0]].u * g[c.index - [1, 2]].u - 2 * c.u) }}
          }}
          var total = 0.0
          for c in g {{ total += c.u ** 2 * c.index[0] }}
          return total
        }}"""
    check(mote, source)


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("stretch", ["[1, 1, 1]", "[2, 2, 0.5]", "[1.5, 1.1, 0.7]"])
def test_decompositions_where_values_meet(mote, dim, stretch):
    source = f"""
        const dim = {dim}
        const mix = [[0.3, 1, -2], [0.5, -1, 0.2], [2, 0.1, 1]]
        particles solid(count = 3) {{ F: real[dim, dim] }}
        kernel loss() -> real {{
          let change = a - [0.7, -0.4, 1.3]
          for p in solid {{
            p.F = (diag({stretch}) + outer(change, mix[p.id]) + change[0] * mix)[0:dim, 0:dim]
          }}
          var total = 0.0
          for p in solid {{
            let U, s, V = svd(p.F)
            let R, S = polar(p.F)
            let values, Q = eigh(p.F @ transpose(p.F))
            let root = Q @ diag(sqrt(values)) @ transpose(Q)
            let all = U @ diag(log(s) + sum(s)) @ transpose(V) + R + S @ S + root
            total += sum(all * mix[0:dim, 0:dim]) + prod(s)
          }}
          return total
        }}"""
    check(mote, source)


EXACT = {
    "a norm at zero": ("return norm(a - [0.7, -0.4, 1.3]) ** 2 + sum(normalize(0 * a)) + a[0]", [1, 0, 0]),
    "a guarded division": (
        "let z = a[0] - 0.7; return where(z > 0, a[1] / z, a[2]) + (sqrt(z) / z if z > 0 else a[1])",
        [0, 1, 1],
    ),
    "detach": ("return detach(a[0]) * a[1] + floor(a[2])", [0, 0.7, 0]),
    "a tie": ("return max(a[0], 0.7) + min(-0.4, a[1]) + a[2]", [1, 0, 1]),
}


@pytest.mark.parametrize(("body", "expected"), EXACT.values(), ids=EXACT)
def test_kinks_and_poles(mote, body, expected):
    check(mote, f"kernel loss() -> real {{ {body} }}", expected=expected)


@pytest.mark.parametrize(
    "update",
    [
        "c.v += a[c.index[0]]",
        "c.v = c.v + a[c.index[0]]",
        "g[c.index].v = a[c.index[0]] + g[c.index].v",
        "c.copy = c.v; c.v = c.copy + a[c.index[0]]; c.copy = 99 * c.v",
    ],
)
def test_equal_spellings_give_equal_gradients(mote, update):
    source = f"""
        grid g(shape = 3) {{ v: real; copy: real }}
        kernel loss() -> real {{
          clear(g)
          for _ in 0..3 {{ for c in g {{ {update} }} }}
          return g[0].v * g[1].v + g[2].v
        }}"""
    check(mote, source, expected=[9 * -0.4, 9 * 0.7, 3])


def test_a_guarded_division_in_a_stencil(mote):
    source = """
        particles dust(count = 3) { m: real }
        grid g(shape = [8, 8]) { u: real }
        kernel loss() -> real {
          clear(g)
          for p in dust {
            let inverse = 1 / p.m
            for o in box([2, 2]) { g[p.id + o].u += where(p.m != 0, a[0] / p.m + a[2] * inverse, a[1]) }
          }
          return g[0, 0].u
        }"""
    check(mote, source, expected=[0, 1, 0])
