"""A running program, and the modules that it imports."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from _mote import Kind
from mote._kernel import Kernel
from mote._namespace import Namespace, Variable
from mote._session import Session
from mote._state import Particles, Table, make_grid
from mote._types import global_value


class _Global(Variable):
    def __init__(self, table: Table, name: str) -> None:
        self._table, self._name = table, name

    def _get(self) -> object:
        return global_value(self._table.read().fields[self._name])

    def _set(self, value: Any) -> None:
        self._table.store(self._name, value)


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
        return f"<{type(self).__name__} with {', '.join(self._members) or 'nothing'}>"


class Simulation(Module):
    """A compiled program with a state of its own. `mote.load` and `mote.compile` make one."""

    _session: Session
    _frames: int

    def __init__(self, session: Session) -> None:
        program = json.loads(session.program.describe())
        variables = Table(session, Kind.GLOBALS, 0, "", program["globals"])
        members: dict[str, object] = {name: _Global(variables, name) for name in variables.types}
        members |= {each["name"]: Particles(session, i, each) for i, each in enumerate(program["sets"])}
        members |= {each["name"]: make_grid(session, i, each) for i, each in enumerate(program["grids"])}
        members |= {each["name"]: Kernel(session, each) for each in program["kernels"]}
        super().__init__("the simulation", members)
        vars(self).update(_session=session, _frames=program["frames"])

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

    def picture(self, path: str | os.PathLike[str], color: str | None = None) -> None:
        """Draws a PNG as `mote run` draws its preview, coloured by a field or else by speed."""
        if Path(path).suffix.lower() != ".png":
            raise ValueError(f"a picture is a PNG, so {os.fspath(path)!r} must end in .png")
        self._session.run(self._session.program.picture, path, color or "")
