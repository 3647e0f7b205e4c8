"""For each program in dsl-examples, the `param`s of a run that takes about a second unoptimized."""

SMALL = {
    "mpm88": {"n_particles": 1000, "n_grid": 32, "dt": 8e-4, "steps": 50, "frames": 6},
    "mpm3d": {"n_particles": 1000, "n_grid": 16, "dt": 8e-4, "steps": 40, "frames": 6},
}
