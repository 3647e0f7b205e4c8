"""Multigrid V-cycles, red-black Gauss-Seidel, with ghost layers."""

from harness import param, rnd, run, ti

n, cycles, levels = param("n", 128), 4, 5
z = [ti.field(float, ((n >> level) + 2,) * 3, offset=(-1, -1, -1)) for level in range(levels)]
r = [ti.field(float, (n >> level,) * 3) for level in range(levels)]


@ti.func
def around(z: ti.template(), here):
    i, j, k = here
    return z[i - 1, j, k] + z[i + 1, j, k] + z[i, j - 1, k] + z[i, j + 1, k] + z[i, j, k - 1] + z[i, j, k + 1]


@ti.kernel
def relax(level: ti.template(), colour: int):
    for here in ti.grouped(r[level]):
        if here.sum() & 1 == colour:
            z[level][here] = (r[level][here] + around(z[level], here)) / 6


@ti.kernel
def restrict(level: ti.template()):
    for here in ti.grouped(r[level]):
        r[level + 1][here // 2] += 0.25 * (r[level][here] - 6 * z[level][here] + around(z[level], here))


@ti.kernel
def prolong(level: ti.template()):
    for here in ti.grouped(r[level]):
        z[level][here] = z[level][here] + z[level + 1][here // 2]


def smooth(level, sweeps):
    for _ in range(sweeps):
        relax(level, 0)
        relax(level, 1)


def cycle(level):
    if level == levels - 1:
        return smooth(level, 10)
    smooth(level, 2)
    z[level + 1].fill(0)
    r[level + 1].fill(0)
    restrict(level)
    cycle(level + 1)
    prolong(level)
    smooth(level, 2)


@ti.kernel
def init():
    for i, j, k in r[0]:
        r[0][i, j, k] = rnd((i * n + j) * n + k, 0) - 0.5


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for here in ti.grouped(r[0]):
        total += z[0][here] ** 2
    return total


def frame():
    z[0].fill(0)
    for _ in range(cycles):
        cycle(0)
    return check()


run(init, frame)
