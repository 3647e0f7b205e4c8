from harness import param, rnd, run, ti

n, steps, feed = param("n", 768), 30, 0.037
first, second = (ti.Vector.field(2, ti.f32, (n, n)) for _ in range(2))


@ti.kernel
def init():
    for i, j in first:
        first[i, j] = [1, 0.5 * rnd(i * n + j, 0) if (i // 16 + j // 16) % 3 == 0 else 0]
        second[i, j] = first[i, j]


@ti.kernel
def step(old: ti.template(), new: ti.template()):
    for i, j in ti.ndrange((1, n - 1), (1, n - 1)):
        u, v = old[i, j]
        laplacian = old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1] - 4 * old[i, j]
        rate = u * v * v
        du = 0.2 * laplacian[0] - rate + feed * (1 - u)
        new[i, j] = [u + du, v + 0.1 * laplacian[1] + rate - (feed + 0.06) * v]


@ti.kernel
def check() -> ti.f64:
    total = ti.f64(0.0)
    for i, j in first:
        total += first[i, j][1] ** 2
    return total


def frame():
    for _ in range(steps // 2):
        step(first, second)
        step(second, first)
    return check()


run(init, frame)
