"""The extension module in python/native. Only the `mote` package and command use it."""

import enum
from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np
from numpy.typing import NDArray

class Failure(Exception):
    """Its arguments are the message and a list of (file, line, column)."""

class CompileFailure(Failure): ...
class RunFailure(Failure): ...

class Kind(enum.Enum):
    GLOBALS = 0
    SET = 1
    GRID = 2

class Owner:
    def __init__(self, kind: Kind, index: int, /) -> None: ...

class Write(enum.Enum):
    STORE = 0
    REPLACE = 1
    EMIT = 2

class SavedState: ...

class DerivedKernel:
    name: str
    primal: str
    is_gradient: bool
    wrt: list[str]
    of: list[str]

class Program:
    def __init__(
        self,
        path: str | PathLike[str],
        text: str | None,
        definitions: Sequence[str],
        target: str,
        device: str,
        cpu: str,
        threads: int,
        seed: int,
        real_bits: int | None,
        strict_math: bool,
        check_finite: bool,
        allow_nan: bool,
        cache: bool,
    ) -> None: ...
    def describe(self) -> str: ...
    def derived_kernels(self) -> list[DerivedKernel]: ...
    def set_exiting(self, exiting: bool, /) -> None: ...
    def call(self, kernel: str, arguments: bytes, result_entries: int, /) -> bytes: ...
    def read(
        self, owner: Owner, fields: Sequence[str], /
    ) -> tuple[NDArray[np.uint8], dict[str, NDArray[np.uint8]]]: ...
    def write(
        self,
        owner: Owner,
        how: Write,
        count: int,
        indices: NDArray[np.int32],
        fields: Mapping[str, NDArray[np.uint8]],
        /,
    ) -> int: ...
    def count(self, owner: Owner, /) -> int: ...
    def indices(self, owner: Owner, /) -> NDArray[np.uint8]: ...
    def save(self, owner: Owner, path: str | PathLike[str], /) -> None: ...
    def load(self, owner: Owner, path: str | PathLike[str], names: dict[str, list[str]], /) -> None: ...
    def save_checkpoint(self, path: str | PathLike[str], /) -> None: ...
    def load_checkpoint(self, path: str | PathLike[str], /) -> None: ...
    def save_state(self) -> SavedState: ...
    def restore_state(self, saved: SavedState, /) -> None: ...
    def picture(
        self,
        color: str,
        up: str,
        slice: str,
        width: int,
        height: int,
        azimuth: float,
        elevation: float,
        zoom: float,
        range: Sequence[float],
        /,
    ) -> bytes: ...
    @staticmethod
    def save_picture(png: bytes, path: str | PathLike[str], /) -> None: ...
    def table(self, index: int, /) -> tuple[int, list[NDArray[np.uint8]]]: ...
    def is_stopped(self) -> bool: ...
    def extent(self, grid: Owner, /) -> tuple[list[int], list[int], list[float]]: ...

def main() -> int: ...
def is_first_rank() -> bool: ...
def leave_ranks() -> None: ...
