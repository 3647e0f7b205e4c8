"""Mote's types as NumPy's, and conversions that lose nothing but a float's last digits."""

import math
from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mote._partners import HasPartners, Partners

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Json: TypeAlias = Mapping[str, Any]

# In the order of abi::Scalar: the name in Mote, the type that users see, and the type in memory.
_SCALARS = [
    ("bool", "?", "i4"),
    ("i32", "i4", "i4"),
    ("i64", "i8", "i8"),
    ("f32", "f4", "f4"),
    ("f64", "f8", "f8"),
]


class Type:
    """That of a field, a global, an argument or a result. Errors call its owner `label`."""

    def __init__(self, label: str, description: Json) -> None:
        self.label = label
        self._scalar, seen, stored = _SCALARS[description["type"]]
        self.dtype: np.dtype[Any] = np.dtype(seen)
        self._stored: np.dtype[Any] = np.dtype(stored)
        self.shape: Shape = tuple(description["shape"])
        self.size = math.prod(self.shape)

    def __str__(self) -> str:
        return self._scalar + (str(list(self.shape)) if self.shape else "")

    def convert(self, value: ArrayLike) -> Array:
        """Gives the entries this type, in whatever shape they have."""
        try:
            given = np.asarray(value)
        except ValueError as error:
            raise ValueError(f"{self.label} is {self}: {error}") from None
        if given.dtype.kind not in "biuf":
            raise TypeError(f"{self.label} is {self}, and cannot hold {value!r:.80}")
        if np.any(getattr(value, "_mask", False)):
            raise ValueError(f"{self.label} cannot hold masked entries")
        if given.dtype == self.dtype:
            return given
        with np.errstate(all="ignore"):
            converted = given.astype(self.dtype)
        lost = np.isinf(converted) & np.isfinite(given) if self.dtype.kind == "f" else converted != given
        if lost.any():
            raise ValueError(f"{self.label} is {self}, and cannot hold {given[lost][0]}")
        return converted

    def fit(self, value: ArrayLike, elements: Shape = ()) -> Array:
        """Takes a value per element, one for all elements, or one number for all entries."""
        array = self.convert(value)
        shape = elements + self.shape
        if array.shape == shape:
            return array
        if array.shape not in (self.shape, ()):
            shapes = " or ".join(map(str, dict.fromkeys([shape, self.shape])))
            raise ValueError(f"{self.label} is {self}, so it takes the shape {shapes}, not {array.shape}")
        return np.broadcast_to(array, shape)

    def to_bytes(self, value: ArrayLike, elements: Shape) -> NDArray[np.uint8]:
        return np.ascontiguousarray(self.fit(value, elements), self._stored).reshape(-1).view(np.uint8)

    def from_bytes(self, data: NDArray[np.uint8], elements: Shape) -> Array:
        return data.view(self._stored).astype(self.dtype, copy=False).reshape(elements + self.shape)


class Copy(np.ndarray[Any, np.dtype[Any]], HasPartners):
    """Entries that were read from a simulation. Writing to them would not reach it, so they are read-only."""

    @classmethod
    def of(cls, array: Array) -> Self:
        view = array.view(cls)
        view.flags.writeable = False
        return view

    def numpy(self) -> Array:
        return np.array(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        options = {name: _plain(value) for name, value in options.items()}
        # `sim.wind += 1` then makes a new array, which Python assigns.
        if outputs := options.get("out"):
            options["out"] = tuple(_writable(output) for output in outputs)
        return getattr(ufunc, method)(*(_plain(value) for value in inputs), **options)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _plain(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Copy) else value


def _writable(value: Any) -> Any:
    return value.numpy() if isinstance(value, Copy) and not value.flags.writeable else _plain(value)


class _Number(HasPartners):
    _dtype: np.dtype[Any]

    def __getstate__(self) -> object:
        """A copy is just the number, without the way back to its simulation."""
        return {"_dtype": self._dtype}

    def numpy(self) -> Array:
        return np.array(self, self._dtype)


class _Float(_Number, float):
    pass


class _Int(_Number, int):
    pass


def global_value(array: Array, partners: Partners) -> object:
    """A number or a read-only array, which has `numpy()`, `grad` and `tangent` as a field does."""
    value: Copy | _Number
    if array.shape or array.dtype.kind == "b":
        value = Copy.of(array)
    else:
        value = _Float(array) if array.dtype.kind == "f" else _Int(array)
        value._dtype = array.dtype
    value._partners = partners
    return value
