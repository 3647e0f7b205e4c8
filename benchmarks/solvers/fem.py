"""Explicit neo-Hookean FEM on tetrahedra."""

import itertools

import numpy as np

from harness import param, run_steps, ti

n, steps, dt, mu, lam = param("n", 32), 20, 1e-4, 400.0, 400.0
h, N, T = 1 / n, (n + 1) ** 3, 6 * n**3
x, v, f = (ti.Vector.field(3, float, N) for _ in range(3))
m = ti.field(float, N)
node, B, volume = ti.Vector.field(4, int, T), ti.Matrix.field(3, 3, float, T), ti.field(float, T)
stride = np.array([(n + 1) ** 2, n + 1, 1])
corner = np.indices((n, n, n)).reshape(3, -1).T @ stride
paths = np.array([np.cumsum([0, *stride[list(o)]]) for o in itertools.permutations(range(3))])
node.from_numpy((corner[:, None, None] + paths).reshape(-1, 4).astype(np.int32))


@ti.func
def edges(t):
    a, b, c, d = node[t]
    return ti.Matrix.cols([x[b] - x[a], x[c] - x[a], x[d] - x[a]])


@ti.kernel
def step():
    for t in node:
        F = edges(t) @ B[t]
        G = F.inverse().transpose()
        P = mu * (F - G) + lam * ti.log(F.determinant()) * G
        H = -volume[t] * P @ B[t].transpose()
        for k in ti.static(range(3)):
            f[node[t][k + 1]] += H[:, k]
        f[node[t][0]] -= H[:, 0] + H[:, 1] + H[:, 2]
    for p in x:
        v[p] += dt * f[p] / m[p]
        x[p] += dt * v[p]
        f[p] = 0


@ti.kernel
def init():
    for p in x:
        x[p] = h * (p // ti.Vector([(n + 1) ** 2, n + 1, 1]) % (n + 1))
        v[p] = 4 * (x[p][1] - 0.5) * ti.Vector([x[p][2] - 0.5, 0, 0.5 - x[p][0]])
    for t in node:
        B[t] = edges(t).inverse()
        volume[t] = abs(edges(t).determinant()) / 6
        for k in ti.static(range(4)):
            m[node[t][k]] += volume[t] / 4


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in x:
        total += m[p] * v[p].norm_sqr()
    return total


run_steps(init, step, steps, check)
