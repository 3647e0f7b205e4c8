"""Whole random programs. `main` runs its body twice and prints all state each time; the second may fail."""

import math
from functools import partial
from random import Random

from expressions import HELPERS
from schedules import Schedules
from scope import Anchor, Element, Region, Scope
from statements import Lines, Maker
from world import (
    FLOATS,
    IMPORTS,
    ROW_COUNT,
    ROW_LENGTH,
    Field,
    Grid,
    ParticleSet,
    World,
    firsts_of,
    lasts_of,
    sizes,
)

# How many parts `main` has, each of one to six parallel loops.
FULL_SIZE = 4


class Program(Schedules):
    # How often a grid starts with values in it.
    FILLED_SHARE = 0.4

    def __init__(self, rng: Random, world: World) -> None:
        super().__init__(rng, world)
        self.kernels: Lines = []
        self.may_fail = self.chance(0.4)

    def choose_makers(self, *favourites: Maker) -> None:
        """A loop gets only a few kinds of statement, since most passes refuse one that has them all."""
        self.cell_share = 0.12
        common = [self.let, self.var, self.branch, self.count, self.write_cell, self.own_cell, self.stencil]
        common += [self.count, self.set_anchor, self.rewrite, self.spread, self.stack]
        rare = [self.repeat, self.leave, self.other_particle, self.nested_elements, self.near]
        rare += [self.emit, self.remove, self.show, self.leave, self.nested_elements]
        self.makers = [self.assign, self.assign, *favourites, *self.rng.sample(common, 2)]
        self.makers += self.rng.sample(rare, self.rng.choice((0, 1, 2, 3, 4)))
        self.makers += [self.fault] if self.may_fail and self.chance(0.5) else []

    def parallel_scope(self, scope: Scope, count: int) -> Scope:
        inner = scope.inside(Region(parallel=True), count)
        inner.depth = 0
        return inner

    def over(self, scope: Scope, owner: ParticleSet | Grid, count: int) -> Lines:
        is_set = isinstance(owner, ParticleSet)
        element = Element(self.name("p" if is_set else "c"), owner, ownership="element")
        inner = self.parallel_scope(
            scope, owner.count + 10 if isinstance(owner, ParticleSet) else owner.count()
        )
        return self.visit(f"for {element.text} in {owner.name}", element, inner, count)

    def main_set(self) -> ParticleSet:
        return self.world.sets[0] if self.chance(0.8) else self.world.sets[-1]

    def particle_loop(self, scope: Scope) -> Lines:
        self.choose_makers(self.move, self.rng.choice((self.stencil, self.near, self.branch)))
        return self.over(scope, self.main_set(), self.rng.randint(2, 4))

    def plain_loop(self, scope: Scope, *favourites: Maker) -> Lines:
        """A particle loop that may well fuse with its like."""
        self.cell_share = self.rng.choice((0, 0, 0, 0.1))
        self.makers = [*favourites, self.move, self.assign] + [self.fault] * self.may_fail
        return self.over(scope, self.world.sets[0], self.rng.randint(2, 3))

    def transfer(self, scope: Scope, gathers: bool = True, scatters: bool = True) -> Lines:
        return self.plain_loop(scope, *[partial(self.stencil, gathers=gathers, scatters=scatters)] * 3)

    def chain(self, scope: Scope) -> Lines:
        lines: Lines = []
        for _ in range(self.rng.randint(2, 3)):
            extras = [
                self.branch,
                self.count,
                self.repeat,
                self.other_particle,
                self.write_cell,
                self.own_cell,
            ]
            extras += [partial(self.stencil, gathers=False), partial(self.stencil, scatters=False)]
            lines += self.plain_loop(scope, self.assign, self.rng.choice(extras))
            lines += self.interlude(scope) if self.chance(0.4) else []
        return lines

    def cell_loop(self, scope: Scope) -> Lines:
        self.choose_makers()
        return self.over(scope, self.rng.choice(self.world.grids), self.rng.randint(1, 3))

    def cell_loops(self, scope: Scope) -> Lines:
        """Loops over one grid that may well fuse."""
        grid, lines = self.rng.choice(self.world.grids), []
        for _ in range(self.rng.randint(2, 3)):
            self.cell_share = self.rng.choice((0, 0, 0.1))
            self.makers = [
                self.assign,
                self.rng.choice((self.assign, self.branch, self.repeat, self.write_cell)),
            ]
            self.makers += [self.fault] * self.may_fail
            lines += self.over(scope, grid, 2) + (self.between(scope) if self.chance(0.3) else [])
        return lines

    def box_loop(self, scope: Scope) -> Lines:
        self.choose_makers(self.own_cell, self.write_cell)
        name = self.name("j")
        if self.chance(0.5):
            first, count = self.rng.choice((0, -3)), self.rng.choice((0, 1, 5, 17, 65, 300))
            inner = self.parallel_scope(scope, count)
            inner.values.append(Field(name, "i32"))
            inner.anchors.append(Anchor(f"[{name}]", [(first, first + count)], unique=True))
            visited = f"{first}..{first + count}" + self.rng.choice(("", "", " by 3", " - (salt & 1)"))
        else:
            domain = self.world.domain
            inner = self.parallel_scope(scope, math.prod(sizes(domain)))
            inner.values += [Field(f"{name}[{axis}]", "i32") for axis in range(len(domain))]
            inner.anchors.append(Anchor(name, domain, unique=True))
            visited = f"box({firsts_of(domain)}, {[last + 1 for last in lasts_of(domain)]})"
        return [f"parallel for {name} in {visited} {{", *self.block(inner, self.rng.randint(2, 3)), "}"]

    def settle(self, grid: Grid) -> Lines:
        """Shortens a grid's floats, and leaves its zero cells alone."""
        floats = [field for field in grid.fields if field.type in FLOATS and field in self.long]
        self.long -= set(floats)
        lines = [f"c.{f.name} = {self.settled(f'c.{f.name}', f.type)}" for f in floats]
        return [f"for c in {grid.name} {{", *lines, "}"] if lines else []

    def settled(self, text: str, scalar: str) -> str:
        return f"{scalar}((ifloor({text} * 256) + 3) % 7 - 3) * 0.5"

    def sweep(self, scope: Scope) -> Lines:
        """Combines the cells at one index in two grids, in ways that mostly leave zero cells alone."""
        grid = self.rng.choice(self.world.grids)
        others = [other for other in self.world.grids if other is not grid and other.cells == grid.cells]
        # Only a constant shape shows that an index does not fold.
        others = [
            other for other in others if not (other.folds() and (other.is_resizable or grid.is_resizable))
        ]
        if not others or not grid.cells or not grid.loops_are_exact():
            return self.settle(grid)
        cells = ["c", f"{self.rng.choice(others).name}[c.index]"]
        lines: Lines = []
        for _ in range(self.rng.randint(1, 3)):
            a, b = self.rng.sample(cells, 2)
            forms = [
                f"{a}.n += {b}.n",
                f"{a}.n = {b}.n * salt",
                f"{a}.n &= {b}.n",
                f"{a}.m = {b}.m",
                f"{a}.v = 0",
            ]
            forms += [f"if {a}.m != 0 {{ {b}.n += salt }}", f"if {a}.n > {b}.n {{ {b}.v = 1 }}"]
            forms += [f"if {a}.m == 0 and {b}.n {self.rng.choice(('>', '>='))} 0 {{ {a}.n -= 1 }}"]
            lines.append(self.rng.choice(forms))
        return [f"for c in {grid.name} {{", *lines, "}"]

    def clear(self, scope: Scope) -> Lines:
        grid = self.rng.choice(self.world.grids)
        field = self.rng.choice(grid.fields)
        whole = self.chance(0.8)
        self.long -= set(grid.fields if whole else [field])
        return [f"clear({grid.name})" if whole else f"clear({grid.name}.{field.name})"]

    def resize(self, scope: Scope) -> Lines:
        """Uses a grid at another extent, and then gives it its own again."""
        grid = self.rng.choice(self.world.grids)
        if not grid.is_resizable or not grid.cells:
            return self.clear(scope)
        name, shape, origin = grid.name, sizes(grid.cells), firsts_of(grid.cells)
        self.long -= set(grid.fields)
        return [
            f"resize({name}, {shape} + salt % 3, origin = {origin} - seasoning)",
            f"parallel for I in box({name}.origin, {name}.origin + {name}.shape) {{ {name}[I].n += sum(I) }}",
            f"for c in {name} {{ salt += c.n * int(4 * sum(c.position)) }}",
            "salt = salt % 99 + 1",
            f"resize({name}, {shape}, origin = {origin})",
        ]

    def permute(self, scope: Scope) -> Lines:
        """Stores through an index whose values differ, though the compiler cannot prove it."""
        count = ROW_COUNT * ROW_LENGTH
        at = f"(i * {self.rng.choice((7, 11, 49))} + seasoning) % {count}"
        store = self.rng.choice((f"flat[{at}].n = flat[i].n + i", f"flat[{at}].w = [i, salt, 3][1:3]"))
        test = self.rng.choice(("true", "i % 3 != salt % 3"))
        return [
            f"parallel for i in 0..{count} {{ if {test} {{ unique {store} }} }}",
            'record("salts", salt = salt)',
        ]

    def serial(self, scope: Scope) -> Lines:
        self.choose_makers(
            self.write_cell, self.rewrite, self.count, self.clear_if_ordered, self.move, self.remove
        )
        inner = scope.inner()
        inner.depth, inner.exits = 1, ()
        return ["if salt > 0 {", *self.block(inner, self.rng.randint(2, 5)), "}"]

    def clear_if_ordered(self, scope: Scope) -> Lines:
        return self.clear(scope) if scope.is_ordered() and self.chance(0.3) else []

    def between(self, scope: Scope) -> Lines:
        """Serial code that need not stop two loops from fusing."""
        self.cell_share, self.makers = 0, [self.assign, self.let]
        return self.block(scope, 1) if self.chance(0.6) else ["salt += 1"]

    def interlude(self, scope: Scope) -> Lines:
        """Serial statements between two loops, some of them repeated or without effect."""
        idle = ["salt = salt", "salt += 0", f"if len({self.main_set().name}) < 0 {{ salt += 1 }}"]
        lines: Lines = []
        for _ in range(self.rng.randint(1, 2)):
            made = self.rng.choice((self.between, self.clear, self.clear, lambda _: [self.rng.choice(idle)]))(
                scope
            )
            declares = any(line.startswith("let") for line in made)
            lines += made * (1 if declares else self.rng.choice((1, 1, 2, 3)))
        return lines

    def retire(self, scope: Scope) -> Lines:
        """Deactivates cells, whose blocks must then be freed."""
        grid = self.rng.choice(self.world.grids)
        test = self.rng.choice(("true", "c.index[0] % 8 < 4", "c.n <= 0"))
        return [f"for c in {grid.name} {{ if {test} {{ deactivate(c) }} }}"]

    def imported(self, scope: Scope) -> Lines:
        return [f"{self.rng.choice(IMPORTS)}.step({self.scalar(scope, 'i32', 1)})"]

    def phase(self, scope: Scope) -> Lines:
        makers = [self.particle_loop] * 4 + [self.transfer, self.chain, self.cell_loop] * 2
        makers += [self.box_loop, self.serial, self.interlude, self.interlude, self.sweep, self.retire]
        makers += [self.private_rows, self.private_rows, self.imported, self.resize, self.permute]
        makers += [self.cell_loops, self.sweeps, self.colours, self.drift, self.insertions, self.lookups]
        makers += [self.wide_tensors, self.walks] * self.chance(0.15)
        return self.wrapping_index(scope) if self.chance(0.03) else self.rng.choice(makers)(scope)

    def cycle(self, scope: Scope) -> Lines:
        """The shape of a particle-in-cell step."""
        grid = self.world.grids[0]
        lines = [f"clear({grid.name})"] if self.chance(0.85) else self.clear(scope)
        for _ in range(self.rng.choice((1, 1, 2))):
            lines += self.transfer(scope, gathers=self.chance(0.1))
        lines += self.settle(grid)
        lines += self.rng.choice((self.cell_loop, self.serial))(scope) if self.chance(0.3) else []
        lines += self.sweep(scope) if self.chance(0.4) else []
        lines += self.transfer(scope, scatters=self.chance(0.1))
        if self.chance(0.25):
            lines.append(f"clear({grid.name})")
        return lines + (self.rng.choice((self.interlude, self.retire))(scope) if self.chance(0.35) else [])

    def steps(self, scope: Scope) -> Lines:
        counter, inner = self.name("step"), scope.inner(2)
        inner.values.append(Field(counter, "i32"))
        parts = self.rng.choice(
            ([self.cycle], [self.cycle], [self.phase] * 3, [self.plain_loop, self.phase, self.chain])
        )
        body = [line for part in parts for line in part(inner)]
        if self.chance(0.15):
            body.append(f"if {self.scalar(inner, 'bool', 1)} {{ break }}")
        if self.chance(0.3):
            test = f"{counter} < {self.rng.choice(('2', '3', 'salt % 4'))} and {counter} < 4"
            return [f"var {counter} = 0", f"while {test} {{", *body, f"{counter} += 1", "}"]
        visited = self.rng.choice(("0..3", "0..2", "1..2", "0..salt % 4", "4..0 by -2"))
        return [f"for {counter} in {visited} {{", *body, "}"]

    def calls(self, scope: Scope) -> Lines:
        name, argument = self.name("stage"), self.name("argument")
        inner = Scope(variables=list(self.world.globals), values=[Field(argument, "i32")])
        self.kernels += [f"kernel {name}({argument}: int) {{", *self.phase(inner), *self.phase(inner), "}"]
        return [f"{name}({self.scalar(scope, 'i32', 1)})" for _ in range(self.rng.randint(1, 2))]

    def start(self) -> Lines:
        lines: Lines = []
        domain = self.world.domain
        for particles in self.world.sets:
            # A crowd in one corner fills a bin, and then its spare patches when it scatters.
            most = self.rng.choice((5, 9, 9999, 9999))
            halves = [min(2 * side - 1, most) for side in sizes(domain)]
            x = f"floor(real(random({len(domain)})) * 1024) % {halves} * 0.5 + {firsts_of(domain)}"
            lines += [f"for p in {particles.name} {{", f"p.x = {x}"]
            lines += ["p.n = int(p.id * 7 % 11) - 3", "p.m = real(p.id % 5) * 0.5", "}"]
        for grid in self.world.grids:
            if grid.cells and not (grid.is_resizable and grid.folds()) and self.chance(self.FILLED_SHARE):
                ends = [last + 1 for last in lasts_of(grid.cells)]
                lines += [f"parallel for I in box({firsts_of(grid.cells)}, {ends}) {{"]
                lines += [f"let key = dot(I, {[1, 3, 9, 5][: grid.rank]})", f"let c = {grid.name}[I]"]
                lines += [
                    "if key % 4 != 0 { c.m = real(key % 7 - 2); c.v = real(key % 5) * 0.5; c.n = key }",
                    "}",
                ]
        return lines

    def dump(self) -> Lines:
        lines = ["kernel dump() {", f"print({', '.join(variable.name for variable in self.world.globals)})"]
        lines.append(f"print({', '.join(f'{name}.total' for name in IMPORTS)})")
        for name in (table.name for table in self.world.tables):
            lines.append(
                f'for c in {name} {{ if c.n != 0 or any(c.w != 0) {{ print("{name}", c.index, c.n, c.w) }} }}'
            )
        for particles in self.world.sets:
            fields = ", ".join(f"p.{field.name}" for field in particles.fields)
            lines.append(f'for p in {particles.name} {{ print("{particles.name}", p.id, p.x, {fields}) }}')
        for grid in self.world.grids:
            fields = ", ".join(f"c.{field.name}" for field in grid.fields)
            tests = [f"any(c.{f.name}{'' if f.type == 'bool' else ' != 0'})" for f in grid.fields]
            test = "true" if grid.loops_are_exact() and grid.layout != "dense" else " | ".join(tests)
            lines.append(
                f'for c in {grid.name} {{ if {test} {{ print("{grid.name}", c.index, {fields}) }} }}'
            )
        return [*lines, "}"]

    def write_out(self, size: int) -> str:
        if size < FULL_SIZE:
            self.nodes_left = 27 * size
        scope = Scope(variables=list(self.world.globals))
        totals = [line for _ in range(3) for line in self.var(scope)]
        shown = ", ".join(variable.name for variable in scope.variables[len(self.world.globals) :])
        parts = [self.steps, self.phase, self.phase, self.rng.choice((self.calls, self.phase, self.steps))]
        if size < FULL_SIZE:
            parts = self.rng.sample([*parts, self.steps], size)
        self.rng.shuffle(parts)
        body = [line for part in parts for line in part(scope)]
        rounds = ["for lap in 0..2 {", "armed = lap > 0", *totals, *body, f"print({shown})", "dump()", "}"]
        main = ["kernel main() {", *self.start(), *rounds, "}"]
        return indent([*self.world.lines, *HELPERS.splitlines(), *self.kernels, *self.dump(), *main])


def indent(lines: Lines) -> str:
    text, depth = "", 0
    for line in map(str.strip, lines):
        depth -= line.startswith("}")
        text += "  " * depth + line + "\n"
        depth += line.endswith("{")
    return text


def generate(seed: int, attempt: int, size: int = FULL_SIZE) -> str:
    """A seed's attempts share their sets and grids, so that retrying does not favour easy ones."""
    return Program(Random(f"{seed}.{attempt}"), World(Random(seed))).write_out(size)
