"""Sets, grids and their fields."""

import math
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike

from _mote import Kind, Owner, Write
from mote._namespace import Computed, Namespace, Variable
from mote._partners import NO_PARTNERS, HasPartners, Partners, is_partner, partner_names
from mote._session import Session
from mote._types import Array, Copy, Json, Shape, Type

_INDEX = {"type": 1, "shape": ()}
_NO_INDICES = np.empty(0, np.int32)


class Contents(NamedTuple):
    indices: Array
    fields: dict[str, Array]


class Table:
    """The fields of a set, of a grid or of the globals, with an entry per element."""

    # Indices per element.
    rank = 1
    # That of `id` or `index`.
    index_type: Type

    def __init__(self, session: Session, kind: Kind, index: int, name: str, record: Json) -> None:
        self.session, self.owner, self.name = session, Owner(kind, index), name
        self._prefix = f"{name}." if name else ""
        self.types = {
            field["name"]: Type(f"`{self._prefix}{field['name']}`", field)
            for field in record["fields"]
            if not field["hidden"]
        }
        self.declared = [name for name in self.types if not is_partner(name, self.types)]

    def fields(self) -> dict[str, "Field"]:
        """The declared ones, by their names in the program, such as `body.x`."""
        return {self._prefix + name: self.field(name) for name in self.declared}

    def field(self, name: str) -> "Field":
        type_ = self.types[name]
        partners = NO_PARTNERS
        if type_.dtype.kind == "f" and not is_partner(name, self.types):
            by_kind = {kind: self.field(each) for kind, each in partner_names(name, self.types).items()}
            partners = Partners(self._prefix + name, by_kind)
        return Field(self, name, type_, partners)

    def elements(self) -> Shape:
        """How a field's array is shaped, apart from the field's own axes."""
        return ()

    def read(self, *names: str) -> Contents:
        """Copies some fields."""
        with self.session.lock:
            indices, data = self.session.look(self.session.program.read, self.owner, names)
            indices = indices.view(np.int64)
            elements = self._elements_of(indices)
        return Contents(indices, {name: self.types[name].from_bytes(data[name], elements) for name in data})

    def read_indices(self) -> Array:
        return self.session.look(self.session.program.indices, self.owner).view(np.int64)

    def _elements_of(self, indices: Array) -> Shape:
        return self.elements()

    def write(
        self, how: Write, values: Mapping[str, Any], elements: Shape, indices: Array = _NO_INDICES
    ) -> int:
        data = {name: self.type_of(name).to_bytes(value, elements) for name, value in values.items()}
        flat = np.ascontiguousarray(indices).reshape(-1)
        count = math.prod(elements)
        return self.session.run(self.session.program.write, self.owner, how, count, flat, data)

    def store(self, name: str, value: ArrayLike) -> None:
        # Outside the lock, since a JAX array may have to wait for a call of this very simulation.
        array = self.type_of(name).convert(value)
        with self.session.lock:
            self._store(name, array)

    def _store(self, name: str, array: Array) -> None:
        self.write(Write.STORE, {name: array}, self.elements())

    def type_of(self, name: str) -> Type:
        if name not in self.types:
            raise TypeError(f"`{self.name}` has no field `{name}`; it has {', '.join(self.declared)}")
        return self.types[name]


class _ListedTable(Table):
    """Its elements come and go, so a field's array has one axis for them."""

    def elements(self) -> Shape:
        return (self.session.look(self.session.program.count, self.owner),)

    def _elements_of(self, indices: Array) -> Shape:
        return (len(indices) // self.rank,)


class _GridTable(Table):
    def __init__(self, session: Session, index: int, description: Json) -> None:
        super().__init__(session, Kind.GRID, index, description["name"], description["record"])
        self.rank = len(description["origin"])
        self.index_type = Type(f"`{self.name}.index`", _INDEX | {"shape": (self.rank,)})

    @property
    def origin(self) -> Shape:
        return tuple(self.extent()[0])

    @property
    def shape(self) -> Shape:
        return tuple(self.extent()[1])

    def extent(self) -> tuple[list[int], list[int], list[float]]:
        """The origin, the shape and the spacing, as they are now."""
        return self.session.look(self.session.program.extent, self.owner)

    def elements(self) -> Shape:
        return self.shape

    def cells(self) -> Array:
        axes = np.indices(self.shape, np.int32)
        return np.add(np.moveaxis(axes, 0, -1), self.origin, dtype=np.int32)


class _SparseTable(_ListedTable, _GridTable):
    def cells(self) -> Array:
        return self.read_indices().astype(np.int32).reshape(-1, self.rank)

    def _store(self, name: str, array: Array) -> None:
        cells = self.cells()
        self.write(Write.STORE, {name: array}, cells.shape[:1], cells)


class Field(Variable, HasPartners, NDArrayOperatorsMixin):
    """One field of every particle or cell. It holds no values: each use reads or writes the simulation."""

    __slots__ = ("_name", "_partners", "_table", "_type")

    def __init__(self, table: Table, name: str, type_: Type, partners: Partners = NO_PARTNERS) -> None:
        self._table, self._name, self._type, self._partners = table, name, type_, partners

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._type.dtype

    @property
    def shape(self) -> Shape:
        return self._table.elements() + self._type.shape

    def numpy(self) -> Array:
        """A copy: in id order, in the shape of a dense grid, or in the order of a sparse grid's `index`."""
        return self._read()[1]

    def _read(self) -> tuple[Array, Array]:
        """The ids or the active cells, and the values."""
        indices, fields = self._table.read(self._name)
        return indices, fields[self._name]

    def _set(self, value: Any) -> None:
        # `sim.fluid.x += 1` ends by assigning the field to itself.
        if value is not self:
            self._table.store(self._name, value)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError(f"{self._type.label} can only be read as a copy")
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        def read(value: Any) -> Any:
            return value.numpy() if isinstance(value, Field) else value

        if method == "at" and isinstance(inputs[0], Field):
            return NotImplemented
        outputs = options.pop("out", ())
        options = {name: read(value) for name, value in options.items()}
        if outputs:
            options["out"] = tuple(map(read, outputs))
        result = getattr(ufunc, method)(*map(read, inputs), **options)
        for output, values in zip(outputs, options.get("out", ()), strict=True):
            if isinstance(output, Field):
                output._set(values)
        return outputs[0] if len(outputs) == 1 else result

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __iter__(self) -> Iterator[Any]:
        return iter(Copy.of(self.numpy()))

    def __getitem__(self, key: Any) -> Any:
        return Copy.of(self.numpy())[key]

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        array = self._type.convert(value)
        with self._table.session.lock:
            values = self.numpy()
            values[key] = array
            self._set(values)

    def __repr__(self) -> str:
        return f"<field {self._type.label}: {self._type}>"


class _Identity(Field):
    """A set's `id` or a grid's `index`."""

    __slots__ = ()

    def numpy(self) -> Array:
        if isinstance(self._table, _GridTable):
            return self._table.cells()
        return self._table.read_indices().astype(self.dtype, copy=False)

    def _set(self, value: Any) -> None:
        raise AttributeError(f"{self._type.label} cannot be changed")


class _Collection(Namespace):
    _table: Table

    def __init__(self, table: Table, identity: str, **computed: Computed) -> None:
        fields = {identity: _Identity(table, identity, table.index_type)}
        others = {name: table.field(name) for name in table.declared}
        self._initialize(f"`{table.name}`", {**fields, **computed, **others}, _table=table)

    def numpy(self) -> dict[str, Array]:
        """A copy of every field, by name, without their `.grad` and `.tangent`."""
        return self._table.read(*self._table.declared).fields

    def clear(self) -> None:
        """Removes every particle, or zeroes every cell and deactivates it."""
        self._table.write(Write.REPLACE, {}, (0,))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file in the format that its ending names, as `save` does in a program."""
        table = self._table
        table.session.run(table.session.program.save, table.owner, path)

    def load(self, path: str | os.PathLike[str], **columns: str | Sequence[str]) -> None:
        """Replaces the contents with a file's, as `load` does in a program.

        `v="Speed"` or `v=["a", "b"]` names a field's columns, and `ignore=["T0"]` those to skip.
        """
        names = {}
        for option, given in columns.items():
            names[option] = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
            if not all(isinstance(name, str) for name in names[option]):
                raise TypeError(f"`{option}` takes a column's name or a list of names, not {given!r}")
        table = self._table
        table.session.run(table.session.program.load, table.owner, path, names)

    def __repr__(self) -> str:
        fields = "; ".join(f"{name}: {self._table.types[name]}" for name in self._table.declared)
        return f"<{type(self).__name__} {self._table.name} {{ {fields} }}>"


class Particles(_Collection):
    """A set of particles. Its fields, and `id`, are attributes."""

    def __init__(self, session: Session, index: int, description: Json) -> None:
        table = _ListedTable(session, Kind.SET, index, description["name"], description["record"])
        table.index_type = Type(f"`{table.name}.id`", description["record"]["columns"][0] | {"shape": ()})
        super().__init__(table, "id")

    def __len__(self) -> int:
        return self._table.elements()[0]

    def emit(self, count: int | None = None, /, **fields: ArrayLike) -> Array:
        """Adds particles, and gives their ids. A field has a value for each, one for all, or its default.

        Without `count` there are as many as the arrays have rows, or else one.
        """
        table = self._table
        arrays = {name: table.type_of(name).convert(value) for name, value in fields.items()}
        if count is None:
            rows = (len(array) for name, array in arrays.items() if array.ndim > len(table.types[name].shape))
            count = next(rows, 1)
        if not 0 <= operator.index(count) <= np.iinfo(table.index_type.dtype).max:
            raise ValueError(f"cannot emit {count} particles")
        first = table.write(Write.EMIT, arrays, (int(count),))
        return np.arange(first, first + int(count), dtype=table.index_type.dtype)


class Grid(_Collection):
    """A grid. Its fields, `index` and `spacing` are attributes."""

    _table: _GridTable

    def __init__(self, table: _GridTable) -> None:
        spacing = Computed(f"`{table.name}.spacing`", lambda: tuple(table.extent()[2]))
        super().__init__(table, "index", spacing=spacing)

    @property
    def shape(self) -> Shape | None:
        """Cells per axis, or None if the grid is unbounded."""
        return self._table.shape or None

    @property
    def origin(self) -> Shape:
        """The lowest index."""
        return self._table.origin

    def write(self, index: ArrayLike, /, **fields: ArrayLike) -> None:
        """Stores fields of the cells that the rows of `index` name. A sparse grid activates them."""
        rank = len(self.origin)
        cells = Type(f"an index of {self._label}", _INDEX | {"shape": (rank,)}).convert(index)
        if cells.ndim < 2 and (rank == 1 or cells.size in (0, rank)):
            cells = cells.reshape(-1, rank)
        if cells.shape[-1:] != (rank,):
            raise ValueError(f"indices of {self._label} take the shape (n, {rank}), not {cells.shape}")
        self._table.write(Write.STORE, fields, cells.shape[:-1], cells)


class SparseGrid(Grid):
    """A grid whose arrays list just its active cells, in row-major order."""

    def __len__(self) -> int:
        return self._table.elements()[0]

    def dense(self, field: str) -> Array:
        """A copy of one field as a dense grid would give it, with zeros in the inactive cells."""
        type_ = self._table.type_of(field)
        if self.shape is None:
            raise ValueError(f"{self._label} is unbounded, so it has no dense form")
        indices, fields = self._table.read(field)
        values = np.zeros(self.shape + type_.shape, type_.dtype)
        values[tuple((indices.reshape(-1, len(self.origin)) - self.origin).T)] = fields[field]
        return values


def make_grid(session: Session, index: int, description: Json) -> Grid:
    if description["levelSides"]:
        return SparseGrid(_SparseTable(session, index, description))
    return Grid(_GridTable(session, index, description))
