from harness import param, rnd, run_steps, ti

side, steps, most = param("side", 128), 5, 128
n = 6 * side**2
x, v, turned = (ti.Vector.field(2, ti.f32, n) for _ in range(3))
count, members = ti.field(ti.i32, (side, side)), ti.field(ti.i32, (side, side, most))


@ti.kernel
def init():
    for p in x:
        x[p] = side * ti.Vector([rnd(p, 0), rnd(p, 1)])
        v[p] = ti.Vector([rnd(p, 2), rnd(p, 3)]) - 0.3


@ti.kernel
def step():
    for cell in ti.grouped(count):
        count[cell] = 0
    for p in x:
        cell = int(x[p]) % side
        members[cell, ti.atomic_add(count[cell], 1)] = p
    for p in x:
        heading = ti.Vector([0.0, 0.0])
        for o in ti.static(ti.grouped(ti.ndrange((-1, 2), (-1, 2)))):
            cell = (int(x[p]) + o) % side
            for k in range(count[cell]):
                q = members[cell, k]
                d = x[p] - x[q]
                d -= side * ti.round(d / side)
                if d.norm_sqr() < 1:
                    heading += (1 - d.norm_sqr()) * (v[q] + 0.1 * d)
        turned[p] = heading.normalized()
    for p in x:
        v[p] = turned[p]
        x[p] = (x[p] + 0.2 * v[p]) % side


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in v:
        total += v[p].sum()
    return total


run_steps(init, step, steps, check)
