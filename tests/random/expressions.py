"""Random expressions that are never constant, never fail, and whose floats need no rounding."""

import itertools
from collections.abc import Sequence
from random import Random

from scope import READ, Anchor, Element, Place, Scope
from world import FLOATS, IMPORTS, INTEGERS, Field, Grid, World, firsts_of, lasts_of, sizes

EDGES = {"i32": (2**31 - 1, -(2**31), 2**30, 46341), "i64": (2**63 - 1, -(2**63) + 1, 2**32 + 1, 2**31)}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
HELPERS = """\
fn first_factor(n, limit) {
for k in 2..limit {
if n % k == 0 { return k }
}
return 0
}
"""


def vector(entries: Sequence[str]) -> str:
    return f"[{', '.join(entries)}]"


class Expressions:
    def __init__(self, rng: Random, world: World) -> None:
        self.rng = rng
        self.world = world
        self.numbers = itertools.count()
        # How often an operand is a cell of any grid. Such reads keep most loops from fusing.
        self.cell_share = 0.12
        # Floats that may hold many significant bits, so that they must be shortened before they are used.
        self.long: set[Field] = {particles.position for particles in world.sets}

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self.numbers)}"

    def cell(self, grid: Grid, anchor: Anchor) -> Element:
        index = anchor.text
        if not grid.takes_any_index() and grid.cells and not grid.holds(anchor.ranges):
            if self.chance(0.5):
                index = f"clamp({index}, {firsts_of(grid.cells)}, {lasts_of(grid.cells)})"
            else:
                index = f"({index}) % {sizes(grid.cells)} + {firsts_of(grid.cells)}"
        return Element(f"{grid.name}[{index}]", grid)

    def anchor(self, scope: Scope, rank: int) -> Anchor:
        anchors = [anchor for anchor in scope.anchors if len(anchor.ranges) == rank]
        if anchors and self.chance(0.9):
            anchor = self.rng.choice(anchors)
            offset = [self.rng.randint(-2, 2) for _ in range(rank)]
            return anchor if self.chance(0.4) else anchor.shifted(str(offset), [(k, k) for k in offset])
        side = self.rng.choice((2, 8, 32 if rank < 3 else 4))
        entries = [f"({self.scalar(scope, 'i32', 0, cells=False)} & {side - 1})" for _ in range(rank)]
        return Anchor(vector(entries), [(0, side - 1)] * rank)

    def some_cell(self, scope: Scope) -> Element:
        grid = self.rng.choice(self.world.grids)
        return self.cell(grid, self.anchor(scope, grid.rank))

    def field_of(self, element: Element) -> Place:
        field = self.rng.choice(element.owner.fields)
        return Place(f"{element.text}.{field.name}", field, element)

    def entry(self, scope: Scope, place: Place) -> str:
        """One scalar of a place."""
        indices = [
            f"{self.counter(scope)} % {size}" if self.chance(0.12) else str(self.rng.randrange(size))
            for size in place.field.shape()
        ]
        return place.text + (vector(indices) if indices else "")

    def counter(self, scope: Scope) -> str:
        """An `i32` that any loop may read."""
        names = [value.name for value in scope.values if value.type == "i32" and not value.size]
        return self.rng.choice(names or ["salt"])

    def shorten(self, text: str, scalar: str) -> str:
        """A few bits that depend on all of the float's."""
        return f"({scalar}(ifloor({text} * 64) % {self.rng.choice((7, 11, 13))} - 4) * 0.5)"

    def convert(self, text: str, source: str, target: str) -> str:
        if source == target:
            return text
        if target == "bool":
            return f"({text} % 3 == 1)" if source in INTEGERS else f"({text} > 0.5)"
        if source in INTEGERS and target in FLOATS:
            return f"{target}(({text} & 7) - 3)"
        return f"{target}({text} * 2)" if source in FLOATS and target in INTEGERS else f"{target}({text})"

    def readable(self, scope: Scope, cells: bool) -> Place | None:
        kind = self.rng.random()
        if kind < 0.4 and scope.elements:
            place = self.field_of(self.rng.choice(scope.elements))
        elif kind < 0.4 + self.cell_share and cells:
            place = self.field_of(self.some_cell(scope))
        elif kind < 0.75 or not scope.values:
            variable = self.rng.choice(scope.variables[-4:] if self.chance(0.7) else scope.variables)
            place = Place(variable.name, variable)
        else:
            value = self.rng.choice(scope.values)
            return Place(value.name, value)
        return place if scope.claim(place, READ) else None

    def atom(self, scope: Scope, scalar: str, cells: bool) -> str:
        for attempt in range(4):
            place = self.readable(scope, cells)
            if place and (place.field.type == scalar or attempt > 1):
                text = self.entry(scope, place)
                if place.field in self.long and place.field.type in FLOATS:
                    text = self.shorten(text, place.field.type)
                return self.convert(text, place.field.type, scalar)
        return self.convert(self.counter(scope), "i32", scalar)

    def scalar(self, scope: Scope, scalar: str, depth: int = 2, cells: bool = True) -> str:
        if depth <= 0 or self.chance(0.25):
            return self.atom(scope, scalar, cells)
        if self.chance(0.12):
            a, b = (self.scalar(scope, scalar, depth - 1) for _ in range(2))
            test = self.scalar(scope, "bool", depth - 1)
            return self.rng.choice((f"({a} if {test} else {b})", f"where({test}, {a}, {b})"))
        make = self.integer if scalar in INTEGERS else self.number if scalar in FLOATS else self.condition
        return make(scope, scalar, depth - 1)

    def tensor(self, scope: Scope, field: Field, depth: int = 2) -> str:
        """A value for all of the field, with few bits."""
        count = field.size if field.size and self.chance(0.7) else 1
        entries = [self.scalar(scope, field.type, depth if count == 1 else 1) for _ in range(count)]
        text = entries[0] if count == 1 else vector(entries)
        if count > 1 and field.rows:
            text = vector([text, vector(entries[::-1])])
        return self.shorten(text, field.type) if field.type in FLOATS and self.chance(0.6) else text

    def integer(self, scope: Scope, scalar: str, depth: int) -> str:
        a, b = (self.scalar(scope, scalar, depth) for _ in range(2))
        small = self.rng.choice((1, 2, 3, 4, 5, 7, 16, 33, -1, -3, -8))
        constant = self.rng.choice(EDGES[scalar]) if self.chance(0.15) else small
        forms = [
            *(f"({a} {op} {b})" for op in ("+", "+", "-", "*", "^", "^", "&", "|", "<<", ">>")),
            *(f"({a} {op} {constant})" for op in ("+", "*", "^", "//", "%", "<<", ">>")),
            *(f"({a} {op} ({b} | 1))" for op in ("//", "%")),
            f"{self.rng.choice(('min', 'max'))}({a}, {b})",
            f"{self.rng.choice(('abs', 'sign', '-', '~'))}({a})",
            f"({a} ** {self.rng.choice(('2', '3', f'({b} & 3)'))})",
            f"[{a}, {small}, {b}][{self.counter(scope)} % 3]",
            f"{scalar}(first_factor({a}, {self.rng.choice(('5', f'{self.counter(scope)} & 7'))}))",
            f"{self.rng.choice(IMPORTS)}.mixed({a})",
            f"({a} + int(len({self.rng.choice(self.world.sets).name})))",
        ]
        if scope.is_ordered():
            forms.append(f"({a} + ifloor(random() * 16))")
        return self.rng.choice(forms)

    def number(self, scope: Scope, scalar: str, depth: int) -> str:
        a, b = (self.scalar(scope, scalar, depth) for _ in range(2))
        forms = [
            *(f"({a} {op} {b})" for op in "++--**"),
            *(f"({a} {op} {self.rng.choice((2, 0.5, -1, 3, 1.5))})" for op in "+-*"),
            f"{self.rng.choice(('min', 'max'))}({a}, {b})",
            f"{self.rng.choice(('abs', 'sign', '-', 'floor', 'ceil', 'round'))}({a})",
            f"clamp({a}, -1, 2.5)",
            f"({a} / 2)",
            # These round once, and the compiler may not change how.
            self.rng.choice(
                (f"floor({a} / 3)", f"floor({a} / (abs({b}) + 1))", f"({a} % 2.5)", f"({a} // 1.5)")
            ),
            f"floor(sqrt(abs({a})) * 2)",
            f"sdf.sticky({a}, {b}, 1.5)",
            self.through_matrix(scope, a, b),
            # Libraries differ in the last place, which could show only beside a half.
            f"round(4 * {self.rng.choice(('sin', 'cos', 'atan', 'tanh', 'erf', 'erfc'))}({a}))",
        ]
        return self.rng.choice(forms)

    def through_matrix(self, scope: Scope, a: str, b: str) -> str:
        matrix, k = f"[[{a}, 1], [-2, {b}]]", self.counter(scope)
        return self.rng.choice(
            (
                f"det({matrix})",
                f"trace({matrix} @ transpose([[1, 2], [0, -1]]))",
                f"({matrix} @ [2, -1])[{k} % 2]",
                f"outer([{a}, 1], [2, {b}])[{k} % 2, {k} // 2 % 2]",
                f"inverse([[2, {a}], [0, 1]])[0, {k} % 2]",
                f"norm([3, 4] * {a})",
            )
        )

    def condition(self, scope: Scope, scalar: str, depth: int) -> str:
        kind = self.rng.random()
        exact = [grid for grid in self.world.grids if grid.loops_are_exact()]
        if kind < self.cell_share / 2 and exact and (scope.is_parallel() or scope.is_ordered()):
            grid = self.rng.choice(exact)
            return f"is_active({grid.name}[{self.anchor(scope, grid.rank).text}])"
        if kind < 0.25:
            a, b = (self.scalar(scope, scalar, depth + 1) for _ in range(2))
            return self.rng.choice((f"({a} and {b})", f"({a} or {b})", f"({a} ^ {b})", f"(not {a})"))
        if kind < 0.55:
            remainder = f"{self.counter(scope)} % {self.rng.choice((2, 3, 5, 17))}"
            return f"({remainder} {self.rng.choice(('==', '!='))} 1)"
        compared = self.rng.choice(("i32", "i32", "i64", self.world.real))
        right = self.scalar(scope, compared, depth) if self.chance(0.5) else self.rng.choice("01248")
        return f"({self.scalar(scope, compared, depth)} {self.rng.choice(COMPARISONS)} {right})"
