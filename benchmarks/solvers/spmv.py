"""Jacobi sweeps with a CSR matrix."""

from harness import param, rnd, run, ti

n, sweeps = param("n", 200_000), 30
start, column, value = ti.field(int, n + 1), ti.field(int, 24 * n), ti.field(float, 24 * n)
b, x, y = (ti.field(float, n) for _ in range(3))


@ti.kernel
def init():
    ti.loop_config(serialize=True)
    for i in range(n):
        start[i + 1] = start[i] + 5 + int(20 * rnd(i, 0))
    for i in b:
        b[i] = rnd(i, 1)
        for k in range(start[i], start[i + 1]):
            column[k] = ti.min(ti.max(i - 1024 + int(2048 * rnd(k, 2)), 0), n - 1)
            value[k] = rnd(k, 3) / 8.5


@ti.kernel
def sweep(x: ti.template(), y: ti.template()):
    for i in x:
        s = 0.0
        for k in range(start[i], start[i + 1]):
            s += value[k] * x[column[k]]
        y[i] = b[i] + s


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for i in x:
        total += x[i] ** 2
    return total


def frame():
    for _ in range(sweeps // 2):
        sweep(x, y)
        sweep(y, x)
    return check()


run(init, frame)
