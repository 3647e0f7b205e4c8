"""XPBD cloth from a coloured edge list. Edges of one colour share no vertex, so plain stores are safe."""

from harness import param, run, ti

n, steps, sweeps, dt = param("n", 256), 8, 10, 1e-3
h, alpha, per = 1 / n, 1e-7 / dt**2, (n // 2 - 1) * (n - 2)
x, before, v = (ti.Vector.field(3, float, n * n) for _ in range(3))
w = ti.field(float, n * n)
ea, eb, rest, lam = (ti.field(t, 8 * per) for t in (int, int, float, float))


@ti.kernel
def predict():
    for p in x:
        before[p] = x[p]
        v[p][1] -= dt * 9.8 * w[p]
        x[p] += dt * v[p]
    for e in lam:
        lam[e] = 0


@ti.kernel
def solve(colour: int):
    for e in range(colour * per, (colour + 1) * per):
        a, b = ea[e], eb[e]
        d = x[a] - x[b]
        length = d.norm()
        change = (rest[e] - length - alpha * lam[e]) / (w[a] + w[b] + alpha)
        lam[e] = lam[e] + change
        x[a] = x[a] + w[a] * change / length * d
        x[b] = x[b] - w[b] * change / length * d


@ti.kernel
def finish():
    for p in x:
        v[p] = (x[p] - before[p]) / dt


@ti.kernel
def init():
    for i in x:
        x[i] = [i // n * h, 0, i % n * h]
        w[i] = 0 if i < n else 1
        v[i] = [0, w[i] * ti.sin(12 * x[i][0]) * ti.cos(9 * x[i][2]), 0]
    for e in ea:
        colour, k = e // per, e % per
        o = ti.Matrix([[1, 0], [0, 1], [1, 1], [1, -1]])[colour // 2, :]
        along, across = 2 * (k // (n - 2)) + colour % 2, 1 + k % (n - 2)
        ea[e] = across * n + along if o[0] == 0 else along * n + across
        eb[e] = ea[e] + o[0] * n + o[1]
        rest[e] = (x[ea[e]] - x[eb[e]]).norm()


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in x:
        total += v[p].norm_sqr()
    return total


def frame():
    for _ in range(steps):
        predict()
        for k in range(8 * sweeps):
            solve(k % 8)
        finish()
    return check()


run(init, frame)
