"""What every validation case uses: running an example, reading measurements, and judging an error."""

import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]

Array = NDArray[np.float64]
Columns = dict[str, Array]


class MissingDataError(Exception):
    """A case needs measurements, and no folder was given."""


@dataclass(frozen=True)
class Result:
    """A measured figure, whose size may be at most `limit`. Without a limit it need only be finite."""

    what: str
    value: float
    limit: float | None = None
    style: str = ".2%"

    @property
    def passed(self) -> bool:
        return bool(np.isfinite(self.value)) and (self.limit is None or abs(self.value) <= self.limit)

    def __str__(self) -> str:
        limit = "" if self.limit is None else f" (limit {self.limit:{self.style}})"
        return f"{self.what}: {self.value:{self.style}}{limit}{'' if self.passed else ' MISSED'}"


@dataclass(frozen=True)
class Runner:
    binary: Path
    flags: Sequence[str] = ()
    data: Path | None = None
    env: dict[str, str] | None = None

    def prints(self, example: str, **params: object) -> str:
        """What dsl-examples/EXAMPLE.mote prints with these `param`s."""
        return self._run(example, ["--no-output"], params)

    def tables(self, example: str, **params: object) -> dict[str, Columns]:
        """What it records."""
        with tempfile.TemporaryDirectory() as folder:
            self._run(example, ["--out", folder, "--every", "1000000", "--checkpoint-every", "never"], params)
            return {path.stem: read_columns(path) for path in Path(folder).glob("*.csv")}

    def _run(self, example: str, options: Sequence[str], params: dict[str, object]) -> str:
        defines = [word for name, value in params.items() for word in ("-D", f"{name}={text_of(value)}")]
        source = ROOT / "dsl-examples" / f"{example}.mote"
        command = [str(self.binary), "run", str(source), *options, *defines, *self.flags]
        return subprocess.run(command, capture_output=True, text=True, check=True, env=self.env).stdout

    def columns(self, example: str, **params: object) -> Columns:
        """The numbers of an example that prints lines of `name number name number ...`, by name."""
        words = self.prints(example, **params).split()
        numbers = defaultdict(list)
        for name, number in zip(words[::2], words[1::2], strict=True):
            numbers[name].append(float(number))
        return {name: np.array(column) for name, column in numbers.items()}

    def measurements(self, name: str) -> Columns:
        """The columns of a CSV file in the data folder. It has a header, and `#` starts a comment."""
        if self.data is None:
            raise MissingDataError(f"give --data the folder that holds {name}")
        return read_columns(self.data / name)


Case = Callable[[Runner], Iterator[Result]]


def read_columns(path: Path) -> Columns:
    lines = [line for line in path.read_text().splitlines() if line.strip() and not line.startswith("#")]
    if len(lines) < 2:
        raise ValueError(f"{path} needs a header and at least one row")
    table = np.loadtxt(lines[1:], delimiter=",", ndmin=2)
    return dict(zip(lines[0].split(","), table.T, strict=True))


def text_of(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
