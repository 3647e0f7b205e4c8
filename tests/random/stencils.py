"""Loops around an anchor, in the shapes that blocking and factoring look for, and near misses."""

import math
from dataclasses import dataclass

from expressions import vector
from scope import READ, Anchor, Place, Scope
from statements import MAX_TRIPS, Lines, Statements
from world import FLOATS, Field, Grid, ParticleSet, Ranges, firsts_of, lasts_of, sizes


@dataclass
class Stencil:
    scope: Scope
    index: Anchor
    # Factors that depend on the offset: one per axis, and others that are affine in it.
    weights: list[str]
    slopes: list[str]
    invariants: list[str]
    grids: list[Grid]


class Stencils(Statements):
    # Unrolled stencils take most of the compile time, so a small program gets only so many nodes.
    nodes_left = math.inf

    def stencil(self, scope: Scope, gathers: bool = True, scatters: bool = True) -> Lines:
        """One that only gathers or only scatters keeps to the first grid, as the halves of a step do."""
        dim, real = self.world.dim, self.world.real
        offsets = self.random_offsets()
        while (nodes := math.prod(sizes(offsets))) > max(self.nodes_left, 3):
            axis = self.rng.choice([axis for axis, size in enumerate(sizes(offsets)) if size > 1])
            offsets[axis] = (offsets[axis][0], offsets[axis][1] - 1)
        self.nodes_left -= nodes
        if scope.trips * nodes > 2 * MAX_TRIPS:
            return []
        base, fraction, table, offset = (self.name(prefix) for prefix in ("base", "fx", "w", "o"))
        lines, anchor = self.find_base(scope, base, fraction)
        rows = [f"1 - {fraction}", fraction, f"{fraction} + 1", f"2 * {fraction} - 1"]
        lines.append(f"let {table} = {vector(rows[: max(sizes(offsets))])}")
        invariants = [self.name("u") for _ in range(2)]
        lines += [f"let {name} = {self.shorten(self.scalar(scope, real, 1), real)}" for name in invariants]
        shapes = self.rng.choice([[0], [dim], [0, dim], [] if scatters else [dim]]) if gathers else []
        sums = [Field(self.name("sum"), real, size) for size in shapes]
        lines += [
            f"var {total.declaration()} = {self.rng.choice(('0', '0', invariants[0]))}" for total in sums
        ]
        for total in sums:
            scope.declare(total)

        heads, counters = self.open_loops(offset, offsets)
        inner = scope.inner(nodes, ("continue",))
        inner.values += [Field(counter, "i32") for counter in counters]
        index = anchor.shifted(vector(counters), offsets)
        if self.chance(0.08):
            index = anchor.shifted(f"-{vector(counters)}", [(-last, -first) for first, last in offsets])
        inner.anchors = [index]
        weights = [f"{table}[{counters[k]} - {first}, {k}]" for k, first in enumerate(firsts_of(offsets))]
        slope = self.rng.choice(["({o} - {fx})"] * 3 + ["(({base} + {o}) - ({base} + {fx}))"])
        slopes = [
            slope.format(o=o, fx=f"{fraction}[{k}]", base=f"{base}[{k}]") for k, o in enumerate(counters)
        ]
        grids = [grid for grid in self.world.grids if grid.rank == dim]
        stencil = Stencil(
            inner, index, weights, slopes, invariants, grids if gathers and scatters else grids[:1]
        )

        body = [line for total in sums for line in self.gather(stencil, Place(total.name, total))]
        for _ in range(self.rng.randint(0 if sums else 1, 2) if scatters else 0):
            body += self.scatter(stencil)
        if gathers and scope.elements and self.chance(0.25):
            body += self.gather(stencil, self.field_of(scope.elements[0]))
        if self.chance(0.15):
            body += self.block(inner, 1)
        if self.chance(0.1):
            body = [f"if {self.scalar(scope, 'bool', 1)} {{", *body, "}"]
        lines += [*heads, *body, *["}"] * len(heads)]
        return lines + [line for total in sums for line in self.keep(scope, total)]

    def spread(self, scope: Scope) -> Lines:
        """A scatter whose stencil comes from a standard module."""
        grid, real = self.world.grids[0], self.world.real
        mass = next(field for field in grid.fields if field.name == "m")
        particles = [element for element in scope.elements if isinstance(element.owner, ParticleSet)]
        cell = self.cell(grid, self.anchor(scope, grid.rank))
        if not particles or grid.rank > 3 or not scope.claim(Place(cell.text, mass, cell), "+="):
            return []
        self.long.add(mass)
        amount = self.shorten(self.scalar(scope, real, 1), real)
        return [f"mpm.spread({grid.name}.m, {particles[0].text}.x, {amount})"]

    def random_offsets(self) -> Ranges:
        dim = self.world.dim
        choices = [(0, 2), (0, 2), (-1, 1), (0, 1), (-1, 2), (0, 0)] if dim < 4 else [(0, 1), (-1, 0), (0, 0)]
        return [self.rng.choice(choices)] * dim if self.chance(0.7) else self.rng.choices(choices, k=dim)

    def find_base(self, scope: Scope, base: str, fraction: str) -> tuple[Lines, Anchor]:
        particles = [element for element in scope.elements if isinstance(element.owner, ParticleSet)]
        if not particles or self.chance(0.08):
            anchor = self.anchor(scope, self.world.dim)
            lines = [f"let {base} = {anchor.text}", f"let {fraction} = real({base} & 3) * 0.5"]
            return lines, Anchor(base, anchor.ranges)
        scale, spelling = self.rng.choice(
            [(1, "")] * 12
            + [(0.5, " / 2"), (0.5, " * 0.5"), (2, " * 2"), (-1, " * -1"), (0.5, " / pitch"), (2, " * pitch")]
        )
        x = f"{particles[0].text}.x{spelling}"
        shifted = self.rng.choice((x, f"{x} - 0.5", f"{x} - 0.5", f"{x} + 0.5"))
        rounded = f"{self.rng.choice(('ifloor', 'ifloor', 'int'))}({shifted})"
        if self.chance(0.08):
            rounded, x = f"ifloor({x} * 0.5) * 2", f"floor({x})"
        ends = [
            sorted((math.floor(first * scale), math.floor(last * scale))) for first, last in self.world.domain
        ]
        anchor = Anchor(base, [(low - 1, high + 1) for low, high in ends])
        scope.anchors.append(anchor)
        return [f"let {base} = {rounded}", f"let {fraction} = {x} - {base}"], anchor

    def open_loops(self, name: str, offsets: Ranges) -> tuple[Lines, list[str]]:
        """Gives the loops' heads, and each axis's counter."""
        axes = list(range(len(offsets)))
        if self.chance(0.65):
            ends = [last + 1 for last in lasts_of(offsets)]
            return [f"for {name} in box({firsts_of(offsets)}, {ends}) {{"], [f"{name}[{k}]" for k in axes]
        order = self.rng.sample(axes, len(axes))
        heads = [f"for {name}_{k} in {offsets[k][0]}..{offsets[k][1] + 1} {{" for k in order]
        return heads, [f"{name}_{k}" for k in axes]

    def weight(self, stencil: Stencil) -> str:
        slope, (first, second) = self.rng.choice(stencil.slopes), stencil.invariants
        weights = [weight for weight in stencil.weights if self.chance(0.9)]
        rest = [
            first,
            first,
            slope,
            f"({first} + {second} * {slope})",
            f"({' - '.join(stencil.slopes)})",
            "2",
        ]
        rest += [f"abs({slope})", f"max({slope}, {stencil.weights[0]})"] if self.chance(0.3) else []
        return " * ".join([*weights, self.rng.choice(rest)])

    def node(self, stencil: Stencil, prefer_short: bool) -> Place:
        cell = self.cell(self.rng.choice(stencil.grids), stencil.index)
        places = [self.field_of(cell) for _ in range(3)]
        return min(places, key=lambda p: (p.field.type == "bool", prefer_short and p.field in self.long))

    def add(self, stencil: Stencil, place: Place, term: str) -> Lines:
        """Adds a term of `real` type to the place."""
        scalar = place.field.type
        if scalar == "bool" or not stencil.scope.claim(place, "+="):
            return []
        self.long.add(place.field)
        target = place.text if self.chance(0.7) and not place.field.rows else self.entry(stencil.scope, place)
        if target == place.text and place.field.size:
            term += " * " + vector(self.rng.choices([*stencil.slopes, "1", "-1", "2"], k=place.field.size))
        if scalar != self.world.real:
            term = f"{scalar}({term} * {1 if scalar in FLOATS else 8})"
        return [f"{target} {self.rng.choice(('+=', '+=', '-='))} {term}"]

    def scatter(self, stencil: Stencil) -> Lines:
        return self.add(stencil, self.node(stencil, prefer_short=False), self.weight(stencil))

    def gather(self, stencil: Stencil, total: Place) -> Lines:
        source = self.node(stencil, prefer_short=True)
        if not stencil.scope.claim(source, READ):
            return []
        value, real = self.entry(stencil.scope, source), self.world.real
        if source.field.type == "f32" and source.field in self.long:
            value = self.shorten(value, "f32")
        value = self.convert(value, source.field.type, real)
        if self.chance(0.2):
            value = f"({value} - {stencil.invariants[1]})"
        return self.add(stencil, total, f"{self.weight(stencil)} * {value}")

    def keep(self, scope: Scope, total: Field) -> Lines:
        """Stores a sum where it will be printed."""
        for element in scope.elements:
            field = next(
                field for field in element.owner.fields if field.name == ("v" if total.size else "m")
            )
            place = Place(f"{element.text}.{field.name}", field, element)
            for action in self.rng.sample(("=", "+="), 2):
                if scope.claim(place, action):
                    return [f"{place.text} {action} {self.shorten(total.name, total.type)}"]
        return []
