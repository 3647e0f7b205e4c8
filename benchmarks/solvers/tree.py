"""A bounding-volume tree walked with a stack."""

from harness import param, rnd3, run, ti

count, leaves = param("count", 200_000), 64**3
low, high = (ti.Vector.field(3, float, 2 * leaves) for _ in range(2))
x, depth = ti.Vector.field(3, float, count), ti.field(float, count)


@ti.kernel
def init():
    for k in range(leaves):
        here = ti.Vector([0, 0, 0])
        for bit in range(6):
            here += ((k >> (3 * bit + ti.Vector([0, 1, 2]))) & 1) << bit
        low[leaves + k] = here + rnd3(k, 0) - 0.7
        high[leaves + k] = here + rnd3(k, 0) + 0.7
    ti.loop_config(serialize=True)
    for j in range(1, leaves):
        k = leaves - j
        low[k] = ti.min(low[2 * k], low[2 * k + 1])
        high[k] = ti.max(high[2 * k], high[2 * k + 1])
    for p in x:
        x[p] = 64 * rnd3(p, 3)


@ti.kernel
def frame() -> ti.f64:
    total = ti.f64(0.0)
    for p in x:
        stack, top, d = ti.Vector.one(int, 32), 1, 0.0
        while top > 0:
            top -= 1
            k = stack[top]
            if (low[k] <= x[p]).all() and (x[p] <= high[k]).all():
                if k >= leaves:
                    d += ti.max(0.7 - (x[p] - 0.5 * (low[k] + high[k])).norm(), 0)
                else:
                    stack[top] = 2 * k
                    stack[top + 1] = 2 * k + 1
                    top += 2
        depth[p] = d
        total += d
    return total


run(init, frame)
