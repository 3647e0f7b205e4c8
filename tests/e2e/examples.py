"""For each program in dsl-examples, the `param`s of a run that takes about a second unoptimized."""

SMALL = {
    "mpm88": {"n_particles": 1000, "n_grid": 32, "dt": 8e-4, "steps": 50, "frames": 6},
    "mpm3d": {"n_particles": 1000, "n_grid": 16, "dt": 8e-4, "steps": 40, "frames": 6},
    "sph_dam_break": {"n": 10, "length": 1.5, "lid": 0.9, "frames": 10},
    "sph_taylor_green": {"n": 20, "frames": 5},
    "sph_tensile": {"tables": "false", "frames": 100},
    "sph_plate": {"n": 4, "frames": 5},
    "dem": {"n": 100, "across": 4, "frames": 10},
    "mpm_materials": {"n_grid": 32, "frames": 16},
    "mpm_sand_column": {"n_high": 8, "frames": 10},
    "mpm_jets": {"n_radius": 2, "sink": -0.2, "frames": 16},
    "mpm_quake": {"n_wide": 2, "frames": 8},
    "mpm_melt": {"n_high": 6, "frames": 12},
    "mpm_sph_coupled": {"n_thick": 1, "frames": 15},
    "sph_obstacle": {"spacing": 0.11, "samples": 2, "frames": 4},
    "sph_floating": {"spacing": 0.04, "frames": 5},
    "mpm_slope": {"n_high": 4, "frames": 2},
    "mpm_refine": {"n": 16, "refine_at": 0.05, "frames": 10},
    "mpm_landslide": {"dx": 4, "frames": 5},
    "flip": {"n_grid": 16, "frames": 15},
}
