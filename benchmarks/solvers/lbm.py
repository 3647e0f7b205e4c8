"""D3Q19 lattice Boltzmann. --variant soa stores one plane per direction."""

import math

from harness import args, param, run, ti

n, steps, omega = param("n", 96), 6, 1.6
E = [
    [0, 0, 0],
    [1, 0, 0],
    [-1, 0, 0],
    [0, 1, 0],
    [0, -1, 0],
    [0, 0, 1],
    [0, 0, -1],
    [1, 1, 0],
    [-1, -1, 0],
    [1, -1, 0],
    [-1, 1, 0],
    [1, 0, 1],
    [-1, 0, -1],
    [1, 0, -1],
    [-1, 0, 1],
    [0, 1, 1],
    [0, -1, -1],
    [0, 1, -1],
    [0, -1, 1],
]
e = [ti.Vector(v) for v in E]
W = [1 / 3] + [1 / 18] * 6 + [1 / 36] * 12
OPP = [E.index([-a for a in v]) for v in E]
layout = ti.Layout.SOA if args.variant == "soa" else ti.Layout.AOS
fa, fb = (ti.Vector.field(19, float, (n, n, n), layout=layout) for _ in range(2))
solid = ti.field(ti.i8, (n, n, n))


@ti.func
def equilibrium(k: ti.template(), rho, u):
    eu = u.dot(e[k])
    return W[k] * rho * (1 + 3 * eu + 4.5 * eu * eu - 1.5 * u.dot(u))


@ti.kernel
def step(src: ti.template(), dst: ti.template()):
    for here in ti.grouped(src):
        if solid[here] == 0:
            f = ti.Vector.zero(float, 19)
            rho = 0.0
            u = ti.Vector.zero(float, 3)
            for k in ti.static(range(19)):
                J = here - e[k]
                J = ti.select(J < 0, J + n, ti.select(n <= J, J - n, J))
                if solid[J] != 0:
                    f[k] = src[here][OPP[k]]
                else:
                    f[k] = src[J][k]
                rho += f[k]
                u += f[k] * e[k]
            u /= rho
            for k in ti.static(range(19)):
                dst[here][k] = f[k] + omega * (equilibrium(k, rho, u) - f[k])


@ti.kernel
def init():
    for here in ti.grouped(fa):
        d = here - n // 2
        solid[here] = ti.cast(1 if d.dot(d) < (n // 6) ** 2 else 0, ti.i8)
        for k in ti.static(range(19)):
            fa[here][k] = equilibrium(k, 1.0, ti.Vector([0.05, 0.03 * ti.sin(2 * math.pi * here[0] / n), 0]))


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for here in ti.grouped(fa):
        u = ti.Vector.zero(float, 3)
        for k in ti.static(range(19)):
            u += fa[here][k] * e[k]
        if solid[here] == 0:
            total += u.dot(u)
    return total


def frame():
    for _ in range(steps // 2):
        step(fa, fb)
        step(fb, fa)
    return check()


run(init, frame)
