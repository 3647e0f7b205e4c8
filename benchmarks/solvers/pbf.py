"""Position-based fluids in 3-D, with neighbour lists made once a step."""

import math

from celllist import CellList
from harness import param, rnd3, run, ti

side, steps, h, dt, rho0 = param("side", 32), 2, 2.0, 0.05, 1.0
N, wall, reach = side**3, 2.0 * side, 1.05 * h
x, before, v, tmp = (ti.Vector.field(3, float, N) for _ in range(4))
lam, count, near = ti.field(float, N), ti.field(int, N), ti.field(int, (N, 96))
cells = CellList(N, int(wall / reach) + 1, reach)


@ti.func
def poly6(d):
    return 315 / (64 * math.pi * h**9) * ti.max(h * h - d.dot(d), 0) ** 3


@ti.func
def spiky(d):
    r = d.norm()
    return -45 / (math.pi * h**6) * ti.max(h - r, 0) ** 2 / (r + 1e-9) * d


@ti.kernel
def predict():
    for p in x:
        before[p] = x[p]
        v[p][1] -= dt * 9.8
        x[p] = ti.math.clamp(x[p] + dt * v[p], 0, wall)


@ti.kernel
def find():
    for p in x:
        home, k = cells.cell(x[p]), 0
        for o in ti.grouped(ti.ndrange((-1, 2), (-1, 2), (-1, 2))):
            c = home + o
            if (c >= 0).all() and (c < cells.side).all():
                for s in range(cells.start[cells.flat(c)], cells.start[cells.flat(c) + 1]):
                    q = cells.order[s]
                    if (x[p] - x[q]).norm_sqr() < reach**2 and k < 96:
                        near[p, k] = q
                        k += 1
        count[p] = k


@ti.kernel
def iterate():
    for p in x:
        rho, grad, squares = 0.0, ti.Vector.zero(float, 3), 0.0
        for k in range(count[p]):
            d = x[p] - x[near[p, k]]
            g = spiky(d)
            rho += poly6(d)
            grad += g
            squares += g.dot(g)
        lam[p] = -ti.max(rho / rho0 - 1, 0) / (squares + grad.dot(grad) + 0.1)
    for p in x:
        move = ti.Vector.zero(float, 3)
        for k in range(count[p]):
            q = near[p, k]
            move += (lam[p] + lam[q]) * spiky(x[p] - x[q])
        tmp[p] = move
    for p in x:
        x[p] = ti.math.clamp(x[p] + 0.5 * tmp[p], 0, wall)


@ti.kernel
def finish():
    for p in x:
        tmp[p] = (x[p] - before[p]) / dt
    for p in x:
        dv = ti.Vector.zero(float, 3)
        for k in range(count[p]):
            q = near[p, k]
            dv += (tmp[q] - tmp[p]) * poly6(x[p] - x[q])
        v[p] = tmp[p] + 0.05 * dv


@ti.kernel
def init():
    for p in x:
        x[p] = 0.5 + ti.Vector([p // side**2, p // side % side, p % side]) + 0.3 * rnd3(p, 0)


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in x:
        total += v[p].norm_sqr()
    return total


def frame():
    for _ in range(steps):
        predict()
        cells.build(x)
        find()
        for _ in range(5):
            iterate()
        finish()
    return check()


run(init, frame)
