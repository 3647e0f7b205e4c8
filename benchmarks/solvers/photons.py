from harness import param, rnd, rnd3, run, ti

count, n = param("count", 100_000), 64
absorbs, dose = (ti.field(ti.f32, (n, n, n)) for _ in range(2))


@ti.kernel
def init():
    for at in ti.grouped(absorbs):
        absorbs[at] = 0.1 + 0.1 * ((at // 8).sum() % 2)


@ti.kernel
def frame() -> ti.f64:
    for at in ti.grouped(dose):
        dose[at] = 0
    for packet in range(count):
        x, direction = ti.Vector([n / 2, n / 2, 0.5]), ti.Vector([0.0, 0.0, 1.0])
        energy, draw = 1.0, 64 * packet
        while energy > 0.01:
            x -= 3 * ti.log(1 - rnd(draw, 0)) * direction
            if x.min() < 0 or x.max() >= n:
                break
            cell = int(x)
            dose[cell] += energy * absorbs[cell]
            energy *= 1 - absorbs[cell]
            direction = (direction + 2 * rnd3(draw, 1) - 1).normalized()
            draw += 1
    total = ti.f64(0.0)
    for at in ti.grouped(dose):
        total += dose[at] * at[2]
    return total


run(init, frame)
