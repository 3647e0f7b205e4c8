"""All-pairs gravity."""

from harness import param, rnd, rnd3, run_steps, ti

n, steps, dt = param("n", 8192), 4, 0.01
x, v = (ti.Vector.field(3, float, n) for _ in range(2))
m = ti.field(float, n)


@ti.kernel
def step():
    for p in x:
        a = ti.Vector.zero(float, 3)
        for q in range(n):
            d = x[q] - x[p]
            s = 1 / ti.sqrt(d.dot(d) + 1e-3)
            a += m[q] * s**3 * d
        v[p] += dt * a
    for p in x:
        x[p] += dt * v[p]


@ti.kernel
def init():
    for p in x:
        x[p] = rnd3(p, 0)
        m[p] = (0.5 + rnd(p, 3)) / n


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in x:
        total += m[p] * v[p].norm_sqr()
    return total


run_steps(init, step, steps, check)
