"""Compiles and runs Mote programs, and exchanges their state with NumPy.

>>> sim = mote.load("mpm88", params={"n_grid": 64})
>>> sim.init()
>>> sim.frame()
>>> sim.fluid.x.numpy()
"""

from importlib.metadata import version

from mote._errors import CompileError, Error, Place, RunError
from mote._kernel import Kernel
from mote._loading import Options, compile, examples, load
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
