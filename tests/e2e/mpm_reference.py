"""The examples' fluid MLS-MPM in NumPy and f64, written from the method's equations."""

import itertools

import numpy as np


def simulate(x, v, *, n_grid, dt, steps, bulk_modulus=400.0, gravity=9.8, wall=3):
    """Positions, velocities and volume ratios after some steps from an undeformed state."""
    count, dim = x.shape
    dx = 1 / n_grid
    shape = (n_grid,) * dim
    offsets = np.array(list(itertools.product(range(3), repeat=dim)))
    index = np.indices(shape).reshape(dim, -1).T
    affine, ratio = np.zeros((count, dim, dim)), np.ones(count)
    for _ in range(steps):
        nodes = np.floor(x / dx - 0.5).astype(int)[:, None] + offsets
        arm = nodes * dx - x[:, None]
        r = np.abs(arm) / dx
        weight = np.where(r < 0.5, 0.75 - r**2, 0.5 * (1.5 - r) ** 2).prod(axis=2)
        flat = np.ravel_multi_index(nodes.T, shape).T

        # All particles have one mass and unit density, so the mass cancels.
        push = -4 * dt / dx**2 * bulk_modulus * (ratio - 1)
        share = weight[..., None] * (v[:, None] + arm @ affine.mT + push[:, None, None] * arm)
        mass = np.bincount(flat.ravel(), weight.ravel(), len(index))
        momentum = np.stack(
            [np.bincount(flat.ravel(), s.ravel(), len(index)) for s in np.moveaxis(share, 2, 0)], 1
        )
        u = momentum / np.where(mass > 0, mass, 1)[:, None]
        u[:, 1] -= dt * gravity
        u[((index < wall) & (u < 0)) | ((index > n_grid - wall) & (u > 0))] = 0

        part = weight[..., None] * u[flat]
        v = part.sum(axis=1)
        affine = 4 / dx**2 * part.mT @ arm
        x = x + dt * v
        ratio = ratio * (1 + dt * np.trace(affine, axis1=1, axis2=2))
    return x, v, ratio
