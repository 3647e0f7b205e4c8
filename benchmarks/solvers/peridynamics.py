from harness import param, rnd, run_steps, ti

n, steps, most, dt = param("n", 200), 10, 36, 0.05
x, u, v = (ti.Vector.field(2, ti.f32, n * n) for _ in range(3))
count, bonds = ti.field(ti.i32, n * n), ti.field(ti.i32, (n * n, most))


@ti.kernel
def init():
    for p in x:
        x[p] = [p // n, p % n]
        v[p] = 0.02 * ti.Vector([ti.math.sign(x[p][0] - n / 2 + 0.5), rnd(p, 0) - 0.5])
        for a, b in ti.ndrange((-3, 4), (-3, 4)):
            i, j = p // n + a, p % n + b
            if 0 < a * a + b * b <= 10 and 0 <= i < n and 0 <= j < n:
                bonds[p, count[p]] = i * n + j
                count[p] = count[p] + 1


@ti.kernel
def step():
    for p in x:
        force = ti.Vector([0.0, 0.0])
        for k in range(count[p]):
            q = bonds[p, k]
            if q >= 0:
                now = x[q] - x[p] + u[q] - u[p]
                stretch = now.norm() / (x[q] - x[p]).norm() - 1
                if stretch > 0.01:
                    bonds[p, k] = -1
                else:
                    force += stretch * now / now.norm()
        v[p] = v[p] + dt * force
    for p in x:
        u[p] = u[p] + dt * v[p]


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in v:
        total += v[p].norm_sqr()
    return total


run_steps(init, step, steps, check)
