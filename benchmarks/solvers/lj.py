"""The Lennard-Jones melt, with Verlet lists (skin 0.5), remade when an atom has moved half the skin.
--variant cells searches the cell list at every step instead."""

import math

from celllist import CellList
from harness import args, param, rnd3, run, ti

side, steps, dt, cutoff = param("side", 20), 20, 0.005, 2.5
verlet = args.variant != "cells"
skin = 0.5 if verlet else 0
a = (4 / 0.8442) ** (1 / 3)
L, N = side * a, 4 * side**3
M = int(L / (cutoff + skin))
x, v, listed = (ti.Vector.field(3, float, N) for _ in range(3))
count, near = ti.field(int, N), ti.field(int, (N, 160))
cells = CellList(N, M, L / M)


@ti.func
def image(d):
    return d - L * ti.round(d / L)


@ti.func
def force(d):
    s2 = 1 / d.dot(d)
    s6 = s2**3
    return 48 * s6 * (s6 - 0.5) * s2 * d


@ti.kernel
def search():
    for p in x:
        home, k, f = cells.cell(x[p]), 0, ti.Vector.zero(float, 3)
        for o in ti.grouped(ti.ndrange((-1, 2), (-1, 2), (-1, 2))):
            c = cells.flat((home + o) % M)
            for s in range(cells.start[c], cells.start[c + 1]):
                q = cells.order[s]
                d = image(x[p] - x[q])
                if d.dot(d) < (cutoff + skin) ** 2 and q != p:
                    if ti.static(verlet):
                        near[p, k] = q
                        k += 1
                    else:
                        f += force(d)
        count[p] = k
        listed[p] = x[p]
        v[p] += dt * f


@ti.kernel
def kick():
    for p in x:
        f = ti.Vector.zero(float, 3)
        for k in range(count[p]):
            d = image(x[p] - x[near[p, k]])
            if d.dot(d) < cutoff**2:
                f += force(d)
        v[p] += dt * f


@ti.kernel
def drift() -> float:
    moved = 0.0
    for p in x:
        x[p] = (x[p] + dt * v[p]) % L
        ti.atomic_max(moved, image(x[p] - listed[p]).norm_sqr())
    return ti.sqrt(moved)


@ti.kernel
def init():
    for p in x:
        c = p // 4
        basis = ti.Matrix([[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])
        x[p] = a * (ti.Vector([c // side**2, c // side % side, c % side]) + basis[p % 4, :] + 0.25)
        v[p] = math.sqrt(12 * 1.44) * (rnd3(p, 0) - 0.5)


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in x:
        total += v[p].norm_sqr()
    return total


moved = math.inf


def frame():
    global moved
    for _ in range(steps):
        if moved >= skin / 2:
            cells.build(x)
            search()
        if verlet:
            kick()
        moved = drift()
    return check()


run(init, frame)
