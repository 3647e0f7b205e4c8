"""A `gradient` or `tangent` kernel as a pure function of NumPy arrays: what PyTorch and JAX share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from _mote import SavedState
from mote._errors import Error
from mote._kernel import DerivedKernel, Kernel
from mote._state import Field
from mote._types import Array, Shape

Arrays: TypeAlias = Sequence[Array]

# Seeds are divided by the loss's weight. Beyond this ratio they might overflow on the way back.
_LARGEST_SEED_RATIO = 2.0**40


class Layout(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]


class Differentiable:
    """Its inputs are the kernel's `wrt`. Its outputs are the results that have derivatives, and then `of`."""

    def __init__(self, kernel: Kernel) -> None:
        if not isinstance(kernel, DerivedKernel):
            name = kernel._name if isinstance(kernel, Kernel) else "loss"
            raise TypeError(
                f"{kernel!r:.80} has no derivatives; declare `kernel d = gradient({name}, wrt = [...])` "
                "in the program, and pass `sim.d`"
            )
        self.kernel = kernel
        types = [result.type for result, _ in kernel._primal._results]
        has_loss = sum(type_.size for type_ in types) == 1
        self.results = {
            position: Layout(type_.shape, type_.dtype)
            for position, type_ in enumerate(types)
            if type_.dtype.kind == "f" and (has_loss or not kernel._is_gradient)
        }
        self._latest: Start | None = None

    def start(self, shapes: Sequence[Shape]) -> "Start":
        """Begins a call, whose inputs have these shapes, from the simulation's present state."""
        session, wrt = self.kernel._session, self.kernel._wrt
        if len(shapes) != len(wrt):
            raise TypeError(
                f"`{self.kernel._name}` takes its inputs {', '.join(field._type.label for field in wrt)} by "
                f"position and its arguments by name, but is given {len(shapes)} by position"
            )
        with session.lock:
            state = session.save_state()
            if self._latest is None or self._latest.state is not state:
                self._latest = Start(self, state)
            start = self._latest
        for field, given, expected in zip(wrt, shapes, start.inputs, strict=True):
            if tuple(given) != expected.shape:
                raise ValueError(f"{field._type.label} takes the shape {expected.shape}, not {tuple(given)}")
        return start

    def constant_argument(self, name: str) -> TypeError:
        return TypeError(
            f"argument `{name}` of `{self.kernel._name}` has no derivative; "
            "make it a `var` and list that under `wrt`, or pass a constant"
        )


class Start:
    """Runs the kernel from one state, whatever the simulation holds by then, and leaves that alone."""

    def __init__(self, function: Differentiable, state: SavedState) -> None:
        self.state = state
        self._kernel, self._results = function.kernel, function.results
        wrt, of = self._kernel._wrt, self._kernel._of
        self.inputs = [Layout(field.shape, field.dtype) for field in wrt]
        self.outputs = [*self._results.values(), *(Layout(field.shape, field.dtype) for field in of)]
        self._elements = {table: table.read_indices() for table in {field._table for field in (*wrt, *of)}}
        # The gradient of a lone loss needs no seed, so it can be taken along with the value.
        self.is_loss = self._kernel._is_gradient and not of

    def values(self, inputs: Arrays, arguments: Mapping[str, Any]) -> list[Array]:
        # Calling `init` may start afresh, which its derivative does not.
        primal = self._kernel if self._kernel._primal._name == "init" else self._kernel._primal
        with self._kernel._session.borrow(self.state):
            return self._read_outputs(self._run(primal, inputs, arguments))

    def values_and_gradient(self, inputs: Arrays, arguments: Mapping[str, Any]) -> list[Array]:
        """The loss, and then its derivative by each input. Needs `is_loss`."""
        with self._kernel._session.borrow(self.state):
            return self._read_outputs(self._run(self._kernel, inputs, arguments)) + self._read_gradient()

    def values_and_tangents(
        self, inputs: Arrays, arguments: Mapping[str, Any], tangents: Arrays
    ) -> list[Array]:
        """The outputs, and then their derivatives along the inputs' tangents."""
        kernel = self._kernel
        with kernel._session.borrow(self.state):
            for field, tangent in zip(kernel._wrt, tangents, strict=True):
                field.tangent = tangent
            results = self._run(kernel, inputs, arguments)
            derivatives = results[len(kernel._primal._results) :]
            return [
                *self._read_outputs(results),
                *map(np.asarray, derivatives, [layout.dtype for layout in self._results.values()]),
                *(self._read_output(field.tangent) for field in kernel._of),
            ]

    def pull_back(self, inputs: Arrays, arguments: Mapping[str, Any], weights: Arrays) -> list[Array]:
        """The gradient of the sum of the outputs, each times its weights."""

        def gradient(scale: float) -> list[Array]:
            with self._kernel._session.borrow(self.state):
                for field, seed in zip(self._kernel._of, seeds, strict=True):
                    field.grad = seed if scale == 1 else seed * np.float64(scale)
                self._run(self._kernel, inputs, arguments)
                return self._read_gradient()

        seeds = weights[len(self._results) :]
        if not self._results:
            return gradient(1)
        # The kernel always gives the loss the weight 1.
        weight = weights[0].item()
        largest_seed = max(map(_largest, seeds), default=0)
        if largest_seed == 0:
            return [weight * each for each in gradient(1)]
        if largest_seed < _LARGEST_SEED_RATIO * abs(weight):
            return [weight * each for each in gradient(1 / weight)]

        # The loss's share is taken out again. It must not dwarf that of the seeds, or their digits are lost.
        of_loss, scale = gradient(0), 1 / largest_seed
        of_seeds = list(map(np.subtract, gradient(scale), of_loss))
        excess = max(map(_excess, of_loss, of_seeds))
        if excess > 2:
            scale *= excess
            of_seeds = list(map(np.subtract, gradient(scale), of_loss))
        return [weight * a + b / scale for a, b in zip(of_loss, of_seeds, strict=True)]

    def _run(self, kernel: Kernel, inputs: Arrays, arguments: Mapping[str, Any]) -> tuple[Any, ...]:
        for field, value in zip(self._kernel._wrt, inputs, strict=True):
            field._set(value)
        results = kernel(**arguments)
        return results if isinstance(results, tuple) else (results,)

    def _read_outputs(self, results: Sequence[Any]) -> list[Array]:
        values = [np.asarray(results[position], layout.dtype) for position, layout in self._results.items()]
        return values + [self._read_output(field) for field in self._kernel._of]

    def _read_output(self, field: Field) -> Array:
        elements, values = field._read()
        if not np.array_equal(elements, self._elements[field._table]):
            raise Error(
                f"`{self._kernel._name}` changes which elements `{field._table.name}` has, so "
                f"{field._type.label} cannot be an output; make them before the call, or return a loss"
            )
        return values

    def _read_gradient(self) -> list[Array]:
        return [self._read_first_elements(field.grad) for field in self._kernel._wrt]

    def _read_first_elements(self, field: Field) -> Array:
        """Leaves out the particles or cells that the kernel has added."""
        elements, values = field._read()
        first = self._elements[field._table]
        if np.array_equal(elements, first):
            return values
        row = np.dtype((np.void, elements.itemsize * field._table.rank))
        values = values[np.isin(elements.view(row), first.view(row))]
        if len(values) * field._table.rank != len(first):
            raise Error(
                f"`{self._kernel._name}` removes elements of `{field._table.name}`, so "
                f"{field._type.label} has no entries for them; keep the input in a grid or a set of its own"
            )
        return values


def _largest(array: Array) -> float:
    return float(np.abs(array).max(initial=0))


def _excess(large: Array, small: Array) -> float:
    """How many times larger the first is. Rounding may have hidden the second altogether."""
    size = _largest(large)
    return size / max(_largest(small), size / _LARGEST_SEED_RATIO) if 0 < size < math.inf else 0


def missing_library(name: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(
        f"`mote.{name}` needs the package `{name}`; install it with `pip install 'mote-lang[{name}]'`",
        name=name,
    )
