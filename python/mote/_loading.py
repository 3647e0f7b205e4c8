"""From a file or a string, and options, to a simulation."""

import errno
import math
import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, TypedDict, TypeVar, Unpack

import numpy as np

import _mote
from mote._errors import Source
from mote._session import Session
from mote._simulation import Simulation

_T = TypeVar("_T")
_MAX_THREADS = 1024


class Options(TypedDict, total=False):
    """The keyword arguments of `load` and `compile`. They mean what those of `mote run` do."""

    params: Mapping[str, object] | None
    target: Literal["cpu", "cuda", "cuda-emulated", "opencl"]
    device: int | str | None
    cpu: str | None
    threads: int | None
    seed: int
    real: Literal["f32", "f64"] | None
    strict_math: bool
    check_finite: bool
    allow_nan: bool
    cache: bool


def examples() -> dict[str, Path]:
    """The files of the example programs, by name."""
    return {path.stem: path for path in sorted((Path(__file__).parent / "examples").glob("*.mote"))}


def load(path: str | os.PathLike[str], **options: Unpack[Options]) -> Simulation:
    """Compiles a file. A bare name that is no file, such as "mpm88", means that example."""
    file = Path(path)
    if not file.is_file():
        known = examples()
        if os.fspath(path) not in known:
            hint = f'; the example of that name is mote.load("{file.stem}")' if file.stem in known else ""
            raise FileNotFoundError(errno.ENOENT, f"there is no file {str(file.absolute())!r}{hint}")
        file = known[os.fspath(path)]
    return _start(str(file.absolute()), None, options)


def compile(source: str, *, name: str = "<string>", **options: Unpack[Options]) -> Simulation:
    """Compiles a program's text. Errors call it `name`, and its imports are relative to that."""
    if not isinstance(source, str):
        raise TypeError(f"the source must be a str, not {type(source).__name__}; `mote.load` takes a file")
    return _start(name, source, options)


def _start(name: str, text: str | None, options: Options) -> Simulation:
    for option in options.keys() - Options.__optional_keys__:
        raise TypeError(
            f"there is no option `{option}`, only {', '.join(Options.__annotations__)}; "
            f"a program's own go in params={{{option!r}: ...}}"
        )
    definitions = [_define(*param) for param in (options.get("params") or {}).items()]
    targets = {target: target for target in ("cpu", "cuda", "cuda-emulated", "opencl")}
    target, device = _choose("target", options.get("target", "cpu"), targets), options.get("device")
    if device is not None and target == "cpu":
        raise ValueError('`device` needs target="cuda" or target="opencl"')
    threads = options.get("threads")

    def compile_program() -> _mote.Program:
        return _mote.Program(
            name,
            text,
            definitions,
            target=target,
            device="" if device is None else str(device),
            cpu=options.get("cpu") or "",
            threads=0 if threads is None else _integer("threads", threads, 1, _MAX_THREADS),
            seed=_integer("seed", options.get("seed", 0), 0, 2**64 - 1),
            real_bits=_choose("real", options.get("real"), {"f32": 32, "f64": 64, None: None}),
            strict_math=bool(options.get("strict_math")),
            check_finite=bool(options.get("check_finite")),
            allow_nan=bool(options.get("allow_nan")),
            cache=bool(options.get("cache", True)),
        )

    return Simulation(Session(Source(name, _read(name) if text is None else text), compile_program))


def _read(path: str) -> str:
    """Stops well past the compiler's limit on a file's size."""
    with Path(path).open(encoding="utf-8", errors="replace") as file:
        return file.read(1 << 26)


def _choose(option: str, value: object, choices: Mapping[str, _T] | Mapping[str | None, _T]) -> _T:
    for name, choice in choices.items():
        if name == value:
            return choice
    raise ValueError(f"`{option}` must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _integer(option: str, value: int, low: int, high: int) -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise ValueError(f"`{option}` must be a whole number from {low} to {high}, not {value!r}")
    return operator.index(value)


def _define(name: str, value: object) -> str:
    """Spells a param as `-D` takes it."""
    if not isinstance(name, str) or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"{name!r} is not the name of a param")
    if not isinstance(value, str | os.PathLike):
        return f"{name}={_spell(name, value)}"
    text = os.fsdecode(value)
    if "\r" in text or "\0" in text:
        raise ValueError(f"param `{name}` cannot hold a carriage return or a null character")
    # `-D` takes a string as it is, unless it starts with a quote.
    if text.startswith('"'):
        text = '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'
    return f"{name}={text}"


def _spell(name: str, value: object) -> str:
    match value.tolist() if isinstance(value, np.ndarray | np.generic) else value:
        case bool(truth):
            return "true" if truth else "false"
        case int(number):
            return str(int(number))
        case float(number):
            return "(inf - inf)" if math.isnan(number) else repr(float(number))
        case Sequence() as entries if not isinstance(entries, str | bytes):
            return f"[{', '.join(_spell(name, entry) for entry in entries)}]"
    raise TypeError(f"param `{name}` takes a number, a bool, a string or an array of numbers, not {value!r}")
