"""Whole random programs with a `kernel run` to differentiate, and the choice of its inputs and outputs."""

import dataclasses
from dataclasses import dataclass
from random import Random

import expressions
import smooth
from programs import indent
from scope import Scope
from smooth import SmallWorld, Smooth
from statements import SKIPS_ZERO_CELLS, Lines, Maker
from world import FLOATS, ROW_COUNT, ROW_LENGTH, Field, Grid, ParticleSet, World, firsts_of, lasts_of, sizes


@dataclass(frozen=True)
class Quantity:
    """A float field, or a global if it has no owner."""

    owner: ParticleSet | Grid | None
    field: Field

    def name(self) -> str:
        return f"{self.owner.name}.{self.field.name}" if self.owner else self.field.name

    def in_loop(self) -> str:
        """As a loop `for e in` its owner names it."""
        return f"e.{self.field.name}" if self.owner else self.field.name


@dataclass(frozen=True)
class Model:
    """Its source has the kernels `start()`, `run(lap, strength) -> f64` and `dump()`."""

    source: str
    wrt: tuple[Quantity, ...]
    of: tuple[Quantity, ...]
    real: str


def key_of(owner: ParticleSet | Grid | None) -> str:
    """An integer that varies with the element `e`."""
    if isinstance(owner, Grid):
        return f"dot(e.index, {[1, 3, 9, 5][: owner.rank]})"
    return "e.id" if owner else "0"


class Differentiable(Smooth):
    FILLED_SHARE = 0.9

    def __init__(self, rng: Random, world: World) -> None:
        super().__init__(rng, world)
        self.may_fail = False
        self.used_tables: set[Grid] = set()

    def choose_makers(self, *favourites: Maker) -> None:
        super().choose_makers(*favourites)
        self.makers += self.rng.sample([self.repeat, self.emit, self.remove, self.leave, self.write_cell], 1)

    def source(self, scope: Scope) -> str:
        """A short float that a loop may read, since it is a constant there."""
        self.cell_share = 0
        return f"tiny({self.scalar(scope, self.world.real, 1)})"

    def through_table(self, scope: Scope, table: Grid, lines: Lines) -> Lines:
        """Feeds the table before the lines that work on it. The loss reads it."""
        self.used_tables.add(table)
        name = self.name("feed")
        fill = f"{table.name}[I].n += tiny({name} * (sum(I) % 5) + {table.name}[I].w[1])"
        box = f"box({sizes(table.cells or [])})"
        return [f"let {name} = {self.source(scope)}", f"parallel for I in {box} {{ {fill} }}", *lines]

    def private_rows(self, scope: Scope) -> Lines:
        lines = super().private_rows(scope)
        table = next(table for table in self.world.tables if f"{table.name}[" in lines[2])
        return self.through_table(scope, table, lines)

    def permute(self, scope: Scope) -> Lines:
        count = ROW_COUNT * ROW_LENGTH
        at = f"(i * {self.rng.choice((7, 11, 49))} + seasoning) % {count}"
        store = self.rng.choice(("n = tiny(flat[i].n) * tiny(flat[i].w[0])", "w = tiny(flat[i].n) * [1, 2]"))
        test = self.rng.choice(("true", "i % 3 != salt % 3"))
        loop = f"parallel for i in 0..{count} {{ if {test} {{ unique flat[{at}].{store} }} }}"
        return self.through_table(scope, self.world.tables[1], [loop])

    def sweep(self, scope: Scope) -> Lines:
        """Sets cells from those at fixed offsets, often in place. The way back gathers, where it can."""
        grid, reach = self.rng.choice(self.world.grids), self.rng.choice((1, 2))
        others = [other for other in self.world.grids if other.rank == grid.rank and other.takes_any_index()]
        # The compiler must see that no index of the box folds.
        has_inside = min(sizes(grid.cells or [(0, 0)])) > 2 * reach and not grid.is_resizable
        if grid.cells and (has_inside or not grid.folds()) and (self.chance(0.3) or grid not in others):
            low, high = (
                [k + reach for k in firsts_of(grid.cells)],
                [k + 1 - reach for k in lasts_of(grid.cells)],
            )
            head = [f"parallel for I in box({low}, {high}) {{", f"let c = {grid.name}[I]"]
        elif grid in others:
            head = [f"for c in {grid.name} {{", "let I = c.index"]
        else:
            return self.settle(grid)
        turn = self.rng.choice(("1", "1", "turn"))

        def read() -> str:
            source = self.rng.choice([grid, grid, *others])
            offset = [self.rng.choice((0, 0, 1, -1, reach, -reach)) for _ in range(grid.rank)]
            cell = self.rng.choice(
                (f"{source.name}[I + {offset} * {turn}]",) * 4 + ("c", f"{grid.name}[I * 1]")
            )
            return f"tiny({cell}.{self.rng.choice(('m', 'm', 'v[0]'))})"

        body = []
        for _ in range(self.rng.randint(1, 2)):
            term = self.rng.choice((f"{read()} * {read()}", f"{read()} + {read()} - 2 * {read()}"))
            test = self.rng.choice(("sum(I) % 3 != 0", f"{read()} > 0"))
            body.append(f"if {test} {{ total += {term} }}" if self.chance(0.3) else f"total += {term}")
        if turn != "1":
            body = [f"for turn in 0..{self.rng.choice(('2', '(salt & 1) + 1'))} {{", *body, "}"]
        store = f"c.{self.rng.choice(('m', 'm', 'v'))} {self.rng.choice(('=', '=', '+=', 'min='))} total"
        body = ["var total: real = 0", *body, store]
        if not grid.loops_are_exact() or self.chance(0.2):
            body = [f"if c{SKIPS_ZERO_CELLS}", *body, "}"]
        return [*head, *body, "}"]

    def sweep_twice(self, scope: Scope) -> Lines:
        return self.sweep(scope) + self.sweep(scope)

    def resize(self, scope: Scope) -> Lines:
        grid, name = max(self.world.grids, key=lambda grid: grid.is_resizable), self.name("resized")
        if not grid.is_resizable or not grid.cells:
            return self.clear(scope)
        shape, origin, real = sizes(grid.cells), firsts_of(grid.cells), self.world.real
        self.long -= set(grid.fields)
        whole = f"box({grid.name}.origin, {grid.name}.origin + {grid.name}.shape)"
        return [
            f"var {name}: {real} = {self.source(scope)}",
            f"resize({grid.name}, {shape} + salt % 3, origin = {origin} - (salt & 1))",
            f"parallel for I in {whole} {{ {grid.name}[I].m += {name} * (sum(I) % 3) }}",
            f"for c in {grid.name} {{ {name} += c.m * c.m }}",
            f"resize({grid.name}, {shape}, origin = {origin})",
            f"loss += tiny({name})",
        ]

    def ruled_step(self, scope: Scope) -> Lines:
        """A function on fields with rules of its own, which are its true derivatives."""
        name, particles = self.name("blend"), self.main_set().name
        bodies = {
            "": "p.m = p.m * 0.5 + p.v[0] * k",
            ".tangent": "p.m.tangent = p.m.tangent * 0.5 + p.v.tangent[0] * k",
            ".grad": "p.v.grad[0] += p.m.grad * k; p.m.grad *= 0.5",
        }
        for suffix, body in bodies.items():
            self.kernels.append(f"fn {name}{suffix}(k) {{ for p in {particles} {{ {body} }} }}")
        return [f"{name}({self.counter(scope)} % 3 + 1)"]

    def drift(self, scope: Scope) -> Lines:
        """Grains that move so little in a step that their lists of neighbours last."""
        dim, side = self.rng.choice(((1, 20), (2, 6), (3, 4)))
        fields = f"x: real[{dim}]; v: real[{dim}]; load: real"
        grains = self.declare("grains", f"particles NAME(count = {self.rng.choice((17, 40))}) {{ {fields} }}")
        feed = self.name("feed")
        period = self.rng.choice(
            ("", f", period = full({dim}, {side})", f", period = full({dim}, {side} + slope({feed}))")
        )
        push = self.rng.choice(
            ("p.load += tiny(d[0] * 4) * tiny(q.load)", "q.load += tiny(sum(d)) * tiny(p.v[0])")
        )
        return [
            f"let {feed} = {self.source(scope)}",
            f"for p in {grains} {{",
            f"p.x = floor(real(random({dim})) * 1024) % {8 * side} / 8 + slope({feed}) * (p.id % 3)",
            f"p.v = (floor(real(random({dim})) * 1024) % 5 - 2) / 64",
            "}",
            "for _ in 0..6 {",
            f"for p in {grains} {{",
            f"for q, d in near({grains}.x, p.x, 1.5{period}) {{ if q != p {{ {push} }} }}",
            "}",
            f"for p in {grains} {{ p.x += p.v + slope(p.load) / 8; p.load = tiny(p.load) }}",
            "}",
            f"for p in {grains} {{ loss += p.load * (p.id % 3) }}",
        ]

    def colours(self, scope: Scope) -> Lines:
        """Links that are relaxed again and again. Those of one colour may or may not share a node."""
        count, feed, turn = self.rng.choice((40, 1300)), self.name("feed"), self.name("turn")
        nodes = self.declare("nodes", f"grid NAME(shape = {2 * count}, boundary = periodic) {{ u: real }}")
        links = self.declare("links", f"grid NAME(shape = {count}) {{ to: int }}")
        to = self.rng.choice(("2 * k", f"2 * (k * 7 % {count})", "k"))
        return [
            f"let {feed} = {self.source(scope)}",
            f"parallel for k in 0..{count} {{ {links}[k].to = {to} }}",
            f"for c in {nodes} {{ c.u = tiny({feed} * (c.index[0] % 5)) + c.index[0] % 3 }}",
            f"for {turn} in 0..6 {{",
            f"parallel for k in 0..{count} {{",
            f"let at = {links}[k].to + {turn} % 2",
            f"let flow = short({nodes}[at].u - {nodes}[at + 1].u, 7)",
            f"{nodes}[at].u -= flow; {nodes}[at + 1].u += flow",
            "}",
            "}",
            f"for c in {nodes} {{ loss += c.u * (c.index[0] % 7) }}",
        ]

    def sweeps(self, scope: Scope) -> Lines:
        """Stencils in a row, on a grid that is large enough for them to be chained."""
        shape, feed = self.rng.choice(([16500], [130, 127])), self.name("feed")
        boundary = self.rng.choice(("periodic", "clamp", "zero"))
        grid = self.declare(
            "wide", f"grid NAME(shape = {shape}, boundary = {boundary}) {{ u: real; w: real }}"
        )
        ahead, behind = ([self.rng.choice((0, step, step)) for _ in shape] for step in (1, -1))
        return [
            f"let {feed} = {self.source(scope)}",
            f"for c in {grid} {{ c.u = {feed} + (sum(c.index) & 3) }}",
            "for _ in 0..2 {",
            f"for c in {grid} {{ c.w = {grid}[c.index + {ahead}].u * c.u }}",
            f"for c in {grid} {{ c.u = {grid}[c.index + {behind}].w - c.w }}",
            "}",
            f"for c in {grid} {{ loss += f64(c.u) * (c.index[0] & 7) }}",
        ]

    def pairs(self, scope: Scope) -> Lines:
        """Particles that pull their neighbours, or are pulled by them."""
        self.cell_share, self.makers = 0, [self.near, self.near, self.assign, self.branch, self.move]
        return self.over(scope, self.main_set(), 2)

    def observe(self, scope: Scope) -> Lines:
        """Adds a field's share to the loss."""
        return self.add_to_loss(self.rng.choice(self.quantities()))

    def add_to_loss(self, quantity: Quantity) -> Lines:
        """A cell that holds zero adds nothing, since a loop over a sparse grid may or may not visit it."""
        value = quantity.in_loop()
        term = f"sum(({self.settled(value, quantity.field.type)}) * ({key_of(quantity.owner)} % 3 + 1))"
        term += f" * tiny(sum({value}))" * self.chance(0.5)
        return [
            f"for e in {quantity.owner.name} {{ loss += {term} }}" if quantity.owner else f"loss += {term}"
        ]

    def focused(self, scope: Scope) -> Lines:
        """Code that is mostly of two kinds of statement that the way back finds hard."""
        kinds: list[list[Maker]] = [
            [self.repeat, self.leave],
            [self.count, self.leave],
            [self.emit],
            [self.remove],
        ]
        kinds += [[self.stack], [self.near], [self.nested_elements], [self.other_particle], [self.extreme]]
        kinds += [[self.own_cell, self.rewrite]]
        self.cell_share = 0.12
        self.makers = [self.assign, *(maker for kind in self.rng.sample(kinds, 2) for maker in kind)]
        if self.chance(0.2):
            self.makers += [self.write_cell]
            return [
                "if salt > 0 {",
                *self.block(dataclasses.replace(scope.inner(), depth=1, exits=()), 3),
                "}",
            ]
        return self.over(scope, self.main_set() if self.chance(0.7) else self.rng.choice(self.world.grids), 3)

    def phase(self, scope: Scope) -> Lines:
        makers = [self.focused] * 10 + [self.particle_loop, self.transfer, self.cell_loop, self.serial] * 2
        makers += [
            self.box_loop,
            self.chain,
            self.cell_loops,
            *[self.sweep_twice, self.pairs] * 3,
            self.private_rows,
        ]
        makers += [
            self.permute,
            *[self.drift, self.colours, self.sweeps] * self.chance(0.5 * (scope.trips == 1)),
        ]
        # These take little time to compile, and would be too simple alone.
        extras = [self.interlude, self.retire, self.resize, self.resize, self.ruled_step, self.observe]
        parts = [self.rng.choice(makers), *self.rng.sample(extras, self.chance(0.5))]
        self.rng.shuffle(parts)
        return [line for part in parts for line in part(scope)]

    def time_loop(self, scope: Scope) -> Lines:
        """Long enough to need several checkpoints."""
        counter, inner = self.name("step"), scope.inner(4)
        inner.values.append(Field(counter, "i32"))
        body = self.cycle(inner) if self.chance(0.25) else self.phase(inner) + self.phase(inner)
        end = self.rng.choice(("5", "9", "4 + salt % 4"))
        if self.chance(0.3):
            return [f"var {counter} = 0", f"while {counter} < {end} {{", f"{counter} += 1", *body, "}"]
        return [f"for {counter} in 0..{end} {{", *body, "}"]

    def quantities(self) -> list[Quantity]:
        world = self.world
        tables = [table for table in world.tables if table in self.used_tables]
        found = [Quantity(None, field) for field in world.globals]
        found += [Quantity(s, field) for s in world.sets for field in (s.position, *s.fields)]
        found += [Quantity(grid, field) for grid in (*world.grids, *tables) for field in grid.fields]
        return [quantity for quantity in found if quantity.field.type in FLOATS]

    def may_list(self, quantity: Quantity, body: Lines, is_input: bool) -> bool:
        """A `.grad` needs cells that last, and an input must not be cleared before it is read."""
        if not isinstance(quantity.owner, Grid):
            return True
        grid, text = quantity.owner, "\n".join(self.kernels + body)
        wipes = [f"resize({grid.name},"]
        wipes += [f"clear({grid.name})", f"clear({quantity.name()})"] * is_input
        wipes += ["deactivate("] * (is_input and grid.layout != "dense")
        return not any(wipe in text for wipe in wipes)

    def model(self, size: int) -> Model:
        world = self.world
        self.nodes_left = 9 * size
        world.globals += [Field("drag", world.real)]
        world.lines += ["var drag: real = 1.5", "var loss: f64 = 0"]
        scope = Scope(
            variables=list(world.globals), values=[Field("lap", "i32"), Field("strength", world.real)]
        )
        body = [line for _ in range(2) for line in self.var(scope)]
        totals = scope.variables[-2:]
        parts = [self.steps, self.time_loop, self.time_loop, self.cycle, self.calls, *[self.phase] * 4]
        body += [line for part in self.rng.sample(parts, size) for line in part(scope)]

        quantities = self.quantities()
        of = [q for q in quantities if self.chance(0.7) and self.may_list(q, body, is_input=False)]
        in_loss = [q for q in quantities if q not in of and self.chance(0.6)]
        wrt = [q for q in of + in_loss if self.chance(0.8) and self.may_list(q, body, is_input=True)]
        in_loss += [Quantity(None, total) for total in totals if total.type in FLOATS]
        body += [line for quantity in in_loss for line in self.add_to_loss(quantity)]

        world.tables = [table for table in world.tables if table in self.used_tables]
        lines = [*world.lines, *expressions.HELPERS.splitlines(), *smooth.HELPERS.splitlines(), *self.kernels]
        lines += ["kernel start() {", *self.start(), "}", *self.dump()]
        lines += ["kernel run(lap: int, strength: real) -> f64 {", "loss = 0", *body, "return loss", "}"]
        return Model(indent(lines), tuple(wrt), tuple(of), world.real)


def generate_model(seed: int, attempt: int, size: int) -> Model:
    return Differentiable(Random(f"{seed}.{attempt}"), SmallWorld(Random(seed))).model(size)
