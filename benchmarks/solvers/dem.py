"""DEM with a radius ratio of 5, on one cell list. A sphere visits the cells within radius + large."""

from celllist import CellList
from harness import param, rnd3, run, ti

blocks, steps, small, large, dt, stiffness, damping = param("blocks", 8), 4, 0.5, 2.5, 0.002, 2e4, 10.0
wall, N = 5.0 * blocks, 126 * blocks**3 // 2
x, v, spin, force, torque = (ti.Vector.field(3, float, N) for _ in range(5))
radius, mass = ti.field(float, N), ti.field(float, N)
cells = CellList(N, int(wall / large), large)


@ti.kernel
def step():
    for p in x:
        F = mass[p] * (
            stiffness * (ti.max(radius[p] - x[p], 0) - ti.max(x[p] + radius[p] - wall, 0))
            - ti.Vector([0, 9.8, 0])
        )
        T = ti.Vector.zero(float, 3)
        lo, hi = cells.cell(x[p] - radius[p] - large), cells.cell(x[p] + radius[p] + large) + 1
        for c in ti.grouped(ti.ndrange((lo[0], hi[0]), (lo[1], hi[1]), (lo[2], hi[2]))):
            for s in range(cells.start[cells.flat(c)], cells.start[cells.flat(c) + 1]):
                q = cells.order[s]
                d = x[p] - x[q]
                overlap = radius[p] + radius[q] - d.norm()
                if overlap > 0 and q != p:
                    normal = d / d.norm()
                    m = mass[p] * mass[q] / (mass[p] + mass[q])
                    slip = v[p] - v[q] - (radius[p] * spin[p] + radius[q] * spin[q]).cross(normal)
                    push = m * ti.max(stiffness * overlap - damping * slip.dot(normal), 0)
                    sliding = slip - slip.dot(normal) * normal
                    f = push * normal - ti.min(m * damping, 0.5 * push / (sliding.norm() + 1e-9)) * sliding
                    F += f
                    T -= radius[p] * normal.cross(f)
        force[p], torque[p] = F, T
    for p in x:
        v[p] += dt * force[p] / mass[p]
        spin[p] += dt * torque[p] / (0.4 * mass[p] * radius[p] ** 2)
        x[p] += dt * v[p]


@ti.kernel
def init():
    for p in x:
        pair, k = p // 126, p % 126
        i, j = pair // (blocks**2 // 2), pair // (blocks // 2) % blocks
        corner = 5.0 * ti.Vector([i, j, pair % (blocks // 2) * 2 + (i + j + k // 125) % 2])
        radius[p] = large if k == 125 else small
        x[p] = corner + (ti.Vector([2.5] * 3) if k == 125 else 0.5 + ti.Vector([k // 25, k // 5 % 5, k % 5]))
        mass[p] = radius[p] ** 3
        v[p] = 2 * rnd3(p, 0) - 1


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for p in x:
        total += mass[p] * (v[p].norm_sqr() + 0.4 * radius[p] ** 2 * spin[p].norm_sqr())
    return total


def frame():
    for _ in range(steps):
        cells.build(x)
        step()
    return check()


run(init, frame)
