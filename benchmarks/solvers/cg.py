"""Conjugate gradients for the 7-point Poisson problem, dense, with a ghost layer."""

from harness import param, rnd, run, ti

n, iterations = param("n", 128), 30
b, x, r, Ad = (ti.field(float, (n, n, n)) for _ in range(4))
d = ti.field(float, (n + 2,) * 3, offset=(-1, -1, -1))


@ti.kernel
def init():
    for i, j, k in b:
        b[i, j, k] = rnd((i * n + j) * n + k, 0) - 0.5


@ti.kernel
def start() -> ti.f64:
    s = ti.f64(0.0)
    for here in ti.grouped(b):
        x[here] = 0
        r[here] = b[here]
        d[here] = b[here]
        s += b[here] ** 2
    return s


@ti.kernel
def apply() -> ti.f64:
    s = ti.f64(0.0)
    for i, j, k in Ad:
        a = 6 * d[i, j, k] - (
            d[i - 1, j, k]
            + d[i + 1, j, k]
            + d[i, j - 1, k]
            + d[i, j + 1, k]
            + d[i, j, k - 1]
            + d[i, j, k + 1]
        )
        Ad[i, j, k] = a
        s += d[i, j, k] * a
    return s


@ti.kernel
def advance(alpha: float) -> ti.f64:
    s = ti.f64(0.0)
    for here in ti.grouped(x):
        x[here] = x[here] + alpha * d[here]
        r[here] = r[here] - alpha * Ad[here]
        s += r[here] ** 2
    return s


@ti.kernel
def turn(beta: float):
    for here in ti.grouped(r):
        d[here] = r[here] + beta * d[here]


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for here in ti.grouped(x):
        total += x[here] ** 2
    return total


def frame():
    rr = start()
    for _ in range(iterations):
        nxt = advance(rr / apply())
        turn(nxt / rr)
        rr = nxt
    return check()


run(init, frame)
