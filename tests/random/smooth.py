"""Random expressions and statements that carry derivatives, though their values still need no rounding."""

from collections.abc import Callable

from expressions import vector
from programs import Program
from scope import Place, Scope
from statements import BOTH_EXITS, MAX_TRIPS, Lines
from world import FLOATS, Field, World

# `x - detach(x)` is zero, with the derivatives of `x`. The rules are not their functions' true derivatives.
HELPERS = """\
fn slope(x) { return x - detach(x) }
fn short(x, modulus) { return (ifloor(x * 64) % modulus - 4) * 0.5 + slope(x) }
fn tiny(x) { return ifloor(x * 64) % 4 - 1 + slope(x) }
fn bent(x, modulus) { return detach(short(x, modulus)) }
fn bent.tangent(x, modulus, result, dx) { return dx * (0.25 + result * 0.5) }
fn rounded(x) { return round(x) }
fn rounded.tangent(x, result, dx) { return dx * 0.25 }
fn floored(x) { return floor(x) }
fn floored.tangent(x, result, dx) { return dx }
fn turned(a, b) { return a + b, a - b }
fn turned.tangent(a, b, result, da, db) {
let _, difference = result
return da * b - db, (db if a > b else da) * difference
}
"""
# Of a particle's id. One that is removed takes its `.grad` along, so it can be no input.
MAY_BE_REMOVED = "{} % 4 == 1"


class SmallWorld(World):
    """Mostly floats. They are all `f64` unless `real` is not, so that most comparisons are tight."""

    DIMS = (1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4)
    REALS = ("f32", "f64", "f64", "f64")
    SIDES = ((60, 0), (18, 9), (8, 3), (3, 1))
    COUNTS = (0, 1, 3, 5, 9, 15, 16, 17, 17, 33, 33, 33, 65, 65, 130)

    def table_type(self) -> str:
        return self.real

    def random_type(self) -> str:
        return self.rng.choice((*[self.real] * 6, "f64", "i32", "bool"))


class Smooth(Program):
    def shorten(self, text: str, scalar: str) -> str:
        if self.chance(0.05):
            return super().shorten(text, scalar)
        return f"{self.rng.choice(('short', 'short', 'bent'))}({text}, {self.rng.choice((7, 11, 13))})"

    def settled(self, text: str, scalar: str) -> str:
        return f"{super().settled(text, scalar)} + slope({text})"

    def atom(self, scope: Scope, scalar: str, cells: bool) -> str:
        for _ in range(6 if scalar in FLOATS else 0):
            place = self.readable(scope, cells)
            if place and place.field.type in FLOATS:
                text = self.entry(scope, place)
                if place.field in self.long:
                    text = self.shorten(text, place.field.type)
                return self.convert(text, place.field.type, scalar)
        return super().atom(scope, scalar, cells)

    def number(self, scope: Scope, scalar: str, depth: int) -> str:
        if self.chance(0.65):
            return super().number(scope, scalar, depth)
        a, b = (self.scalar(scope, scalar, depth) for _ in range(2))
        forms = [
            f"rounded(4 * {self.curve(a, b)})",
            f"rounded(4 * {self.curve(a, b)})",
            f"floored({a} / (abs({b}) + 1))",
            f"({a} % (abs({b}) + 0.5))",
            f"({a} * detach({b}))",
            f"[{a}, {b}, 1][{self.counter(scope)} % 3]",
            f"(norm([3, 4] * {a}) ** 2)",
            # The side that is not taken is infinite.
            f"where({b} != 0, floored({a} / {b}), {a})",
        ]
        if scope.is_ordered():
            forms.append(f"({a} * floor({scalar}(random()) * 4))")
        return self.rng.choice(forms) if self.chance(0.8) else self.derivative(scope, scalar, a, b)

    def curve(self, a: str, b: str) -> str:
        """A bounded function whose only sums and products are of short numbers."""
        forms = [
            *(f"{name}({a})" for name in ("sin", "cos", "atan", "tanh", "erf", "erfc")),
            *(f"{name}(sin({a}))" for name in ("exp", "tan", "sinh", "cosh")),
            *(f"{name}(0.5 * sin({a}))" for name in ("asin", "acos")),
            *(f"{name}(abs({a}) + 1)" for name in ("sqrt", "cbrt", "log", "log2", "log10")),
            f"atan2({a}, abs({b}) + 1)",
            f"(cosh(sin({a})) ** cos({b}))",
        ]
        return self.rng.choice(forms)

    def derivative(self, scope: Scope, scalar: str, a: str, b: str) -> str:
        """Declares a function of a scalar or a vector, whose body may take derivatives in turn."""
        name, x, y = self.name("energy"), Field("x", scalar, self.rng.choice((0, 0, 2))), Field("y", scalar)
        inner = Scope(depth=2, values=[x, x, x, y, Field("k", "i32")], variables=[x])
        saved, self.cell_share = self.cell_share, 0
        first, second = (self.polynomial(inner, scalar) for _ in range(2))
        self.cell_share = saved
        body = self.rng.choice(
            (
                [f"return {first} * {second}"],
                ["if k % 2 == 0 {", f"return {first}", "}", f"return {second} * y"],
                [f"var e = {first}", f"for _ in 0..k & 3 {{ e = tiny(e) * {second} }}", "return e"],
            )
        )
        self.kernels += [f"fn {name}(x, y, k) {{", *body, "}"]
        at = f"tiny({vector([a, b]) if x.size else a})"
        call = f"derivative({name}, {at}, tiny({b}), {self.counter(scope)})"
        return f"dot({call}, [1, -2])" if x.size else call

    def polynomial(self, scope: Scope, scalar: str) -> str:
        """Of the values in scope, and with short derivatives of every order."""
        a, b = (self.entry(scope, Place(v.name, v)) for v in self.rng.choices(scope.values[:-1], k=2))
        if self.chance(0.15):
            return self.derivative(scope, scalar, a, b)
        forms = ("{0} * {1}", "{0} ** 3 - {1}", "max({0}, {1} * {1})", "abs({0}) * {1}", "bent({0}, 7) * {1}")
        return f"({self.rng.choice(forms).format(a, b)})"

    def position(self, scope: Scope) -> str:
        return f"{super().position(scope)} + slope({self.scalar(scope, self.world.real, 1)})"

    def move(self, scope: Scope) -> Lines:
        """Then lets the position follow another value, as if by a very small step."""
        lines = super().move(scope)
        for element in scope.elements:
            if lines and f"{element.text}.x = " in lines[0]:
                pull = self.tensor(scope, Field("x", self.world.real, self.world.dim), 1)
                return [*lines, f"{element.text}.x += slope({pull})"]
        return lines

    def is_doomed(self, particle_id: str) -> str:
        return f"{MAY_BE_REMOVED.format(particle_id)} and ({particle_id} + salt) % 3 != 0"

    def write(self, scope: Scope, place: Place) -> Lines:
        """Also scales in place."""
        if place.field.type not in FLOATS or self.chance(0.85) or not scope.claim(place, "*="):
            return super().write(scope, place)
        return [f"{place.text} *= tiny({self.scalar(scope, place.field.type, 1)})"]

    def extreme(self, scope: Scope) -> Lines:
        """A `min=` or `max=` into any cell or variable. With so few values, many contributions tie."""
        variable = self.rng.choice(scope.variables)
        place = self.field_of(self.some_cell(scope)) if self.chance(0.7) else Place(variable.name, variable)
        action = self.rng.choice(("min=", "max="))
        if place.field.type not in FLOATS or not scope.claim(place, action):
            return []
        return [f"{place.text} {action} {self.tensor(scope, place.field, 1)}"]

    def let(self, scope: Scope) -> Lines:
        if self.chance(0.8):
            return super().let(scope)
        a, b = (self.scalar(scope, self.world.real, 1) for _ in range(2))
        results = [Field(self.name("t"), self.world.real) for _ in range(2)]
        scope.values += results
        return [f"let {', '.join(result.name for result in results)} = turned({a}, {b})", *self.assign(scope)]

    def carrying(self, scope: Scope, inner: Scope, head: str, first: Lines) -> Lines:
        """Most often carries a float, which may be a product with zeros in it, or a pair that swap."""
        if self.chance(0.3):
            return super().carrying(scope, inner, head, first)
        real = self.world.real
        pair = [Field(self.name("carried"), real) for _ in range(2)]
        starts = [f"var {value.name} = {self.scalar(scope, real, 1)}" for value in pair]
        a, b, factor = pair[0].name, pair[1].name, f"tiny({self.scalar(inner, real, 1)})"
        changes = [
            [f"{a} *= {factor}"],
            [f"{a} = tiny({a}) * {factor} + {b}"],
            [f"let old_{a} = {a}", f"{a} = tiny({b}) * {factor}", f"{b} = old_{a}"],
            [f"{a} max= {factor} * {b}", f"{b} -= {factor}"],
        ]
        for user in (scope, inner):
            user.values += pair
        return [*starts, *self.braces(head, inner, [*first, *self.rng.choice(changes)]), *self.assign(scope)]

    def stack(self, scope: Scope) -> Lines:
        if scope.trips * 40 > 4 * MAX_TRIPS:
            return []
        real, name = self.world.real, self.name("stack")
        shape = self.rng.choice(([3], [12], [16], [4, 5]))

        def entry(user: Scope) -> str:
            picks = [f"({self.counter(user)} + {self.rng.randrange(9)}) % {size}" for size in shape]
            return f"{name}[{', '.join(pick if self.chance(0.8) else '1' for pick in picks)}]"

        def update(user: Scope) -> str:
            action = self.rng.choice(("=", "+=", "max=", "*="))
            return f"{entry(user)} {action} tiny({entry(user)} * 3 + {self.scalar(user, real, 0)})"

        turn, inner = Field(self.name("turn"), "i32"), scope.inner(3, BOTH_EXITS)
        inner.values += [turn] * 4
        lines = [f"var {name}: {real}{shape} = {self.scalar(scope, real, 0)}", update(scope)]
        lines += [f"for {turn.name} in 0..{self.counter(scope)} % 4 {{", update(inner), "}"] * self.chance(
            0.6
        )
        lines += [f"if {self.scalar(scope, 'bool', 1)} {{ {update(scope)} }}"] * self.chance(0.5)
        result = Field(self.name("top"), real)
        lines.append(f"let {result.name} = {self.shorten(f'{entry(scope)} * 5 + sum({name})', real)}")
        scope.values += [result] * 3
        return lines + self.assign(scope)

    def row_update(self, place: Callable[[], str], *counters: str) -> str:
        action = self.rng.choice(("=", "=", "+=", "max=", "*="))
        return f"{place()} {action} tiny({place()} + {self.rng.choice(counters)}) * tiny({place()})"
