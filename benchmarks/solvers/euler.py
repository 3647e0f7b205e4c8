"""Compressible Euler in 2-D by finite volumes."""

from harness import param, run, ti

n, steps, gamma = param("n", 512), 6, 1.4
A, B = (ti.Vector.field(4, float, (n, n)) for _ in range(2))


@ti.func
def pressure(U):
    return (gamma - 1) * (U[3] - 0.5 * (U[1] ** 2 + U[2] ** 2) / U[0])


@ti.func
def sound(U):
    return ti.sqrt(gamma * pressure(U) / U[0])


@ti.func
def minmod(a, b):
    return ti.max(ti.min(a, b), 0) + ti.min(ti.max(a, b), 0)


@ti.func
def flux(U, axis: ti.template()):
    u = U[1 + axis] / U[0]
    F = u * U
    F[1 + axis] += pressure(U)
    F[3] += u * pressure(U)
    return F


@ti.func
def at(g: ti.template(), here):
    return g[ti.min(ti.max(here, 0), n - 1)]


@ti.func
def face(g: ti.template(), here, axis: ti.template()):
    o = ti.Vector([1 - axis, axis])
    a, b = at(g, here - o), at(g, here)
    L = a + 0.5 * minmod(a - at(g, here - 2 * o), b - a)
    R = b - 0.5 * minmod(b - a, at(g, here + o) - b)
    low = ti.min(L[1 + axis] / L[0] - sound(L), R[1 + axis] / R[0] - sound(R))
    high = ti.max(L[1 + axis] / L[0] + sound(L), R[1 + axis] / R[0] + sound(R))
    F = ti.Vector.zero(float, 4)
    if low >= 0:
        F = flux(L, axis)
    elif high <= 0:
        F = flux(R, axis)
    else:
        F = (high * flux(L, axis) - low * flux(R, axis) + low * high * (R - L)) / (high - low)
    return F


@ti.kernel
def step(g: ti.template(), out: ti.template()):
    fastest = 0.0
    for here in ti.grouped(g):
        ti.atomic_max(fastest, sound(g[here]) + ti.max(abs(g[here][1]), abs(g[here][2])) / g[here][0])
    for here in ti.grouped(g):
        out[here] = g[here] + 0.2 / fastest * (
            face(g, here, 0)
            - face(g, here + ti.Vector([1, 0]), 0)
            + face(g, here, 1)
            - face(g, here + ti.Vector([0, 1]), 1)
        )


@ti.kernel
def init():
    for here in ti.grouped(A):
        A[here] = (
            ti.Vector([1, 0.5, 0, 2.625]) if (here // 32).sum() % 2 == 0 else ti.Vector([0.25, 0, 0.1, 0.52])
        )


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for here in ti.grouped(A):
        total += A[here][1] ** 2 + A[here][2] ** 2
    return total


def frame():
    for _ in range(steps // 2):
        step(A, B)
        step(B, A)
    return check()


run(init, frame)
