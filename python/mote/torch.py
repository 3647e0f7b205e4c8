"""Kernels as differentiable functions of PyTorch's tensors.

>>> loss = mote.torch.function(sim.dloss)
>>> loss(throw, mass).backward()
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from mote._differentiable import Arrays, Differentiable, Start, missing_library
from mote._kernel import Kernel
from mote._types import Array

try:
    import torch
except ModuleNotFoundError as error:
    raise missing_library("torch") if error.name == "torch" else error from None

__all__ = ["function"]


def function(kernel: Kernel) -> Callable[..., Any]:
    """Wraps a `gradient` kernel for reverse mode, or a `tangent` kernel for forward mode.

    The function takes the `wrt` inputs by position, and the kernel's arguments by name. It gives the float
    result and then the `of` outputs, as a tuple if there are several. It starts from the simulation's state
    at the call, and leaves that as it is.
    """
    differentiable = Differentiable(kernel)

    def call(*inputs: Any, **arguments: Any) -> Any:
        tensors = [each if torch.is_tensor(each) else torch.from_numpy(np.array(each)) for each in inputs]
        start = differentiable.start([tensor.shape for tensor in tensors])
        for name, value in arguments.items():
            if torch.is_tensor(value):
                if value.requires_grad or torch.autograd.forward_ad.unpack_dual(value).tangent is not None:
                    raise differentiable.constant_argument(name)
                value = value.tolist()
            arguments[name] = np.array(value)
        wants_gradient = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
        outputs = _Node.apply(_Call(differentiable, start, arguments, wants_gradient), *tensors)
        return outputs[0] if len(outputs) == 1 else outputs

    return call


def _arrays(tensors: Sequence[torch.Tensor]) -> list[Array]:
    return [(each.float() if each.dtype == torch.bfloat16 else each).numpy(force=True) for each in tensors]


class _Call:
    """What one call keeps for its derivatives. Nothing that the caller changes later reaches it."""

    def __init__(
        self, function: Differentiable, start: Start, arguments: Mapping[str, Any], wants_gradient: bool
    ) -> None:
        self._kernel, self._start, self._arguments = function.kernel, start, arguments
        self._takes_gradient = wants_gradient and start.is_loss

    def run(self, tensors: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        self._devices = [tensor.device for tensor in tensors]
        if self._takes_gradient:
            loss, *self._gradient = self._start.values_and_gradient(_arrays(tensors), self._arguments)
            # The state may be large, and the graph may live long.
            del self._start
            return self._outputs([loss])
        self._inputs = [array.copy() for array in _arrays(tensors)]
        return self._outputs(self._start.values(self._inputs, self._arguments))

    def pull_back(self, weights: Arrays) -> tuple[torch.Tensor, ...]:
        if not self._kernel._is_gradient:
            raise RuntimeError(f"reverse mode needs a `gradient` kernel, and `{self._kernel._name}` is none")
        if self._takes_gradient:
            gradient = [weights[0].item() * each for each in self._gradient]
        else:
            gradient = self._start.pull_back(self._inputs, self._arguments, weights)
        return tuple(map(_tensor, gradient, self._devices))

    def push_forward(self, tangents: Arrays) -> tuple[torch.Tensor, ...]:
        if self._kernel._is_gradient:
            raise RuntimeError(f"forward mode needs a `tangent` kernel, and `{self._kernel._name}` is none")
        both = self._start.values_and_tangents(self._inputs, self._arguments, tangents)
        return self._outputs(both[len(both) // 2 :])

    def _outputs(self, arrays: Arrays) -> tuple[torch.Tensor, ...]:
        return tuple(_tensor(array, self._devices[0]) for array in arrays)


def _tensor(array: Array, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(np.asarray(array)).to(device)


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(call: _Call, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return call.run(inputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.call, *ctx.inputs = inputs

    @staticmethod
    def backward(ctx: Any, *weights: torch.Tensor) -> Any:
        # Unless the caller asks for a graph of the gradient, nothing can differentiate it.
        if not torch.is_grad_enabled():
            return None, *ctx.call.pull_back(_arrays(weights))
        return None, *_Derivative.apply(ctx.call.pull_back, len(weights), *weights, *ctx.inputs)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: torch.Tensor) -> Any:
        return _Derivative.apply(ctx.call.push_forward, len(tangents), *tangents, *ctx.inputs)


class _Derivative(torch.autograd.Function):
    """It also takes the call's inputs, so that a second derivative by them is an error instead of zero."""

    @staticmethod
    def forward(derive: Callable[[Arrays], Any], count: int, *tensors: torch.Tensor) -> Any:
        return derive(_arrays(tensors[:count]))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *_: Any) -> NoReturn:
        raise RuntimeError("a Mote kernel has no second derivatives")

    jvp = backward
