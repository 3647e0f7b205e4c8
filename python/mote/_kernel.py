"""Kernels as Python functions."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

import _mote
from mote._session import Session
from mote._state import Field
from mote._types import Json, Type

# An entry takes 8 bytes, with its value at their start.
_SLOTS = {"bool": "?7x", "int32": "i4x", "int64": "q", "float32": "f4x", "float64": "d"}
_SLOT_BYTES = 8
_PLAIN_TYPES = {"b": bool, "i": int, "f": float}


class _Value:
    """An argument or a result."""

    def __init__(self, kernel: str, description: Json) -> None:
        self.name: str = description["name"]
        self.type = Type(f"argument `{self.name}` of `{kernel}`", description)
        self.slots = struct.Struct("<" + _SLOTS[self.type.dtype.name] * self.type.size)
        self._plain_type = None if self.type.shape else _PLAIN_TYPES[self.type.dtype.kind]

    def pack(self, value: Any) -> bytes:
        # NumPy would take longer over one number than the call does.
        if type(value) is self._plain_type:
            try:
                return self.slots.pack(value)
            except (struct.error, OverflowError):
                pass  # `fit` says why.
        return self.slots.pack(*self.type.fit(value).ravel().tolist())

    def unpack(self, data: bytes, offset: int) -> Any:
        entries = self.slots.unpack_from(data, offset)
        return np.array(entries, self.type.dtype).reshape(self.type.shape) if self.type.shape else entries[0]


class Kernel:
    """Takes its arguments by position or by name, and gives None, its result, or a tuple of its results."""

    def __init__(self, session: Session, description: Json) -> None:
        self._session = session
        self._name: str = description["name"]
        self._arguments = [_Value(self._name, argument) for argument in description["arguments"]]
        self._results: list[tuple[_Value, int]] = []
        self._result_entries = 0
        for result in description["results"]:
            value = _Value(self._name, result)
            self._results.append((value, self._result_entries * _SLOT_BYTES))
            self._result_entries += value.type.size

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if keywords or len(arguments) != len(self._arguments):
            arguments = self._bind(arguments, keywords)
        packed = b"".join(map(_Value.pack, self._arguments, arguments))
        data = self._session.run(self._session.program.call, self._name, packed, self._result_entries)
        if not self._results:
            return None
        results = [result.unpack(data, offset) for result, offset in self._results]
        return results[0] if len(results) == 1 else tuple(results)

    def _bind(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        if len(arguments) > len(self._arguments):
            raise TypeError(f"{self!r} is given {len(arguments)} arguments")
        rest = [argument.name for argument in self._arguments[len(arguments) :]]
        for name in keywords:
            if name not in rest:
                twice = any(name == argument.name for argument in self._arguments)
                raise TypeError(f"{self!r} is given `{name}`" + (" twice" if twice else ", which it lacks"))
        for name in rest:
            if name not in keywords:
                raise TypeError(f"{self!r} is not given `{name}`")
        return (*arguments, *[keywords[name] for name in rest])

    def __repr__(self) -> str:
        arguments = ", ".join(f"{argument.name}: {argument.type}" for argument in self._arguments)
        results = ", ".join(str(result.type) for result, _ in self._results)
        return f"kernel {self._name}({arguments})" + (f" -> {results}" if results else "")


class DerivedKernel(Kernel):
    """One that `gradient` or `tangent` has made. `fields` has the program's fields and `var`s."""

    def __init__(
        self,
        session: Session,
        description: Json,
        derived: _mote.DerivedKernel,
        primal: Kernel,
        fields: Mapping[str, Field],
    ) -> None:
        super().__init__(session, description)
        self._is_gradient, self._primal = derived.is_gradient, primal
        self._wrt = [fields[name] for name in derived.wrt]
        self._of = [fields[name] for name in derived.of]
