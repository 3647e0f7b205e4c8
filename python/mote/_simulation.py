"""A running program, and the modules that it imports."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from _mote import Kind
from mote._errors import Error
from mote._kernel import DerivedKernel, Kernel
from mote._namespace import Computed, Namespace, Variable
from mote._session import Session
from mote._state import Field, Particles, Table, make_grid
from mote._types import Array, Json, Type, global_value


class _Global(Variable):
    def __init__(self, field: Field) -> None:
        self._field = field
        by_kind = {kind: _Global(getattr(field, kind)) for kind in field._partners.by_kind}
        self._partners = field._partners._replace(by_kind=by_kind)

    def _get(self) -> object:
        return global_value(self._field.numpy(), self._partners)

    def _set(self, value: Any) -> None:
        self._field._set(value)


def _make_kernels(
    session: Session, descriptions: Sequence[Json], tables: Sequence[Table]
) -> dict[str, Kernel]:
    by_name = {each["name"]: each for each in descriptions}
    kernels = {name: Kernel(session, each) for name, each in by_name.items()}
    fields = {name: field for table in tables for name, field in table.fields().items()}
    for derived in session.program.derived_kernels():
        primal = kernels[derived.primal]
        kernels[derived.name] = DerivedKernel(session, by_name[derived.name], derived, primal, fields)
    return kernels


def _read_tables(session: Session, tables: Sequence[Json]) -> dict[str, dict[str, Array]]:
    records = {}
    for index, table in enumerate(tables):
        count, columns = session.run(session.program.table, index)
        records[table["name"]] = {
            column["name"]: Type(column["name"], column).from_bytes(data, (count,))
            for column, data in zip(table["columns"], columns, strict=True)
        }
    return records


class Picture(bytes):
    """The bytes of a PNG file, which a notebook shows."""

    def _repr_png_(self) -> bytes:
        return bytes(self)

    def __repr__(self) -> str:
        return f"<Picture of {len(self)} bytes>"


class Module(Namespace):
    """Its attributes are a file's kernels, sets, grids, global `var`s and imports."""

    def __init__(self, label: str, by_dotted_name: Mapping[str, object]) -> None:
        members: dict[str, object] = {}
        imports: dict[str, dict[str, object]] = defaultdict(dict)
        for dotted_name, member in by_dotted_name.items():
            name, _, rest = dotted_name.partition(".")
            if rest:
                imports[name][rest] = member
            else:
                members[name] = member
        self._initialize(label, members | {name: Module(f"`{name}`", its) for name, its in imports.items()})

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with {', '.join(self._own_names()) or 'nothing'}>"


class Simulation(Module):
    """A compiled program with a state of its own. `mote.load` and `mote.compile` make one.

    `records` has each table that `record` fills, as arrays by name. `stopped` says whether the last `frame`
    called `stop()`.
    """

    _session: Session
    _frames: int

    def __init__(self, session: Session) -> None:
        program = json.loads(session.program.describe())
        variables = Table(session, Kind.GLOBALS, 0, "", program["globals"])
        owners = [
            *(Particles(session, i, each) for i, each in enumerate(program["sets"])),
            *(make_grid(session, i, each) for i, each in enumerate(program["grids"]) if not each["hidden"]),
        ]
        members: dict[str, object] = {name: _Global(field) for name, field in variables.fields().items()}
        members |= {owner._table.name: owner for owner in owners}
        members |= _make_kernels(session, program["kernels"], [variables, *(each._table for each in owners)])
        super().__init__("the simulation", members)
        results = {
            "records": Computed("`records`", lambda: _read_tables(session, program["tables"])),
            "stopped": Computed("`stopped`", lambda: session.run(session.program.is_stopped)),
        }
        vars(self).update(_members=results | dict(self._members), _session=session, _frames=program["frames"])

    @property
    def frames(self) -> int:
        """How many frames `mote run` would run: `param frames`, or else 100."""
        return self._frames

    def save_checkpoint(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole state, atomically. One that holds NaN is refused, unless `allow_nan` was given."""
        self._session.run(self._session.program.save_checkpoint, path)

    def load_checkpoint(self, path: str | os.PathLike[str]) -> None:
        """Replaces the whole state, even after an error. A file that does not fit changes nothing."""
        self._session.run(self._session.program.load_checkpoint, path)

    def picture(
        self,
        path: str | os.PathLike[str] | None = None,
        color: str | None = None,
        *,
        size: int | tuple[int, int] = 588,
        up: str = "y",
        camera: Sequence[float] = (30, 25),
        slice: str = "",
        range: tuple[float, float] | None = None,
    ) -> Picture:
        """Draws the state as `mote run` does, whose options these are, and saves it if given a path."""
        if path is not None and Path(path).suffix.lower() != ".png":
            raise ValueError(f"a picture is a PNG, so {os.fspath(path)!r} must end in .png")
        if len(camera) not in (2, 3) or (range is not None and len(range) != 2):
            raise ValueError(
                "`camera` is (azimuth, elevation) or (azimuth, elevation, zoom), and `range` is (low, high)"
            )
        width, height = size if isinstance(size, Sequence) else (size, 0)
        azimuth, elevation, zoom, *_ = (*camera, 1)
        program = self._session.program
        png = self._session.run(
            program.picture,
            color or "",
            up,
            slice,
            width,
            height,
            azimuth,
            elevation,
            zoom,
            list(range or ()),
        )
        if path is not None:
            self._session.run(program.save_picture, png, path)
        return Picture(png)

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows. With nothing to draw, it shows the text."""
        try:
            return bytes(self.picture())
        except Error:
            return None
