"""The dense workloads in NVIDIA Warp, whose CPU back end uses one thread.

Usage: python warp_peer.py WORKLOAD
"""

import itertools
import math
import tempfile

import numpy as np
import warp as wp

from workloads import WORKLOADS, Mpm, Solver, Sph, arguments, measure, mpm_start, sph_start

args = arguments()
wp.config.log_level = wp.LOG_WARNING
cache = tempfile.TemporaryDirectory()  # so that the first frame includes a cold compile
wp.config.kernel_cache_dir = cache.name
wp.set_module_options(
    {"fast_math": True, "enable_backward": False, "optimization_level": 3, "max_unroll": 27}
)
wp.set_device("cuda" if args.gpu else "cpu")


def mpm(w: Mpm) -> Solver:
    if w.sparse:
        raise SystemExit("this script has no sparse grid")
    dim, n, dt, solid, nodes = w.dim, w.grid, w.dt, w.solid, 3**w.dim
    mass, scale = (0.5 / n) ** dim, float(n)
    vec, mat = (wp.vec2, wp.mat22) if dim == 2 else (wp.vec3, wp.mat33)

    table = wp.types.matrix((3, dim), wp.float32)
    offsets = list(itertools.product(range(3), repeat=dim))

    @wp.func
    def splines(x: vec):
        """The flat index of the stencil's lowest node, the offset from it in cells, and the weights."""
        flat, f, s = int(0), vec(), table()
        for a in range(dim):
            corner = int(x[a] * scale - 0.5)
            t = x[a] * scale - float(corner)
            flat = flat * n + corner
            f[a] = t
            s[0, a] = 0.5 * (1.5 - t) * (1.5 - t)
            s[1, a] = 0.75 - (t - 1.0) * (t - 1.0)
            s[2, a] = 0.5 * (t - 0.5) * (t - 0.5)
        return flat, f, s

    @wp.kernel
    def scatter(
        x: wp.array(dtype=vec),
        v: wp.array(dtype=vec),
        C: wp.array(dtype=mat),
        J: wp.array(dtype=float),
        F: wp.array(dtype=mat),
        velocity: wp.array(dtype=vec),
        weight: wp.array(dtype=float),
    ):
        k = wp.tid()
        eye = wp.identity(n=dim, dtype=float)
        tau = 400.0 * (J[k] - 1.0) * eye
        if wp.static(solid):
            U, S, V = wp.svd3((eye + dt * C[k]) @ F[k])
            kept = wp.min(wp.max(S, vec(0.975)), vec(1.0075))
            volume = kept[0] * kept[1] * kept[2]
            G = U @ wp.diag(kept) @ wp.transpose(V)
            F[k] = G
            tau = 320.0 * (G - U @ wp.transpose(V)) @ wp.transpose(G) + 110.0 * volume * (volume - 1.0) * eye
        A = mass * (C[k] / scale - 4.0 * dt * scale * tau)
        at, momentum = x[k], mass * v[k]
        corner, f, s = splines(at)
        for i in range(wp.static(nodes)):
            flat = corner + wp.static(int(np.ravel_multi_index(offsets[i], (n,) * dim)))
            offset = wp.static(vec(*offsets[i])) - f
            share = s[wp.static(offsets[i][0]), 0] * s[wp.static(offsets[i][1]), 1]
            if wp.static(dim == 3):
                share *= s[wp.static(offsets[i][-1]), 2]
            wp.atomic_add(velocity, flat, share * (momentum + A @ offset))
            wp.atomic_add(weight, flat, share * mass)

    @wp.kernel
    def update(velocity: wp.array(dtype=vec), weight: wp.array(dtype=float)):
        flat = wp.tid()
        if weight[flat] > 0.0:
            u = velocity[flat] / weight[flat]
            u[1] = u[1] - dt * 9.8
            rest = flat
            for back in range(dim):
                a = dim - 1 - back
                if (rest % n < 3 and u[a] < 0.0) or (rest % n > n - 3 and u[a] > 0.0):
                    u[a] = 0.0
                rest = rest // n
            velocity[flat] = u

    @wp.kernel
    def gather(
        x: wp.array(dtype=vec),
        v: wp.array(dtype=vec),
        C: wp.array(dtype=mat),
        J: wp.array(dtype=float),
        velocity: wp.array(dtype=vec),
    ):
        k = wp.tid()
        at, u, B = x[k], vec(), mat()
        corner, f, s = splines(at)
        for i in range(wp.static(nodes)):
            flat = corner + wp.static(int(np.ravel_multi_index(offsets[i], (n,) * dim)))
            offset = wp.static(vec(*offsets[i])) - f
            share = s[wp.static(offsets[i][0]), 0] * s[wp.static(offsets[i][1]), 1]
            if wp.static(dim == 3):
                share *= s[wp.static(offsets[i][-1]), 2]
            part = share * velocity[flat]
            u += part
            B += wp.outer(part, offset)
        v[k] = u
        C[k] = 4.0 * scale * B
        x[k] = at + dt * u
        J[k] = J[k] * (1.0 + dt * 4.0 * scale * wp.trace(B))

    count = w.particles
    x, v = (wp.array(values, dtype=vec) for values in mpm_start(w, args.presorted))
    C, J = wp.zeros(count, dtype=mat), wp.ones(count, dtype=float)
    F = wp.array(np.tile(np.eye(dim, dtype=np.float32), (count, 1, 1)), dtype=mat)
    velocity, weight = wp.zeros(n**dim, dtype=vec), wp.zeros(n**dim, dtype=float)

    def frame() -> None:
        for _ in range(w.steps):
            velocity.zero_()
            weight.zero_()
            wp.launch(scatter, count, [x, v, C, J, F, velocity, weight])
            wp.launch(update, n**dim, [velocity, weight])
            wp.launch(gather, count, [x, v, C, J, velocity])
        wp.synchronize()

    return frame, lambda: (x.numpy(), v.numpy())


def sph(w: Sph) -> Solver:
    count, spacing = w.side**3, 0.5 / w.side
    h, mass, sound = 1.2 * spacing, 1000 * spacing**3, 30.0
    dt, norm = 0.25 * h / sound, 1 / (math.pi * h**3)
    vectors, scalars = wp.array(dtype=wp.vec3), wp.array(dtype=float)

    @wp.kernel
    def density(table: wp.uint64, x: vectors, rho: scalars, load: scalars):
        i = wp.hash_grid_point_id(table, wp.tid())
        at, total = x[i], float(0.0)
        for j in wp.hash_grid_query(table, at, 2.0 * h):
            r2 = wp.length_sq(at - x[j])
            if r2 < 4.0 * h * h:
                far, close = 2.0 - wp.sqrt(r2) / h, wp.max(1.0 - wp.sqrt(r2) / h, 0.0)
                total += 0.25 * far * far * far - close * close * close
        value = mass * norm * total
        rho[i] = value
        load[i] = wp.max(1000.0 * sound * sound / 7.0 * (wp.pow(value / 1000.0, 7.0) - 1.0), 0.0) / (
            value * value
        )

    @wp.kernel
    def forces(table: wp.uint64, x: vectors, v: vectors, rho: scalars, load: scalars, accel: vectors):
        i = wp.hash_grid_point_id(table, wp.tid())
        at, push = x[i], wp.vec3(0.0, -9.8, 0.0)
        for j in wp.hash_grid_query(table, at, 2.0 * h):
            d = at - x[j]
            r2 = wp.length_sq(d)
            if r2 > 0.0 and r2 < 4.0 * h * h:
                r = wp.sqrt(r2)
                far, close = 2.0 - r / h, wp.max(1.0 - r / h, 0.0)
                slope = norm / h * (3.0 * close * close - 0.75 * far * far)
                closing = wp.min(wp.dot(v[i] - v[j], d), 0.0)
                drag = -0.2 * sound * h * closing / ((r2 + 0.01 * h * h) * (rho[i] + rho[j]))
                push -= mass * (load[i] + load[j] + drag) * slope / r * d
        accel[i] = push

    @wp.kernel
    def advance(x: vectors, v: vectors, accel: vectors):
        i = wp.tid()
        u = v[i] + dt * accel[i]
        moved = x[i] + dt * u
        for a in range(3):
            if moved[a] < 0.0 or moved[a] > 1.0:
                u[a] = 0.0
        v[i] = u
        x[i] = wp.min(wp.max(moved, wp.vec3(0.0)), wp.vec3(1.0))

    x = wp.array(sph_start(w), dtype=wp.vec3)
    v, accel = wp.zeros_like(x), wp.zeros_like(x)
    rho, load = wp.zeros(count, dtype=float), wp.zeros(count, dtype=float)
    table = wp.HashGrid(*[int(1 / (2 * h)) + 2] * 3)

    def frame() -> None:
        for _ in range(w.steps):
            table.build(x, 2 * h)
            wp.launch(density, count, [table.id, x, rho, load])
            wp.launch(forces, count, [table.id, x, v, rho, load, accel])
            wp.launch(advance, count, [x, v, accel])
        wp.synchronize()

    return frame, lambda: (x.numpy(), v.numpy())


workload = WORKLOADS[args.workload]
measure(args, "warp", mpm(workload) if isinstance(workload, Mpm) else sph(workload))
