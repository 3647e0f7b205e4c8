"""Sparse grids: random trees against a dict, stencils, and the use of memory."""

import itertools
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

from harness import CAN_CAP_MEMORY, capped, defines

OPERATIONS = Path(__file__).with_name("random_operations.mote").read_text()
LAYOUTS = ["sparse", "pointer(3).dense(5)", "pointer(2).bitmasked(4)", "bitmasked(4).pointer(2).dense(4)"]
BOUNDARIES = ["error", "periodic", "clamp", "zero", "unbounded"]


class PlainGrid:
    """What the language promises, with a method for each line that random_operations.mote prints."""

    def __init__(self, low, high, boundary, exact):
        self.low, self.high, self.boundary, self.exact = low, high, boundary, exact
        self.cells = {}
        self.visits = []

    def resolve(self, index):
        axes = list(zip(index, self.low, self.high, strict=True))
        if self.boundary == "periodic":
            return tuple(low + (i - low) % (high - low) for i, low, high in axes)
        if self.boundary == "clamp":
            return tuple(min(max(i, low), high - 1) for i, low, high in axes)
        inside = self.boundary == "unbounded" or all(low <= i < high for i, low, high in axes)
        return tuple(index) if inside else None

    def value(self, index):
        return self.cells.get(self.resolve(index), [0])[0]

    def activate(self, index):
        key = self.resolve(index)
        return self.cells.setdefault(key, [0, 0]) if key else [0, 0]

    def corners(self, index):
        return itertools.product(*((i, i + 1) for i in index))

    def store(self, index, value):
        self.activate(index)[0] = value

    def add(self, index, amount):
        self.activate(index)[0] += amount

    def splat(self, index):
        for corner in self.corners(index):
            self.add(corner, 1)

    def stencil(self):
        def around(key):
            return [(*key[:k], i + s, *key[k + 1 :]) for k, i in enumerate(key) for s in (-1, 1)]

        totals = {key: sum(map(self.value, around(key))) for key, (a, _) in self.cells.items() if a}
        for key, total in totals.items():
            self.store(key, 1 + total % 64)

    def push(self):
        for key, (a, _) in list(self.cells.items()):
            if a:
                self.activate([i + 1 for i in key])[1] += a

    def drop(self, index):
        self.cells.pop(self.resolve(index), None)

    def sieve(self):
        self.cells = {key: cell for key, cell in self.cells.items() if cell[0] % 3 == 1}

    def clear_field(self):
        for cell in self.cells.values():
            cell[0] = 0

    def clear_grid(self):
        self.cells.clear()

    def visit(self, index, *fields):
        self.visits.append((tuple(index), list(fields)))

    def visited(self):
        assert self.visits == sorted(item for item in self.cells.items() if self.exact or any(item[1]))
        self.visits.clear()

    def read(self, index, value, is_active):
        assert value == self.value(index)
        is_written = self.resolve(index) in self.cells
        assert is_active == is_written if self.exact else is_active >= is_written

    def gather(self, index, total):
        assert total == sum(map(self.value, self.corners(index)))


def random_grid(dim, boundary, rng):
    """The declarations that random_operations.mote needs, and the same grid as a dict."""
    sides = [1, 2, 3, 4, 5, 8, 16][: [7, 7, 5, 4][dim - 1]]
    kinds = rng.choices(["dense", "bitmasked", "pointer"], k=rng.randint(1, 3))
    tree = ".".join(f"{kind}({rng.choice(sides)})" for kind in kinds)
    low = [rng.choice([0, rng.randint(-40, 40), -1_000_003]) for _ in range(dim)]
    is_huge = set(kinds) != {"dense"} and rng.random() < 0.3
    shape = [rng.randint(2, 5_000_000 if is_huge else [500, 60, 20, 9][dim - 1]) for _ in range(dim)]
    high = [first + size for first, size in zip(low, shape, strict=True)]
    options = f"shape = {shape}, origin = {low}, boundary = {boundary}, layout = {tree}"
    if boundary == "unbounded":
        options = f"dim = {dim}, layout = hash().{tree}"
    exact = kinds[-1] == "bitmasked"
    constants = {"dim": dim, "low": low, "high": high, "walled": boundary == "error", "exact": exact}
    constants["deactivates"] = (boundary == "unbounded" or set(kinds) != {"dense"}) and rng.random() < 0.6
    lines = [f"const {name} = {json.dumps(value)}\n" for name, value in constants.items()]
    return f"grid g({options}) {{ a: real; b: i64 }}\n" + "".join(lines), PlainGrid(
        low, high, boundary, exact
    )


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("dim", [1, 2, 3, 4])
def test_random_operations_on_a_random_tree_agree_with_a_dict(mote, dim, boundary):
    declarations, plain = random_grid(dim, boundary, random.Random(f"{dim} {boundary} {mote.flags}"))
    print(declarations)
    lines = mote.prints(declarations + OPERATIONS, "--threads", 3, "--seed", dim)
    assert lines.count('["visited"]') == 80
    for line in lines:
        operation, *arguments = json.loads(line)
        getattr(plain, operation)(*arguments)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_diffusion_grows_the_active_cells_and_matches_numpy(mote, layout):
    source = f"""
        grid g(shape = [21, 34], boundary = periodic, layout = {layout}) {{ u: f64 }}
        const sides = [[-1, 0], [1, 0], [0, -1], [0, 1]]
        kernel main() {{
          g[1, 30].u = 1
          for _ in 0..12 {{
            for c in g {{
              if c.u != 0 {{ for o in sides {{ g[c.index + o].u += 0 }} }}
            }}
            for c in g {{
              var around: f64 = 0
              for o in sides {{ around += g[c.index + o].u }}
              c.u += (around - 4 * c.u) / 8
            }}
          }}
          for I in box(g.shape) {{ print(f"{{g[I].u:.17e}}") }}
        }}
    """
    u = np.zeros((21, 34))
    u[1, 30] = 1
    for _ in range(12):
        u += (sum(np.roll(u, shift, axis) for shift in (-1, 1) for axis in (0, 1)) - 4 * u) / 8
    assert [float(line) for line in mote.prints(source)] == u.ravel().tolist()
    if mote.optimized:
        assert mote("explain", "program.mote").stdout.count("- vectorized") == 2


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("free", ["clear(g)", "for c in g { deactivate(c) }"])
def test_recycled_block_is_zero(mote, layout, free):
    source = f"""
        grid g(shape = [64, 64], layout = {layout}) {{ a: real; b: f64[2] }}
        kernel main() {{
          parallel for I in box([32, 32]) {{ g[I].a = 7; g[I].b = 7 }}
          {free}
          g[3, 3].a = 1
          g[40, 50].a = 2
          var total: f64 = 0
          parallel for I in box(g.shape) {{ total += g[I].a + sum(g[I].b) }}
          print(int(total))
        }}
    """
    assert mote.prints(source) == ["3"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_loop_visits_the_padding(mote, layout):
    source = f"""
        grid g(shape = [7, 19, 11], origin = [-3, 1, 6], layout = {layout}) {{ a: int }}
        kernel main() {{
          parallel for I in box(g.shape) {{ g[I + [-3, 1, 6]].a = 1 }}
          var cells = 0
          for c in g {{ cells += 1 }}
          print(cells)
        }}
    """
    assert mote.prints(source) == [str(7 * 19 * 11)]


def grid_usage(mote, source, frames, **params):
    words = ["--frames", frames, "--threads", 1, "--json", "report.json", *defines(**params)]
    mote("bench", mote.write(source), *words)
    (grid,) = json.loads((mote.folder / "report.json").read_text())["grids"]
    return grid["active_blocks"], grid["bytes"]


@pytest.mark.parametrize("free", ["clear(g)", "for c in g { deactivate(c) }"])
def test_memory_is_flat_over_a_thousand_rounds_and_is_given_back(mote, free):
    source = f"""
        var first_side = 64
        var round = 0
        grid g(dim = 2, layout = hash().pointer(4).dense(8)) {{ a: real }}
        kernel frame() {{
          {free}
          parallel for I in box(full(2, first_side if round == 0 else 64)) {{ g[I - 4096 * round].a = 1 }}
          round += 1
        }}
    """
    blocks, early_bytes = grid_usage(mote, source, 10)
    assert blocks == 64
    assert grid_usage(mote, source, 1000) == (64, early_bytes)
    assert grid_usage(mote, source, 1000, first_side=2048)[1] < 2048 * 2048 * 4 / 10


def test_reading_activates_nothing(mote):
    source = """
        grid g(shape = full(3, 4096), layout = sparse) { a: real }
        particles dust(count = 500) { x: real[3]; seen: real }
        kernel frame() {
          for p in dust { p.x = 4000 * random(3) }
          for p in dust {
            for o in box([2, 2, 2]) { p.seen += g[ifloor(p.x) + o].a }
          }
          g[4095, 4095, 4095].a = g[0, 0, 0].a + 1
        }
    """
    assert grid_usage(mote, source, 2)[0] == 1


@pytest.mark.parametrize(
    ("declaration", "statement"),
    [
        ("grid big(shape = full(3, 1024)) { a: real }", "big[0, 0, 0].a = 1"),
        ("grid big(dim = 3, layout = hash().dense(256)) { a: f64[64] }", "big[0, 0, 0].a = 1"),
        (
            "grid big(shape = full(3, 2 ** 20), layout = pointer(4).dense(128)) { a: f64[8] }",
            "parallel for i in 0..4096 { big[128 * i, 0, 0].a = 1 }",
        ),
        ("particles big(count = 2 ** 30) { a: real }", "for p in big { p.a = 1 }"),
    ],
)
@pytest.mark.skipif(not CAN_CAP_MEMORY, reason="needs a cap on memory")
def test_running_out_of_memory_names_the_owner_and_the_size(mote, declaration, statement):
    program = mote.write(f"{declaration}\nkernel main() {{ {statement} }}")
    error = mote("run", program, "--threads", 2, status=1, preexec_fn=capped(2)).stderr
    assert re.match(r"program\.mote:1:\d+: error: out of memory: .*`big`.* needs \d{8,} bytes", error), error


@pytest.mark.parametrize("boundary", ["periodic", "clamp", "zero"])
def test_particles_far_outside_a_small_grid_take_little_memory(once, boundary):
    source = f"""
        particles a(count = 100_000) {{ x: real[3] }}
        grid g(shape = [32, 32, 32], boundary = {boundary}) {{ m: real; v: real[3] }}
        kernel main() {{
          for p in a {{ p.x = 40 + 3000 * random(3) }}
          for p in a {{ for o in box([3, 3, 3]) {{ g[ifloor(p.x) + o].m += 1; g[ifloor(p.x) + o].v += 1 }} }}
          var total = 0.0
          for c in g {{ total += c.m }}
          print(total)
        }}
    """
    done = once("run", once.write(source), "--threads", 2, preexec_fn=capped(1))
    assert float(done.stdout) == (0 if boundary == "zero" else 2_700_000)
