"""2-D uGIMP with two velocity fields and contact."""

from harness import param, run_steps, ti

n, side, steps, mu, lam, width = param("n", 256), param("side", 256), 24, 2000.0, 1400.0, 0.25
dx, dt, N = 1 / n, 2e-5 * 256 / n, side**2
volume = (dx / 2) ** 2
x, v = (ti.Vector.field(2, float, N) for _ in range(2))
F, body = ti.Matrix.field(2, 2, float, N), ti.field(int, N)
gm = ti.field(float, (n, n, 2))
gv, gf, gn = (ti.Vector.field(2, float, (n, n, 2)) for _ in range(3))


@ti.func
def gimp(r):
    a, w, s = abs(r), 0.0, 0.0
    if a < width:
        w, s = 1 - (r * r + width * width) / (2 * width), -r / width
    elif a < 1 - width:
        w, s = 1 - a, -ti.math.sign(r)
    elif a < 1 + width:
        w, s = (1 + width - a) ** 2 / (4 * width), -ti.math.sign(r) * (1 + width - a) / (2 * width)
    return w, s


@ti.func
def shape(r):
    wx, sx = gimp(r[0])
    wy, sy = gimp(r[1])
    return wx * wy, ti.Vector([sx * wy, wx * sy]) / dx


@ti.kernel
def step():
    for here in ti.grouped(gm):
        gm[here] = 0
        gv[here] = 0
        gf[here] = 0
        gn[here] = 0
    for p in x:
        one = ti.Matrix.identity(float, 2)
        stress = mu * (F[p] @ F[p].transpose() - one) + lam * ti.log(F[p].determinant()) * one
        base = int(x[p] / dx - 0.5)
        for o in ti.static(ti.grouped(ti.ndrange(3, 3))):
            w, grad = shape(x[p] / dx - (base + o))
            c = ti.Vector([base[0] + o[0], base[1] + o[1], body[p]])
            gm[c] += w * volume
            gv[c] += w * volume * v[p]
            gf[c] -= volume * stress @ grad
            gn[c] += volume * grad
    for i, j in ti.ndrange(n, n):
        for b in ti.static(range(2)):
            if gm[i, j, b] > 0:
                gf[i, j, b] /= gm[i, j, b] + 1e-3 * volume
                gv[i, j, b] = gv[i, j, b] / gm[i, j, b] + dt * gf[i, j, b]
        if gm[i, j, 0] > 0 and gm[i, j, 1] > 0:
            normal = (gn[i, j, 0] - gn[i, j, 1]).normalized(1e-30)
            centre = (gm[i, j, 0] * gv[i, j, 0] + gm[i, j, 1] * gv[i, j, 1]) / (gm[i, j, 0] + gm[i, j, 1])
            if (gv[i, j, 0] - gv[i, j, 1]).dot(normal) > 0:
                for b in ti.static(range(2)):
                    change = (centre - gv[i, j, b]).dot(normal) * normal
                    gv[i, j, b] += change
                    gf[i, j, b] += change / dt
    for p in x:
        base = int(x[p] / dx - 0.5)
        u, a, L = ti.Vector.zero(float, 2), ti.Vector.zero(float, 2), ti.Matrix.zero(float, 2, 2)
        for o in ti.static(ti.grouped(ti.ndrange(3, 3))):
            w, grad = shape(x[p] / dx - (base + o))
            c = ti.Vector([base[0] + o[0], base[1] + o[1], body[p]])
            u += w * gv[c]
            a += w * gf[c]
            L += gv[c].outer_product(grad)
        v[p] += dt * a
        x[p] += dt * u
        F[p] = (ti.Matrix.identity(float, 2) + dt * L) @ F[p]


@ti.kernel
def init():
    for p in x:
        x[p] = 0.25 + (ti.Vector([p // side, p % side]) + 0.5) * dx / 2
        body[p] = 1 if p >= side**2 // 2 else 0
        v[p] = (1 - 2 * body[p]) * ti.Vector([1, 0.5])
        F[p] = ti.Matrix.identity(float, 2)


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in x:
        total += v[p].norm_sqr()
    return total


run_steps(init, step, steps, check)
