"""Electromagnetic PIC, 2-D with three velocities."""

from harness import param, rnd, rnd3, run_steps, ti

n, per_cell, steps, dt = param("n", 512), param("per_cell", 2), 8, 0.5
charge, N = -0.04 / per_cell, per_cell * n * n
at_E = [ti.Vector(o) for o in ([0.5, 0.0], [0.0, 0.5], [0.0, 0.0])]
at_B = [ti.Vector(o) for o in ([0.0, 0.5], [0.5, 0.0], [0.5, 0.5])]
X, U = ti.Vector.field(2, float, N), ti.Vector.field(3, float, N)
E, B, J = (ti.Vector.field(3, float, (n, n)) for _ in range(3))


@ti.func
def weight(f, i, j):
    return (f[0] if i == 1 else 1 - f[0]) * (f[1] if j == 1 else 1 - f[1])


@ti.func
def gather(field: ti.template(), k: ti.template(), x):
    base = ti.floor(x, int)
    total = 0.0
    for i, j in ti.static(ti.ndrange(2, 2)):
        total += weight(x - base, i, j) * field[(base[0] + i) & (n - 1), (base[1] + j) & (n - 1)][k]
    return total


@ti.func
def half_B(i, j):
    x, y = E[(i + 1) & (n - 1), j] - E[i, j], E[i, (j + 1) & (n - 1)] - E[i, j]
    B[i, j] -= 0.5 * dt * ti.Vector([y[2], -x[2], x[1] - y[0]])


@ti.kernel
def step():
    for here in ti.grouped(J):
        J[here] = 0
    for p in X:
        e = ti.Vector([gather(E, k, X[p] - at_E[k]) for k in ti.static(range(3))])
        b = ti.Vector([gather(B, k, X[p] - at_B[k]) for k in ti.static(range(3))])
        u = U[p] - 0.5 * dt * e
        t = -0.5 * dt * b / ti.sqrt(1 + u.dot(u))
        u += (u + u.cross(t)).cross(2 * t / (1 + t.dot(t))) - 0.5 * dt * e
        v = u / ti.sqrt(1 + u.dot(u))
        middle = X[p] + 0.5 * dt * v.xy
        for k in ti.static(range(3)):
            x = middle - at_E[k]
            base = ti.floor(x, int)
            for i, j in ti.static(ti.ndrange(2, 2)):
                J[(base[0] + i) & (n - 1), (base[1] + j) & (n - 1)][k] += (
                    charge * v[k] * weight(x - base, i, j)
                )
        U[p] = u
        X[p] = (X[p] + dt * v.xy) % n
    for i, j in B:
        half_B(i, j)
    for i, j in E:
        x, y = B[i, j] - B[(i - 1) & (n - 1), j], B[i, j] - B[i, (j - 1) & (n - 1)]
        E[i, j] += dt * (ti.Vector([y[2], -x[2], x[1] - y[0]]) - J[i, j])
    for i, j in B:
        half_B(i, j)


@ti.kernel
def init():
    for p in X:
        cell = p // per_cell
        X[p] = [cell // n + rnd(p, 0), cell % n + rnd(p, 1)]
        U[p] = 2 * rnd3(p, 2) - 1
    for here in ti.grouped(B):
        B[here] = [0, 0, 0.02]


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for here in ti.grouped(E):
        total += E[here].norm_sqr() + B[here].norm_sqr()
    return total


run_steps(init, step, steps, check)
