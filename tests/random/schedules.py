"""Phases that last long enough, or are large enough, for the runtime to change how it schedules them."""

from expressions import vector
from regions import Regions
from scope import Scope
from statements import MAX_TRIPS, Lines
from world import Field, sizes


class Schedules(Regions):
    """Each phase declares state of its own, and prints a digest of it."""

    def declare(self, prefix: str, text: str) -> str:
        name = self.name(prefix)
        self.world.lines.append(text.replace("NAME", name))
        return name

    def stack(self, scope: Scope) -> Lines:
        """A local tensor that is large enough to be kept in memory."""
        if scope.trips * 40 > 4 * MAX_TRIPS:
            return []
        name, result = self.name("stack"), Field(self.name("top"), "i32")
        shape = self.rng.choice(([12], [16], [4, 5], [3, 2, 2]))

        def entry() -> str:
            picks = [f"{self.scalar(scope, 'i32', 1)} % {size}" for size in shape]
            return f"{name}[{', '.join(pick if self.chance(0.8) else '1' for pick in picks)}]"

        lines = [f"var {name}: i32{shape} = {self.scalar(scope, 'i32', 0)}"]
        for _ in range(self.rng.randint(2, 4)):
            line = f"{entry()} {self.rng.choice(('=', '+=', 'max='))} {entry()} * 3 + {self.counter(scope)}"
            lines.append(f"if {self.scalar(scope, 'bool', 1)} {{ {line} }}" if self.chance(0.4) else line)
        lines.append(f"let {result.name} = {entry()} * 5 + sum({name})")
        scope.values += [result] * 3
        return lines + self.assign(scope)

    def sweeps(self, scope: Scope) -> Lines:
        """Stencils in a row, on grids that are large enough for them to be chained."""
        shape = self.rng.choice(([16500], [130, 127], [40, 420], [33, 30, 17], [20, 9, 6, 16]))
        origin = [self.rng.choice((0, 0, -7)) for _ in shape]
        grids = [
            self.declare(
                "wide",
                f"grid NAME(shape = {shape}, origin = {origin}, boundary = {boundary}) "
                "{ n: int; w: int[2] }",
            )
            for boundary in self.rng.choices(("periodic", "clamp", "zero"), k=2)
        ]
        fields, key = (".n", ".n", ".w[0]", ".w[1]"), f"dot(c.index, {[1, 3, 9, 5][: len(shape)]})"

        def read() -> str:
            offset = [self.rng.choice((0, 0, 1, -1, 1, -1, 2)) for _ in shape]
            return f"{self.rng.choice(grids)}[c.index + {offset}]{self.rng.choice(fields)}"

        def sweep() -> str:
            line = f"c{self.rng.choice(fields)} {self.rng.choice(('=', '+='))} {read()} * 3 - {read()} + salt"
            test = self.rng.choice(("true", "true", f"({key} + {turn}) % 2 == 0", f"{read()} % 3 == 0"))
            return f"for c in {self.rng.choice(grids)} {{ if {test} {{ {line} }} }}"

        turn, digest = self.name("turn"), self.name("digest")
        between = ["salt += 1", f"salt += {grids[0]}[{origin}].n & 3", f"clear({grids[1]}.w)"]
        body = [sweep() for _ in range(self.rng.randint(1, 3))]
        body += [self.rng.choice(between)] * self.chance(0.4)
        lines = [f"for c in {grids[0]} {{ c.n += {key} }}", f"for {turn} in 0..3 {{", *body, "}"]
        lines.append(f"var {digest} = 0")
        lines += [
            f"for c in {grid} {{ {digest} += (c.n + dot(c.w, [3, 7])) * ({key} | 1) }}" for grid in grids
        ]
        return [*lines, f"print({digest})"]

    def lookups(self, scope: Scope) -> Lines:
        """Several entries of a small table, gathered often enough to be packed into records."""
        boundary = self.rng.choice(("periodic", "clamp", "zero"))
        kind, index = self.rng.choice(
            (
                (f"grid NAME(shape = 37, origin = -3, boundary = {boundary})", "{} % 45 - 6"),
                (f"grid NAME(shape = [5, 7], boundary = {boundary})", "{} % [6, 9] - 1"),
                (
                    f"particles NAME(count = 37, layout = {self.rng.choice(('aosoa', 'soa', 'aos'))})",
                    "{} % 37",
                ),
            )
        )
        width, number = self.rng.choice((2, 3, 5, 11, 15)), self.rng.choice(("i32", "i64"))
        table = self.declare("table", f"{kind} {{ odd: int; n: {number}; w: {number}[{width}] }}")
        digest, key = self.name("digest"), "e.id" if kind.startswith("particles") else "sum(e.index * 3)"
        weights = [2 * entry + 1 for entry in range(width)]
        change = self.rng.choice(
            ("", f"{table}[{index.format('k')}].n += k", f"{table}[{index.format('k')}].w max= k")
        )
        return [
            f"var {digest}: i64 = 0",
            "for _ in 0..2 {",
            f"for e in {table} {{ e.n += {key} + salt; e.w = e.w % 1000 + e.n * {weights} }}",
            "parallel for k in 0..301 {",
            f"let e = {table}[{index.format('(k * k + salt)')}]",
            f"if {self.rng.choice(('true', 'k % 3 != 0'))} {{",
            f"{digest} += (dot(e.w, {weights}) - e.n) * (k | 1)",
            "}",
            change,
            "}",
            "}",
            f"print({digest})",
        ]

    def walks(self, scope: Scope) -> Lines:
        """Points that descend a tree which is large enough for them to be put in spatial order."""
        tree = self.declare("tree", "grid NAME(shape = 1 << 17) { split: real[2] }")
        points = self.declare("points", "particles NAME(count = 150) { x: real[2]; leaf: int }")
        digest = self.name("digest")
        between = ["", f"remove({points}[{digest} & 63]); emit({points}, x = [3, 4])"]
        return [
            f"for k in 1..300 {{ {tree}[k].split = (k * [37, 11] + salt) % 64 }}",
            f"for p in {points} {{ p.x = (p.id * [13, 29] + salt) % 64 - 9 }}",
            f"var {digest} = 0",
            f"for p in {points} {{",
            "var k = 1",
            f"while k < 300 + p.id {{ k = 2 * k + int(sum(p.x) > sum({tree}[k].split)) }}",
            f"p.leaf += k + int({points}[p.id // 2].x[0])",
            "}",
            self.rng.choice(between),
            f"for p in {points} {{ {digest} += p.leaf * (p.id | 1) }}",
            f"print({digest})",
        ]

    def wide_tensors(self, scope: Scope) -> Lines:
        """Enough entries for their code to be rolled into loops."""
        kind = self.rng.choice(("particles NAME(count = 19)", "grid NAME(shape = 19)"))
        owner, digest = (
            self.declare("broad", kind + " { a: int[18, 18]; b: int[18, 18] }"),
            self.name("digest"),
        )
        key = "e.id" if kind.startswith("particles") else "e.index[0]"
        lines = ["e.a = e.b * 3 + salt", "e.b = transpose(e.a) - e.b", "e.a = e.a @ e.b", "e.b += e.a[3, 4]"]
        return [
            f"var {digest} = 0",
            f"for e in {owner} {{ for i in 0..18 {{ e.b[i, (i * {key} + 5) % 18] += i + {key} }} }}",
            f"for e in {owner} {{",
            *self.rng.sample(lines, 2),
            "}",
            f"for e in {owner} {{ {digest} += sum((e.a * 3 + e.b) @ {list(range(1, 19))}) * ({key} | 1) }}",
            f"print({digest})",
        ]

    def colours(self, scope: Scope) -> Lines:
        """Links that are relaxed again and again. Those of one colour may or may not share a node."""
        count = self.rng.choice((40, 1300))
        boundary = self.rng.choice(("periodic", "clamp", "zero"))
        kind = self.rng.choice(
            (
                f"grid NAME(shape = {2 * count}, boundary = {boundary})",
                f"particles NAME(count = {2 * count + 9})",
            )
        )
        nodes = self.declare("nodes", kind + " { n: int; w: int[2] }")
        links = self.declare("links", f"grid NAME(shape = {count}) {{ to: int }}")
        turn, digest = self.name("turn"), self.name("digest")
        to = self.rng.choice(("2 * k", "2 * k", f"2 * (k * 7 % {count})", "k", f"2 * (k % {count - 1})"))
        field, how = self.rng.choice((".n", ".w", ".w[1]")), self.rng.choice(("+=", "+=", "max="))
        test = self.rng.choice(("true", "true", f"(k + {turn}) % 2 == 0", f"{nodes}[a].n % 3 == 0"))
        read = self.rng.choice(("a", "a", "a + 1", "a + 2"))
        change = [
            f"{links}[1].to = {links}[0].to * i32({turn} > 4) + 2 * i32({turn} <= 4)",
            f"for c in {links} {{ c.to = c.to // (1 + i32({turn} == 4)) }}",
        ]
        return [
            f"parallel for k in 0..{count} {{ {links}[k].to = {to}",
            f"{nodes}[2 * k].n = k; {nodes}[2 * k].w = k }}",
            "for _ in 0..4 {",
            f"for {turn} in 0..{self.rng.choice((1, 2, 2, 6))} {{",
            f"parallel for k in 0..{count} {{",
            f"let a = {links}[k].to + {turn} % 2",
            f"if {test} {{",
            f"let flow = ({nodes}[{read}]{field} * 3 - {nodes}[a + 1]{field} + 1) % 1000",
            f"{nodes}[a]{field} {how} flow; {nodes}[a + 1]{field} {how} 5 - flow",
            "}",
            "}",
            *[self.rng.choice(change)] * self.chance(0.25),
            "}",
            "}",
            f"var {digest} = 0",
            f"parallel for k in 0..{2 * count} {{",
            f"{digest} += ({nodes}[k].n + sum({nodes}[k].w)) * (k | 1) }}",
            f"print({digest})",
        ]

    def drift(self, scope: Scope) -> Lines:
        """Grains of mixed sizes that move so little in a step that their lists of neighbours last."""
        dim, side = self.rng.choice(((1, 40), (2, 12), (2, 8), (3, 6)))
        count = self.rng.choice((17, 60, 130))
        grains = self.declare(
            "grains", f"particles NAME(count = {count}) {{ x: real[{dim}]; v: real[{dim}]; r: real; n: int }}"
        )
        period = f", period = full({dim}, {side})" if self.chance(0.5) else ""
        limit = self.rng.choice(("p.r + q.r", "0.5 * (p.r + q.r)", "2 * q.r", "q.r - p.r", "q.r + 0.25"))
        square, hit = f"({limit}) ** 2", "p.n += q.id * 31 + 1"
        body = self.rng.choice(
            [
                [hit],
                [f"if dot(d, d) < {square} and q != p {{ {hit} }}"],
                [f"if {square} <= dot(d, d) {{ continue }}", hit],
                [f"if dot(d, d) > {square} {{ {hit} }}"],
                [f"if dot(d, d) < {square} {{ {hit} }} else {{ p.n += 1 }}"],
            ]
        )
        moves = ["p.x += p.v", f"p.x = (p.x + p.v) % {side}", "p.x += p.v; p.r += real(p.id % 3) / 256"]
        return [
            f"for p in {grains} {{",
            f"p.x = floor(real(random({dim})) * 1024) % {8 * side} / 8",
            f"p.v = (floor(real(random({dim})) * 1024) % 5 - 2) / {self.rng.choice((64, 256))}",
            "p.r = real(p.id * 7 % 5) / 4",
            "}",
            "for _ in 0..10 {",
            f"for p in {grains} {{",
            f"for q, d in near({grains}.x, p.x, {self.rng.choice(('1.5', '2', 'p.r + 1'))}{period}) {{",
            *body,
            "}",
            self.rng.choice(moves),
            "}",
            "}",
            f"for p in {grains} {{ print(p.n) }}",
        ]

    def insertions(self, scope: Scope) -> Lines:
        """Serial code that searches a set between additions to it."""
        dim = min(self.world.dim, 3)
        darts = self.declare("darts", f"particles NAME {{ x: real[{dim}] }}")
        halves = [2 * side + 1 for side in sizes(self.world.domain)][:dim]
        at, found = self.name("at"), self.name("found")
        point = vector([f"floor(real(random()) * 1024) % {half} * 0.5" for half in halves])
        return [
            f"var {found} = 0",
            f"for _ in 0..{self.rng.choice((20, 70, 300))} {{",
            f"let {at} = {point}",
            f"for q, d in near({darts}.x, {at}, 1.5) {{ {found} += q.id + 1 }}",
            f"if {found} % 5 != 3 {{ emit({darts}, x = {at}) }}",
            *[f"if {found} % 29 == 3 and has({darts}, 2) {{ {darts}[2].x += 0.5 }}"] * self.chance(0.4),
            "}",
            f"print({found}, len({darts}))",
        ]
