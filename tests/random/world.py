"""The sets, grids and globals of a random program."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

INTEGERS = ("i32", "i64")
FLOATS = ("f32", "f64")
ID_TYPES = ("i32", "i32", "i64")
MODULE = Path(__file__).with_name("lattice.mote")
IMPORTS = ("left", "right")
# Cells around the particles' domain on a grid whose boundary is an error.
MARGIN = 4
# The shape of the grids whose rows belong to one iteration each.
ROW_COUNT, ROW_LENGTH = 20, 6
# The first and last index along each axis.
Ranges = list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Field:
    """A field or a variable."""

    name: str
    type: str
    size: int = 0
    # A matrix has this many rows of `size` entries.
    rows: int = 0

    def shape(self) -> list[int]:
        return [size for size in (self.rows, self.size) if size]

    def declaration(self) -> str:
        return f"{self.name}: {self.type}{self.shape() or ''}"


@dataclass(frozen=True, eq=False)
class ParticleSet:
    name: str
    fields: list[Field]
    count: int
    position: Field


@dataclass(frozen=True, eq=False)
class Grid:
    name: str
    fields: list[Field]
    rank: int
    cells: Ranges | None
    boundaries: list[str]
    layout: str
    # Its extent is not known when it is compiled, though `resize` always brings it back to `cells`.
    is_resizable: bool = False

    def folds(self) -> bool:
        return "periodic" in self.boundaries or "clamp" in self.boundaries

    def takes_any_index(self) -> bool:
        return "error" not in self.boundaries

    def count(self) -> int:
        """A guess, for an unbounded grid."""
        return math.prod(last - first + 1 for first, last in self.cells) if self.cells else 1500

    def loops_are_exact(self) -> bool:
        """Whether the language says just which cells a loop visits."""
        return self.layout == "dense" or self.layout.split(".")[-1].startswith("bitmasked")

    def holds(self, ranges: Ranges) -> bool:
        return self.cells is None or all(
            first <= low and high <= last
            for (low, high), (first, last) in zip(ranges, self.cells, strict=True)
        )


class World:
    DIMS: Sequence[int] = (1, 2, 2, 2, 2, 3, 3, 3, 3, 4)
    REALS: Sequence[str] = ("f32", "f32", "f64")
    # For each number of dimensions, the most cells along the longest axis and along the others.
    SIDES: Sequence[tuple[int, int]] = ((700, 0), (60, 36), (26, 10), (6, 2))
    # Around the widths of a batch, a chunk, a strip and the pool of spare patches.
    COUNTS: Sequence[int] = (0, 1, 3, 5, 9, 15, 16, 17, 17, 33, 33, 33, 65, 65, 130, 130, 200, 257, 600)

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.dim = rng.choice(self.DIMS)
        self.real = rng.choice(self.REALS)
        longest, others = self.SIDES[self.dim - 1]
        sides = [rng.randint(longest // 3, longest)] + [rng.randint(1, others) for _ in range(self.dim - 1)]
        rng.shuffle(sides)
        firsts = [rng.choice((0, 0, 3, -5, -side // 2)) for side in sides]
        self.domain: Ranges = [(first, first + side - 1) for first, side in zip(firsts, sides, strict=True)]
        self.lines = [
            f"type real = {self.real}",
            "var armed = false",
            "var pitch: real = 2",
            "var one = 1",
            "let half = one / 2",
            "let seasoning = (salt & 7) + one",
            f"var salt = {rng.randint(1, 99)}",
        ]
        self.globals = [self.random_field(f"global{k}") for k in range(2)]
        self.lines += [f"var {field.declaration()} = {self.first_value(field)}" for field in self.globals]
        self.sets = [self.declare_set(name) for name in ("a", "b")[: rng.choice((1, 1, 2))]]
        ranks = [self.dim, *rng.choice(([], [self.dim], [self.dim], [self.dim], [1], [self.dim, 1]))]
        self.grids: list[Grid] = []
        for name, rank in zip("ghk", ranks, strict=False):
            self.grids.append(self.declare_grid(name, rank))
        self.tables = [
            self.declare_rows("rows", [ROW_COUNT, ROW_LENGTH]),
            self.declare_rows("flat", [ROW_COUNT * ROW_LENGTH]),
        ]
        self.lines += ["import sdf", "import mpm(dx = 1, order = 1)"]
        for name in IMPORTS:
            self.lines.append(
                f'import "{MODULE.name}"(side = {rng.randint(1, 9)}, gain = {rng.randint(1, 5)}) as {name}'
            )

    def declare_rows(self, name: str, shape: list[int]) -> Grid:
        layout = self.rng.choice(("dense", "dense", "pointer(2).dense(4)", "pointer(4).bitmasked(3)"))
        boundary = self.rng.choice(("error", "zero"))
        fields = [Field("n", self.table_type()), Field("w", self.table_type(), 2)]
        members = "; ".join(field.declaration() for field in fields)
        self.lines.append(
            f"grid {name}(shape = {shape}, boundary = {boundary}, layout = {layout}) {{ {members} }}"
        )
        return Grid(
            name, fields, len(shape), [(0, side - 1) for side in shape], [boundary] * len(shape), layout
        )

    def table_type(self) -> str:
        return "i32"

    def random_type(self) -> str:
        return self.rng.choice((*INTEGERS, *FLOATS, "i32", self.real, "bool"))

    def random_field(self, name: str) -> Field:
        scalar = self.random_type()
        size = self.rng.choice((0, 0, 0, 2, 3))
        return Field(name, scalar, size, self.rng.choice((0, 0, 2)) if size else 0)

    def first_value(self, field: Field) -> str:
        return self.rng.choice(("true", "false") if field.type == "bool" else ("0", "1", "-3"))

    def common_fields(self) -> list[Field]:
        extras = [self.random_field(f"e{k}") for k in range(self.rng.randint(0, 2))]
        fields = [Field("m", self.real), Field("v", self.real, self.dim), Field("n", "i32"), *extras]
        self.rng.shuffle(fields)
        return fields

    def declare_set(self, name: str) -> ParticleSet:
        position = Field("x", self.real, self.dim)
        particles = ParticleSet(name, self.common_fields(), self.rng.choice(self.COUNTS), position)
        fields = [f"{field.declaration()} = {self.first_value(field)}" for field in particles.fields]
        layout = self.rng.choice(("aosoa", "aosoa", "soa", "aos"))
        members = "; ".join([position.declaration(), *fields])
        options = f"count = {particles.count}, layout = {layout}, ids = {self.rng.choice(ID_TYPES)}"
        self.lines.append(f"particles {name}({options}) {{ {members} }}")
        return particles

    def random_layout(self, rank: int) -> str:
        side = self.rng.choice((1, 2, 3, 4, 4, 5, 8) if rank < 4 else (1, 2, 3))
        trees = [
            "sparse",
            f"pointer(4).dense({side})",
            f"pointer(2).bitmasked({side})",
            f"pointer(3).bitmasked(2).dense({side})",
            f"hash().dense({side})",
            f"hash().pointer(2).bitmasked({side})",
        ]
        return self.rng.choice(trees) if self.rng.random() < 0.45 else "dense"

    def random_cells(self, rank: int, boundaries: list[str]) -> Ranges:
        if rank != self.dim:
            return [(0, self.rng.choice((0, 15, 16, 40, 299)))]
        if "error" in boundaries:
            return [(first - MARGIN, last + MARGIN) for first, last in self.domain]
        if self.grids and self.grids[0].cells and self.rng.random() < 0.6:
            return self.grids[0].cells
        firsts = [self.rng.choice((0, first, first - 2, first + 1)) for first, _ in self.domain]
        sides = [self.rng.randint(1, last - first + 5) for first, last in self.domain]
        return [(first, first + side - 1) for first, side in zip(firsts, sides, strict=True)]

    def declare_grid(self, name: str, rank: int) -> Grid:
        layout = self.random_layout(rank)
        if layout.startswith("hash"):
            grid = Grid(name, self.common_fields(), rank, None, [], layout)
            options = f"dim = {rank}"
        else:
            kinds = ("error", "error", "periodic", "clamp", "zero")
            is_mixed = self.rng.random() < 0.3
            boundaries = self.rng.choices(kinds, k=rank) if is_mixed else [self.rng.choice(kinds)] * rank
            cells = self.random_cells(rank, boundaries)
            grid = Grid(name, self.common_fields(), rank, cells, boundaries, layout, self.rng.random() < 0.3)
            shape = f"{sizes(cells)}{' * one' if grid.is_resizable and self.rng.random() < 0.5 else ''}"
            options = f"shape = {shape}, origin = {firsts_of(cells)}, boundary = [{', '.join(boundaries)}]"
            options += self.rng.choice(("", ", spacing = 0.5", ", spacing = half"))
        members = "; ".join(field.declaration() for field in grid.fields)
        self.lines.append(f"grid {name}({options}, layout = {layout}) {{ {members} }}")
        return grid


def firsts_of(ranges: Ranges) -> list[int]:
    return [first for first, _ in ranges]


def lasts_of(ranges: Ranges) -> list[int]:
    return [last for _, last in ranges]


def sizes(ranges: Ranges) -> list[int]:
    return [last - first + 1 for first, last in ranges]
