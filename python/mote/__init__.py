"""Compiles and runs Mote programs, and exchanges their state with NumPy.

>>> sim = mote.load("mpm88", params={"n_grid": 64})
>>> sim.init()
>>> sim.frame()
>>> sim.fluid.x.numpy()
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from mote._errors import CompileError, Error, Place, RunError
from mote._kernel import Kernel
from mote._loading import Options, compile, examples, load
from mote._ranks import take_seat
from mote._simulation import Module, Simulation
from mote._state import Field, Grid, Particles, SparseGrid

__all__ = [
    "CompileError",
    "Error",
    "Field",
    "Grid",
    "Kernel",
    "Module",
    "Options",
    "Particles",
    "Place",
    "RunError",
    "Simulation",
    "SparseGrid",
    "compile",
    "examples",
    "load",
]
__version__ = version("mote-lang")

take_seat()

# A type checker would take this to mean that the package has every name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """These two import their libraries, which takes seconds."""
        if name in ("jax", "torch"):
            return import_module(f"mote.{name}")
        raise AttributeError(f"module 'mote' has no attribute {name!r}")
