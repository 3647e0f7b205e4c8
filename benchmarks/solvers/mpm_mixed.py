"""2-D MLS-MPM with three materials at one particle per cell."""

from harness import param, rnd, run_steps, ti

n, side, steps, mu0, lam0 = param("n", 512), param("side", 384), 16, 2000.0, 1400.0
dx, dt, N = 1 / n, 2e-5 * 512 / n, side**2
volume = dx**2
x, v = (ti.Vector.field(2, float, N) for _ in range(2))
C, F = (ti.Matrix.field(2, 2, float, N) for _ in range(2))
Jp, material = ti.field(float, N), ti.field(int, N)
gv, gm = ti.Vector.field(2, float, (n, n)), ti.field(float, (n, n))


@ti.kernel
def step():
    for here in ti.grouped(gm):
        gv[here] = 0
        gm[here] = 0
    for p in x:
        one = ti.Matrix.identity(float, 2)
        Fp = (one + dt * C[p]) @ F[p]
        stress = ti.Matrix.zero(float, 2, 2)
        if material[p] == 0:
            J = Fp.determinant()
            Fp = ti.sqrt(J) * one
            stress = lam0 * J * (J - 1) * one
        else:
            U, S, V = ti.svd(Fp)
            hard = 0.3
            if material[p] == 2:
                a, b = ti.math.clamp(ti.Vector([S[0, 0], S[1, 1]]), 0.975, 1.0045)
                Jp[p] *= S[0, 0] * S[1, 1] / (a * b)
                Fp = U @ ti.Matrix([[a, 0], [0, b]]) @ V.transpose()
                hard = ti.exp(10 * (1 - Jp[p]))
            J = Fp.determinant()
            stress = hard * (2 * mu0 * (Fp - U @ V.transpose()) @ Fp.transpose() + lam0 * J * (J - 1) * one)
        F[p] = Fp
        affine = volume * (C[p] - dt * 4 / dx**2 * stress)
        base = int(x[p] / dx - 0.5)
        f = x[p] / dx - base
        w = [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]
        for o in ti.static(ti.grouped(ti.ndrange(3, 3))):
            weight = w[o[0]][0] * w[o[1]][1]
            gv[base + o] += weight * (volume * v[p] + affine @ ((o - f) * dx))
            gm[base + o] += weight * volume
    for here in ti.grouped(gm):
        if gm[here] > 0:
            u = gv[here] / gm[here] - ti.Vector([0, dt * 9.8])
            gv[here] = ti.select(((here < 3) & (u < 0)) | ((n - 3 < here) & (u > 0)), 0, u)
    for p in x:
        base = int(x[p] / dx - 0.5)
        f = x[p] / dx - base
        w = [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]
        u, A = ti.Vector.zero(float, 2), ti.Matrix.zero(float, 2, 2)
        for o in ti.static(ti.grouped(ti.ndrange(3, 3))):
            weight = w[o[0]][0] * w[o[1]][1]
            u += weight * gv[base + o]
            A += 4 / dx * weight * gv[base + o].outer_product(o - f)
        v[p], C[p] = u, A
        x[p] += dt * u


@ti.kernel
def init():
    for p in x:
        here = ti.Vector([p // side, p % side])
        x[p] = (here + (n - side) // 2 + ti.Vector([rnd(p, 0), rnd(p, 1)])) * dx
        v[p] = 2 * ti.Vector([ti.sin(20 * x[p][1]), ti.sin(16 * x[p][0]) + ti.cos(14 * x[p][1])])
        material[p] = here.sum() // 8 % 3
        F[p], Jp[p] = ti.Matrix.identity(float, 2), 1


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in x:
        total += v[p].norm_sqr()
    return total


run_steps(init, step, steps, check)
