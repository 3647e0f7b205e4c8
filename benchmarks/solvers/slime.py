"""Agents on a trail map."""

import math

from harness import param, rnd, run, ti

n, count, steps = param("n", 1024), param("count", 500_000), 4
x, angle = ti.Vector.field(2, float, count), ti.field(float, count)
A, B = ti.field(float, (n, n)), ti.field(float, (n, n))


@ti.func
def ahead(x, a, distance):
    return x + distance * ti.Vector([ti.cos(a), ti.sin(a)])


@ti.func
def sense(trail: ti.template(), x, a):
    return trail[ti.floor(ahead(x, a, 9), int) & (n - 1)]


@ti.kernel
def step(trail: ti.template(), out: ti.template()):
    for p in x:
        left, centre, right = (
            sense(trail, x[p], angle[p] - 0.6),
            sense(trail, x[p], angle[p]),
            sense(trail, x[p], angle[p] + 0.6),
        )
        if left > centre and left > right:
            angle[p] -= 0.3
        elif right > centre and right > left:
            angle[p] += 0.3
        x[p] = ahead(x[p], angle[p], 1) % n
    for p in x:
        trail[ti.floor(x[p], int) & (n - 1)] += 1
    for here in ti.grouped(trail):
        total = 0.0
        for o in ti.static(ti.grouped(ti.ndrange((-1, 2), (-1, 2)))):
            total += trail[(here + o) & (n - 1)]
        out[here] = 0.1 * total


@ti.kernel
def init():
    for p in x:
        x[p] = n * ti.Vector([rnd(p, 0), rnd(p, 1)])
        angle[p] = 2 * math.pi * rnd(p, 2)
    for i, j in A:
        A[i, j] = rnd(i * n + j, 3)


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for here in ti.grouped(A):
        total += A[here] ** 2
    return total


def frame():
    for _ in range(steps // 2):
        step(A, B)
        step(B, A)
    return check()


run(init, frame)
