"""The workloads in Taichi. Usage: python taichi_peer.py WORKLOAD"""

import math

import taichi as ti

from workloads import WORKLOADS, Mpm, Solver, Sph, arguments, measure, mpm_start, sph_start

args = arguments()
ti.init(
    arch=ti.cuda if args.gpu else ti.cpu,
    cpu_max_num_threads=args.threads,
    offline_cache=False,
    log_level=ti.ERROR,
    enable_fallback=False,
)


def mpm(w: Mpm) -> Solver:
    dim, n, dt = w.dim, w.grid, w.dt
    mass = (0.5 / n) ** dim
    vec, mat = ti.types.vector(dim, float), ti.types.matrix(dim, dim, float)
    members = {"x": vec, "v": vec, "C": mat, "J": float} | ({"F": mat} if w.solid else {})
    body = ti.Struct.field(members, shape=w.particles)
    velocity, weight = ti.Vector.field(dim, float), ti.field(float)
    axes = ti.ij if dim == 2 else ti.ijk
    top = ti.root.pointer(axes, n // 8) if w.sparse else ti.root
    top.dense(axes, 8 if w.sparse else n).place(velocity, weight)
    eye = ti.Matrix([[float(r == c) for c in range(dim)] for r in range(dim)])

    @ti.func
    def splines(x):
        corner = ti.floor(x * n - 0.5, int)
        f = x * n - corner
        return corner, f, ti.Matrix.rows([0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2])

    @ti.func
    def kirchhoff_stress(k):
        tau = 400.0 * (body[k].J - 1) * eye
        if ti.static(w.solid):
            U, S, V = ti.svd((eye + dt * body[k].C) @ body[k].F)
            volume = 1.0
            for a in ti.static(range(dim)):
                S[a, a] = ti.min(ti.max(S[a, a], 0.975), 1.0075)
                volume *= S[a, a]
            F = U @ S @ V.transpose()
            body[k].F = F
            tau = 2 * 160.0 * (F - U @ V.transpose()) @ F.transpose() + 110.0 * volume * (volume - 1) * eye
        return tau

    @ti.kernel
    def step():
        if ti.static(not w.sparse):
            for node in ti.grouped(weight):
                velocity[node], weight[node] = vec(0), 0
        for k in body:
            corner, f, s = splines(body[k].x)
            A = mass * (body[k].C / n - 4 * dt * n * kirchhoff_stress(k))
            momentum = mass * body[k].v
            for o in ti.static(ti.grouped(ti.ndrange(*[3] * dim))):
                share = 1.0
                for a in ti.static(range(dim)):
                    share *= s[o[a], a]
                velocity[corner + o] += share * (momentum + A @ (o - f))
                weight[corner + o] += share * mass
        for node in ti.grouped(weight):
            if weight[node] > 0:
                u = velocity[node] / weight[node]
                u[1] -= dt * 9.8
                velocity[node] = ti.select(((node < 3) & (u < 0)) | ((node > n - 3) & (u > 0)), 0, u)
        for k in body:
            corner, f, s = splines(body[k].x)
            u, B = vec(0), mat(0)
            for o in ti.static(ti.grouped(ti.ndrange(*[3] * dim))):
                share = 1.0
                for a in ti.static(range(dim)):
                    share *= s[o[a], a]
                part = share * velocity[corner + o]
                u += part
                B += part.outer_product(o - f)
            body[k].v, body[k].C = u, 4 * n * B
            body[k].x += dt * u
            body[k].J *= 1 + dt * 4 * n * B.trace()

    for field, values in zip((body.x, body.v), mpm_start(w, args.presorted), strict=True):
        field.from_numpy(values)
    body.J.fill(1)
    if w.solid:
        body.F.fill(eye)

    def frame() -> None:
        for _ in range(w.steps):
            if w.sparse:
                top.deactivate_all()
            step()
        ti.sync()

    return frame, lambda: (body.x.to_numpy(), body.v.to_numpy())


def sph(w: Sph) -> Solver:
    count, spacing = w.side**3, 0.5 / w.side
    h, mass, sound = 1.2 * spacing, 1000 * spacing**3, 30.0
    dt, norm, cells = 0.25 * h / sound, 1 / (math.pi * h**3), int(1 / (2 * h))
    x, v, sorted_x, sorted_v = (ti.Vector.field(3, float, count) for _ in range(4))
    rho, load = ti.field(float, count), ti.field(float, count)
    rank, first = ti.field(int, count), ti.field(int, cells**3 + 1)

    @ti.func
    def cell_of(at):
        return ti.min(int(at * cells), cells - 1)

    @ti.func
    def flat(c):
        return (c[0] * cells + c[1]) * cells + c[2]

    @ti.func
    def row(c, a, b):
        """The slots of three consecutive cells, which are contiguous after sorting."""
        begin, end = 0, 0
        if 0 <= c[0] + a < cells and 0 <= c[1] + b < cells:
            begin = first[flat(ti.Vector([c[0] + a, c[1] + b, ti.max(c[2] - 1, 0)]))]
            end = first[flat(ti.Vector([c[0] + a, c[1] + b, ti.min(c[2] + 1, cells - 1)])) + 1]
        return begin, end

    @ti.kernel
    def step():
        for c in first:
            first[c] = 0
        for i in x:
            rank[i] = ti.atomic_add(first[flat(cell_of(x[i])) + 1], 1)
        ti.loop_config(serialize=True)
        for c in range(cells**3):
            first[c + 1] += first[c]
        for i in x:
            slot = first[flat(cell_of(x[i]))] + rank[i]
            sorted_x[slot], sorted_v[slot] = x[i], v[i]
        for i in x:
            at, total = sorted_x[i], 0.0
            for a, b in ti.ndrange((-1, 2), (-1, 2)):
                begin, end = row(cell_of(at), a, b)
                for j in range(begin, end):
                    r2 = (at - sorted_x[j]).norm_sqr()
                    if r2 < 4 * h * h:
                        q = ti.sqrt(r2) / h
                        total += 0.25 * (2 - q) ** 3 - ti.max(1 - q, 0) ** 3
            rho[i] = mass * norm * total
            load[i] = ti.max(1000 * sound**2 / 7 * ((rho[i] / 1000) ** 7 - 1), 0) / rho[i] ** 2
        for i in x:
            at, push = sorted_x[i], ti.Vector([0.0, -9.8, 0.0])
            for a, b in ti.ndrange((-1, 2), (-1, 2)):
                begin, end = row(cell_of(at), a, b)
                for j in range(begin, end):
                    d = at - sorted_x[j]
                    r2 = d.norm_sqr()
                    if 0 < r2 < 4 * h * h:
                        r = ti.sqrt(r2)
                        slope = norm / h * (3 * ti.max(1 - r / h, 0) ** 2 - 0.75 * (2 - r / h) ** 2)
                        closing = ti.min((sorted_v[i] - sorted_v[j]).dot(d), 0)
                        drag = -0.2 * sound * h * closing / ((r2 + 0.01 * h * h) * (rho[i] + rho[j]))
                        push -= mass * (load[i] + load[j] + drag) * slope / r * d
            u = sorted_v[i] + dt * push
            moved = at + dt * u
            v[i] = ti.select((moved < 0) | (moved > 1), 0, u)
            x[i] = ti.min(ti.max(moved, 0), 1)

    x.from_numpy(sph_start(w))

    def frame() -> None:
        for _ in range(w.steps):
            step()
        ti.sync()

    return frame, lambda: (x.to_numpy(), v.to_numpy())


workload = WORKLOADS[args.workload]
measure(args, "taichi", mpm(workload) if isinstance(workload, Mpm) else sph(workload))
