"""Conjugate gradients on a sparse spherical shell."""

from harness import param, rnd, run, ti

n, iterations = param("n", 256), 8
b, x, r, d, Ad = (ti.field(float) for _ in range(5))
inside = ti.field(int)
blocks = ti.root.pointer(ti.ijk, n // 8)
for f in (inside, b, x, r, d, Ad):
    blocks.dense(ti.ijk, 8).place(f)


@ti.kernel
def init():
    for i, j, k in ti.ndrange(n, n, n):
        rr = (ti.Vector([i, j, k]) - n // 2).norm_sqr()
        if (n * 25 // 64 - 12) ** 2 <= rr < (n * 25 // 64) ** 2:
            inside[i, j, k] = 1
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
        if inside[i, j, k]:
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
