"""Stable fluids in 2-D."""

import math

from harness import param, run, ti

n, steps, sweeps, dt = param("n", 512), 8, 40, 1.0
v, v2 = (ti.Vector.field(2, float, (n, n)) for _ in range(2))
dye, dye2 = (ti.Vector.field(3, float, (n, n)) for _ in range(2))
p, p2, div = (ti.field(float, (n, n)) for _ in range(3))


@ti.func
def at(f: ti.template(), i, j):
    return f[ti.min(ti.max(i, 0), n - 1), ti.min(ti.max(j, 0), n - 1)]


@ti.func
def sample(q: ti.template(), x):
    here = ti.floor(x, int)
    f = x - here
    i, j = here
    low = at(q, i, j) + f[0] * (at(q, i + 1, j) - at(q, i, j))
    high = at(q, i, j + 1) + f[0] * (at(q, i + 1, j + 1) - at(q, i, j + 1))
    return low + f[1] * (high - low)


@ti.kernel
def advect(v: ti.template(), dye: ti.template(), nv: ti.template(), ndye: ti.template()):
    for here in ti.grouped(v):
        x = here - dt * sample(v, here - 0.5 * dt * v[here])
        nv[here] = sample(v, x)
        ndye[here] = sample(dye, x)
    for i, j in div:
        div[i, j] = 0.5 * (
            at(nv, i + 1, j)[0] - at(nv, i - 1, j)[0] + at(nv, i, j + 1)[1] - at(nv, i, j - 1)[1]
        )


@ti.kernel
def jacobi(a: ti.template(), b: ti.template()):
    for i, j in a:
        b[i, j] = 0.25 * (at(a, i - 1, j) + at(a, i + 1, j) + at(a, i, j - 1) + at(a, i, j + 1) - div[i, j])


@ti.kernel
def project(v: ti.template()):
    for i, j in v:
        v[i, j] -= 0.5 * ti.Vector([at(p, i + 1, j) - at(p, i - 1, j), at(p, i, j + 1) - at(p, i, j - 1)])


@ti.kernel
def init():
    for here in ti.grouped(v):
        x, y = 2 * math.pi * (here + 0.5) / n
        v[here] = [
            3 * ti.sin(2 * x) * ti.cos(2 * y) + ti.sin(5 * y) * ti.sin(x),
            -3 * ti.cos(2 * x) * ti.sin(2 * y),
        ]
        dye[here] = ti.Vector([ti.sin(3 * x), ti.cos(4 * y), ti.sin(x + y)]) ** 2


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for here in ti.grouped(v):
        total += v[here].norm_sqr() + dye[here].norm_sqr()
    return total


def frame():
    for _ in range(steps // 2):
        for a, da, b, db in ((v, dye, v2, dye2), (v2, dye2, v, dye)):
            advect(a, da, b, db)
            for _ in range(sweeps // 2):
                jacobi(p, p2)
                jacobi(p2, p)
            project(b)
    return check()


run(init, frame)
