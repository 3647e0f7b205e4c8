from harness import param, rnd3, run_steps, ti

n, steps, dt = param("n", 96), 10, 0.5
E, H = (ti.Vector.field(3, ti.f32, (n, n, n)) for _ in range(2))
permittivity = ti.field(ti.f32, (n, n, n))


@ti.func
def curl(x, y, z):
    return ti.Vector([y[2] - z[1], z[0] - x[2], x[1] - y[0]])


@ti.kernel
def init():
    for at in ti.grouped(E):
        permittivity[at] = 4 if (at - n // 2).norm_sqr() < (n // 4) ** 2 else 1
        if at.min() > 0 and at.max() < n - 1:
            E[at] = rnd3((at[0] * n + at[1]) * n + at[2], 0) - 0.5


@ti.kernel
def step():
    for i, j, k in ti.ndrange(n - 1, n - 1, n - 1):
        e = E[i, j, k]
        H[i, j, k] = H[i, j, k] - dt * curl(E[i + 1, j, k] - e, E[i, j + 1, k] - e, E[i, j, k + 1] - e)
    for i, j, k in ti.ndrange((1, n - 1), (1, n - 1), (1, n - 1)):
        h = H[i, j, k]
        change = curl(h - H[i - 1, j, k], h - H[i, j - 1, k], h - H[i, j, k - 1])
        E[i, j, k] = E[i, j, k] + dt / permittivity[i, j, k] * change


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for at in ti.grouped(H):
        total += H[at].norm_sqr()
    return total


run_steps(init, step, steps, check)
