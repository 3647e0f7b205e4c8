"""Kernels as differentiable functions of JAX's arrays.

>>> loss = mote.jax.function(sim.dloss)
>>> jax.jit(jax.value_and_grad(loss))(throw, mass)
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from mote._differentiable import Differentiable, Layout, Start, missing_library
from mote._kernel import Kernel
from mote._types import Array

try:
    import jax
except ModuleNotFoundError as error:
    raise missing_library("jax") if error.name == "jax" else error from None

__all__ = ["function"]

_Arrays: TypeAlias = list[Any]
_Arguments: TypeAlias = Mapping[str, Any]


def function(kernel: Kernel) -> Callable[..., Any]:
    """Wraps a `gradient` kernel for reverse mode, or a `tangent` kernel for forward mode.

    The function takes the `wrt` inputs by position, and the kernel's arguments by name. It gives the float
    result and then the `of` outputs, as a tuple if there are several. It starts from the simulation's state
    at the call, which under `jit` is when it is traced, and leaves that as it is.
    """
    differentiable = Differentiable(kernel)
    mode = _reverse if differentiable.kernel._is_gradient else _forward

    def call(*inputs: Any, **arguments: Any) -> Any:
        arrays = [_array(each) for each in inputs]
        start = differentiable.start([array.shape for array in arrays])
        kernel._bind((), arguments)
        arrays = [
            array.astype(_dtype(layout)) if array.dtype != _dtype(layout) else array
            for array, layout in zip(arrays, start.inputs, strict=True)
        ]
        # Through JAX a constant would be rounded to 32 bits.
        constants = {name: np.array(value) for name, value in arguments.items() if not _is_traced(value)}
        traced = {name: _array(value) for name, value in arguments.items() if name not in constants}
        outputs = mode(_Call(differentiable, start, constants), arrays, traced)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    return call


def _is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def _array(value: Any) -> Any:
    if isinstance(value, jax.Array):
        return value
    return jax.numpy.asarray(value) if _is_traced(value) else np.array(value)


def _dtype(layout: Layout) -> Any:
    return jax.dtypes.canonicalize_dtype(layout.dtype)


class _Call:
    def __init__(self, function: Differentiable, start: Start, constants: _Arguments) -> None:
        self.function, self.start, self._constants = function, start, constants

    def on_host(
        self,
        method: Callable[..., list[Array]],
        layouts: Sequence[Layout],
        inputs: _Arrays,
        arguments: _Arguments,
        *others: _Arrays,
    ) -> _Arrays:
        dtypes = list(map(_dtype, layouts))

        def run(*operands: Any) -> list[Array]:
            inputs, arguments, *others = jax.tree.map(np.asarray, operands)
            return list(map(np.asarray, method(inputs, {**self._constants, **arguments}, *others), dtypes))

        operands = (inputs, arguments, *others)
        # Outside `jit`, a callback would be compiled anew at each call, and would hide Mote's exceptions.
        if not _is_traced(operands):
            return list(jax.device_put(run(*operands)))
        shapes = list(map(jax.ShapeDtypeStruct, [layout.shape for layout in layouts], dtypes))
        return list(jax.pure_callback(run, shapes, *operands, vmap_method="sequential"))


def _values(call: _Call, inputs: _Arrays, arguments: _Arguments) -> _Arrays:
    return call.on_host(call.start.values, call.start.outputs, inputs, arguments)


def _way_out(call: _Call, marked_inputs: _Arrays, marked_arguments: _Arguments) -> tuple[_Arrays, Any]:
    for name, argument in marked_arguments.items():
        if argument.perturbed:
            raise call.function.constant_argument(name)
    start = call.start
    inputs, arguments = jax.custom_derivatives.custom_vjp_primal_tree_values(
        (marked_inputs, marked_arguments)
    )
    if not start.is_loss:
        return _values(call, inputs, arguments), (inputs, arguments)
    loss, *gradient = call.on_host(start.values_and_gradient, start.outputs + start.inputs, inputs, arguments)
    return [loss], gradient


def _way_back(call: _Call, kept: Any, weights: _Arrays) -> tuple[_Arrays, None]:
    start, weights = call.start, _fill_zeros(weights)
    if start.is_loss:
        return [(weights[0].reshape(()) * each).astype(each.dtype) for each in kept], None
    inputs, arguments = kept
    return call.on_host(start.pull_back, start.inputs, inputs, arguments, weights), None


def _with_tangents(call: _Call, primals: Any, tangents: Any) -> tuple[_Arrays, _Arrays]:
    (inputs, arguments), (directions, of_arguments) = primals, tangents
    for name, tangent in of_arguments.items():
        if not _is_zero(tangent) and tangent.dtype != jax.dtypes.float0:
            raise call.function.constant_argument(name)
    outputs = call.start.outputs
    both = call.on_host(
        call.start.values_and_tangents, outputs + outputs, inputs, arguments, _fill_zeros(directions)
    )
    # `jacfwd` maps over the tangents, and needs values that are seen not to depend on them.
    values = _values(call, inputs, arguments) if _is_traced(directions) else both[: len(outputs)]
    return values, both[len(outputs) :]


def _is_zero(value: Any) -> bool:
    return isinstance(value, jax.custom_derivatives.SymbolicZero)


def _fill_zeros(arrays: _Arrays) -> _Arrays:
    return [np.zeros(each.shape, each.dtype) if _is_zero(each) else each for each in arrays]


# Symbolic zeros show whether a derivative by one of the kernel's arguments is asked for.
_reverse = jax.custom_vjp(_values, nondiff_argnums=(0,))
_reverse.defvjp(_way_out, _way_back, symbolic_zeros=True)
_forward = jax.custom_jvp(_values, nondiff_argnums=(0,))
_forward.defjvp(_with_tangents, symbolic_zeros=True)
