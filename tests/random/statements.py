"""Random statements, for serial code and for the bodies of parallel loops."""

from collections.abc import Callable
from random import Random

from expressions import Expressions, vector
from scope import READ, Anchor, Element, Place, Region, Scope
from world import FLOATS, INTEGERS, Field, Grid, ParticleSet, World, firsts_of, lasts_of, sizes

Lines = list[str]
# Gives no lines if its kind of statement does not fit the scope.
Maker = Callable[[Scope], Lines]
# Bounds the interpreter's work.
MAX_TRIPS = 12_000
MAX_PARTICLES = 700
MAX_DEPTH = 3
BOTH_EXITS = ("break", "continue")
# Ends the branch without which a loop over a sparse grid could have several results.
SKIPS_ZERO_CELLS = ".m != 0 {"


class Statements(Expressions):
    def __init__(self, rng: Random, world: World) -> None:
        super().__init__(rng, world)
        self.makers: list[Maker] = []

    def block(self, scope: Scope, count: int) -> Lines:
        lines: Lines = []
        for _ in range(count):
            for _ in range(6):
                if made := self.rng.choice(self.makers)(scope):
                    lines += made
                    break
        return lines

    def braces(self, head: str, scope: Scope, first: Lines | None = None) -> Lines:
        body = self.block(scope, self.rng.randint(1, 3)) if scope.depth < MAX_DEPTH else self.assign(scope)
        return [f"{head} {{", *(first or []), *body, "}"]

    # Names and assignments

    def let(self, scope: Scope) -> Lines:
        value = self.world.random_field(self.name("t"))
        line = f"let {value.declaration()} = {self.tensor(scope, value)}"
        scope.values.append(value)
        return [line]

    def var(self, scope: Scope) -> Lines:
        variable = self.world.random_field(self.name("s"))
        line = f"var {variable.declaration()} = {self.tensor(scope, variable, 1)}"
        scope.declare(variable)
        return [line]

    def write(self, scope: Scope, place: Place) -> Lines:
        field = place.field
        actions = ["=", "=", "= true" if field.type == "bool" else "= 2"]
        actions += ["^="] if field.type == "bool" else ["+=", "+=", "+=", "-=", "min=", "max="]
        actions += ["*=", "^=", "|=", "&="] if field.type in INTEGERS else []
        self.rng.shuffle(actions)
        action = next((action for action in actions if scope.claim(place, action)), None)
        if action is None:
            return []
        whole = self.chance(0.6)
        target = place.text if whole else self.entry(scope, place)
        if action.startswith("= "):
            return [f"{target} {action}"]
        value = self.tensor(scope, field if whole else Field(field.name, field.type))
        if action in ("+=", "-="):
            self.long.add(field)
        return [f"{target} {action} {value}"]

    def assign(self, scope: Scope) -> Lines:
        """Writes a field of a named element, or a variable."""
        if scope.elements and self.chance(0.65):
            return self.write(scope, self.field_of(self.rng.choice(scope.elements)))
        variable = self.rng.choice(scope.variables[-3:] if self.chance(0.6) else scope.variables)
        return self.write(scope, Place(variable.name, variable))

    def set_anchor(self, scope: Scope) -> Lines:
        """Makes an anchor of another, by a varying offset or by reversing its axes."""
        anchor, name = self.anchor(scope, self.world.dim), self.name("at")
        rank = len(anchor.ranges)
        kind = self.rng.random()
        if kind < 0.2:
            anchor = Anchor(
                vector([f"({anchor.text})[{k}]" for k in reversed(range(rank))]), anchor.ranges[::-1]
            )
        else:
            mask = self.rng.choice((1, 3, 3, 15))
            offset = vector([f"({self.scalar(scope, 'i32', 0)} & {mask})" for _ in range(rank)])
            anchor = anchor.shifted(offset, [(0, mask)] * rank)
        scope.anchors = [Anchor(name, anchor.ranges)]
        return [f"let {name} = {anchor.text}", *self.write_cell(scope)]

    def write_cell(self, scope: Scope) -> Lines:
        return self.write(scope, self.field_of(self.some_cell(scope)))

    def rewrite(self, scope: Scope) -> Lines:
        """Writes one place twice, around a statement that may read or wipe it."""
        element = self.rng.choice(scope.elements) if scope.elements else self.some_cell(scope)
        place = self.field_of(element)
        between = self.block(scope.inner(), int(scope.depth < MAX_DEPTH))
        return [*self.write(scope, place), *between, *self.write(scope, place)]

    def own_cell(self, scope: Scope) -> Lines:
        """Names a cell, other than the loop's element, that no other iteration names."""
        for anchor in (anchor for anchor in scope.anchors if anchor.unique):
            offset = [self.rng.randint(-1, 1) for _ in anchor.ranges]
            index = anchor.shifted(str(offset), [(k, k) for k in offset], self.rng.choice((1, 1, 2)))
            grid = self.rng.choice(self.world.grids)
            if (
                grid.rank == len(offset)
                and not grid.folds()
                and (grid.takes_any_index() or grid.holds(index.ranges))
            ):
                cell = Element(self.name("own"), grid, ownership=index.text)
                scope.elements.append(cell)
                return [
                    f"let {cell.text} = {grid.name}[{index.text}]",
                    *self.write(scope, self.field_of(cell)),
                ]
        return []

    def other_particle(self, scope: Scope) -> Lines:
        particles = self.rng.choice(self.world.sets)
        key, name = self.name("id"), self.name("q")
        lookup = f"let {key} = {self.scalar(scope, 'i32', 1)} % {particles.count + 9} - 1"
        inner = scope.inner()
        inner.elements.append(Element(name, particles))
        first = [f"let {name} = {particles.name}[{key}]"]
        return [lookup, *self.braces(f"if has({particles.name}, {key})", inner, first)]

    # Control flow

    def branch(self, scope: Scope) -> Lines:
        lines = self.braces(f"if {self.scalar(scope, 'bool')}", scope.inner())
        return lines[:-1] + self.braces("} else", scope.inner()) if self.chance(0.4) else lines

    def leave(self, scope: Scope) -> Lines:
        if not scope.exits:
            return []
        return [f"if {self.scalar(scope, 'bool', 1)} {{ {self.rng.choice(scope.exits)} }}"]

    def count(self, scope: Scope) -> Lines:
        if scope.trips * 4 > MAX_TRIPS:
            return []
        a, b = (f"({self.scalar(scope, 'i32', 1)} & {mask})" for mask in (1, 7))
        ranges = [
            "0..3",
            "-1..1",
            "2..2",
            f"0..{b}",
            f"{a}..{b}",
            f"{b}..0 by -2",
            f"0..6 by {a} + 1",
            "[3, -1]",
        ]
        ranges += ["0..35"] if scope.trips * 35 < MAX_TRIPS else []
        visited = self.rng.choice(ranges)
        inner = scope.inner(35 if visited == "0..35" else 4, BOTH_EXITS)
        counter = self.name("turn")
        if visited.startswith("["):
            visited = f"i32({visited}) + salt"
        inner.values.append(Field(counter, "i32"))
        return self.carrying(scope, inner, f"for {counter} in {visited}", [])

    def carrying(self, scope: Scope, inner: Scope, head: str, first: Lines) -> Lines:
        """A loop that most often changes an integer, which its body and the code after it then use."""
        if self.chance(0.3):
            return self.braces(head, inner, first)
        carried = Field(self.name("carried"), "i32")
        start = f"var {carried.name} = {self.rng.choice(('0', self.scalar(scope, 'i32', 1)))}"
        change = f"{carried.name} = {carried.name} * {self.rng.choice((1, 1, 3))} + {self.counter(inner)} + 2"
        if self.chance(0.4):
            change = f"if {carried.name} < {self.rng.choice((4, 9))} {{ {change} }}"
        for user in (scope, inner):
            user.values += [carried] * 2
        return [start, *self.braces(head, inner, [*first, change]), *self.assign(scope)]

    def repeat(self, scope: Scope) -> Lines:
        if scope.trips * 4 > MAX_TRIPS:
            return []
        fuel = self.name("fuel")
        start = f"var {fuel} = {self.scalar(scope, 'i32', 1)} & 7"
        inner = scope.inner(4, BOTH_EXITS)
        inner.values.append(Field(fuel, "i32"))
        test = f"{fuel} > 0" + (f" and {self.scalar(inner, 'bool', 1)}" if self.chance(0.3) else "")
        return [start, *self.carrying(scope, inner, f"while {test}", [f"{fuel} -= 1"])]

    def nested_elements(self, scope: Scope) -> Lines:
        """A loop over a set or grid, which is serial since it is inside a parallel one."""
        owners: list[ParticleSet | Grid] = [*self.world.sets, *self.world.grids]
        owner = self.rng.choice(owners)
        count = owner.count + 10 if isinstance(owner, ParticleSet) else owner.count()
        if not scope.is_parallel() or scope.trips * count > 2 * MAX_TRIPS:
            return []
        element = Element(self.name("r"), owner)
        if isinstance(owner, ParticleSet) or owner.layout == "dense":
            inner = scope.inner(count, BOTH_EXITS)
        else:
            inner = scope.inside(Region(parallel=False), count)
        return self.visit(f"for {element.text} in {owner.name}", element, inner)

    def visit(self, head: str, element: Element, scope: Scope, count: int = 2) -> Lines:
        """A loop over the elements of a set or grid."""
        owner, name, is_own = element.owner, element.text, element.ownership is not None
        scope.elements.append(element)
        if isinstance(owner, ParticleSet):
            scope.values.append(Field(f"int({name}.id)", "i32"))
            scope.anchors.append(Anchor(f"[{name}.id]", [(0, 10 * MAX_PARTICLES)], is_own))
            scope.anchors.append(Anchor(f"ifloor({name}.x)", self.world.domain))
            return [f"{head} {{", *self.block(scope, count), "}"]
        scope.values += [Field(f"{name}.index[{axis}]", "i32") for axis in range(owner.rank)]
        scope.anchors.append(Anchor(f"{name}.index", owner.cells or [(-9999, 9999)] * owner.rank, is_own))
        if owner.loops_are_exact() and self.chance(0.6):
            return [f"{head} {{", *self.block(scope, count), "}"]
        tested = Place(f"{name}.m", next(field for field in owner.fields if field.name == "m"), element)
        if not scope.claim(tested, READ):
            return []
        return [f"{head} {{", f"if {name}{SKIPS_ZERO_CELLS}", *self.block(scope, count), "}", "}"]

    def near(self, scope: Scope) -> Lines:
        world, particles = self.world, self.rng.choice(self.world.sets)
        if world.dim > 3 or scope.trips * (particles.count + 10) > 10 * MAX_TRIPS:
            return []
        centres = [f"{e.text}.x" for e in scope.elements if isinstance(e.owner, ParticleSet)]
        centres = centres or [f"real({self.anchor(scope, world.dim).text})"]
        at = self.rng.choice(centres) + self.rng.choice(("", "", " + 0.5"))
        radius = self.rng.choice(("1", "1.5", "2.5", "3", f"real({self.counter(scope)} % 4)"))
        lengths = [self.rng.choice((0, 6, 8, max(side, 6))) for side in sizes(world.domain)]
        period = f", period = {lengths}" if self.chance(0.3) else ""
        neighbour, offset = self.name("q"), Field(self.name("d"), world.real, world.dim)
        inner = scope.inside(Region(parallel=False), particles.count // 8)
        inner.elements.append(Element(neighbour, particles))
        inner.values += [offset, Field(f"int({neighbour}.id)", "i32")]
        searched = self.rng.choice([particles.position] * 5 + [f for f in particles.fields if f.name == "v"])
        if not inner.claim(Place(neighbour, searched, inner.elements[-1]), READ):
            return []
        search = f"near({particles.name}.{searched.name}, {at}, {radius}{period})"
        return self.braces(f"for {neighbour}, {offset.name} in {search}", inner, self.assign(inner))

    # Elements that move, come and go

    def position(self, scope: Scope) -> str:
        domain = self.world.domain
        entries = [f"{self.scalar(scope, 'i32', 1)} * {37 + 2 * axis}" for axis in range(len(domain))]
        halves = [2 * side - 1 for side in sizes(domain)]
        return f"real({vector(entries)} % {halves}) * 0.5 + {firsts_of(domain)}"

    def move(self, scope: Scope) -> Lines:
        own = [
            e
            for e in scope.elements
            if isinstance(e.owner, ParticleSet) and (e.ownership or not scope.regions)
        ]
        if not own or not scope.is_ordered():
            return []
        x, domain = f"{own[0].text}.x", self.world.domain
        drift = vector([f"real({self.scalar(scope, 'i32', 0)} % 3 - 1)" for _ in domain])
        step = self.rng.choice((f"{drift} * 0.5", drift, f"{drift} * 3", "0.5", "-1"))
        moves = [f"{x} = clamp({x} + {step}, {firsts_of(domain)}, {lasts_of(domain)})"] * 3
        moves.append(f"{x} = {self.position(scope)}")
        moves.append(f"if {self.scalar(scope, 'bool', 1)} {{ {x} = {self.position(scope)} }}")
        if all(grid.takes_any_index() for grid in self.world.grids):
            moves.append(f"if {self.counter(scope)} % 9 == 2 {{ {x} += {drift} * 500 }}")
        return [self.rng.choice(moves)]

    def emit(self, scope: Scope) -> Lines:
        if not scope.is_ordered() or scope.trips > 2 * MAX_PARTICLES:
            return []
        particles = self.rng.choice(self.world.sets)
        field = self.rng.choice(particles.fields)
        values = f"x = {self.position(scope)}, {field.name} = {self.tensor(scope, field, 1)}"
        test = f"len({particles.name}) < {particles.count + 40} and {self.counter(scope)} % 4 != 1"
        return [f"if {test} {{ emit({particles.name}, {values}) }}"]

    def remove(self, scope: Scope) -> Lines:
        if not scope.is_parallel() and not scope.is_ordered():
            return []
        element = (
            self.rng.choice(scope.elements) if scope.elements and self.chance(0.8) else self.some_cell(scope)
        )
        if isinstance(element.owner, Grid):
            return [f"if {self.scalar(scope, 'bool', 1)} {{ deactivate({element.text}) }}"]
        return [f"if {self.is_doomed(f'{element.text}.id')} {{ remove({element.text}) }}"]

    def is_doomed(self, particle_id: str) -> str:
        return f"({particle_id} + salt) % 7 == 3"

    # Messages

    def show(self, scope: Scope) -> Lines:
        if not scope.is_ordered() or scope.trips > MAX_TRIPS // 4:
            return []
        values = [self.scalar(scope, self.rng.choice((*INTEGERS, *FLOATS, "bool"))) for _ in range(2)]
        return [f'print("{self.name("shown")}", {", ".join(values)})']

    def fault(self, scope: Scope) -> Lines:
        """May fail, once `armed` is set."""
        if not scope.is_ordered():
            return []
        key, grid = self.name("k"), self.rng.choice(self.world.grids)
        far = f"{self.anchor(scope, grid.rank).text} + {key} * {self.rng.choice((5, 2**30 + 999))}"
        faults = [
            f'assert({key} == 0, f"{key} is {{{key}}}")',
            f"assert(salt // (1 - {key}) != 0)",
            f"assert([salt, 1][2 * {key}] != 0)",
            f"assert({grid.name}[{far}].n != 12345)",
            f"if {key} != 0 {{ assert({self.rng.choice(self.world.sets).name}[salt * 9].n != 12345) }}",
        ]
        for element in scope.elements:
            if element.ownership and isinstance(element.owner, ParticleSet):
                faults += [
                    f"if {key} != 0 {{ {element.text}.x[0] += {jump} }}" for jump in ("6", "-7", "inf - inf")
                ]
        test = f"({self.scalar(scope, 'i32', 1)} + {self.counter(scope)}) % {self.rng.choice((3, 23))} == 2"
        return [f"let {key} = int(armed and {test})", self.rng.choice(faults)]
