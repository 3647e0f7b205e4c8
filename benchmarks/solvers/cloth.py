"""Mass-spring cloth on a grid."""

import math

from harness import param, run_steps, ti

n, steps, dt, stiffness, damping = param("n", 256), 30, 1e-4, 1e4, 20.0
h = 1 / n
links = [
    (-1, 0),
    (1, 0),
    (0, -1),
    (0, 1),
    (-1, -1),
    (-1, 1),
    (1, -1),
    (1, 1),
    (-2, 0),
    (2, 0),
    (0, -2),
    (0, 2),
]
rest = {o: h * math.hypot(*o) for o in links}
x, v, acc = (ti.Vector.field(3, float, (n, n)) for _ in range(3))


@ti.kernel
def step():
    for here in ti.grouped(x):
        a = ti.Vector([0, -9.8, 0])
        for o in ti.static(links):
            J = here + ti.Vector(o)
            if 0 <= J[0] < n and 0 <= J[1] < n:
                d = x[here] - x[J]
                length = d.norm()
                u = d / length
                a -= (stiffness * (length / rest[o] - 1) + damping * (v[here] - v[J]).dot(u)) * u
        acc[here] = a
    for here in ti.grouped(x):
        v[here] += dt * acc[here]
        if x[here].norm() < 0.3:
            v[here] -= ti.min(v[here].dot(x[here].normalized()), 0) * x[here].normalized()
        x[here] += dt * v[here]


@ti.kernel
def init():
    for i, j in x:
        x[i, j] = [i * h - 0.5, 0.301, j * h - 0.5]
        v[i, j] = [0, -1, 0]


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for here in ti.grouped(x):
        total += v[here].norm_sqr()
    return total


run_steps(init, step, steps, check)
