"""Several ranks must print and store the bytes of one process, and with GPUs agree with it to rounding.

Each program is large enough to be split.
"""

import json
import re
import shutil

import numpy as np
import pytest

from conftest import CONFIGURATIONS
from harness import ROOT, defines
from ranks import on_ranks

# Sums of these round, so any change in their order shows.
NOISE = """
fn noise(k: int) -> real { return real((f64(k) * 0.7548776662466927 + f64(k) ** 2 * 1e-7) % 1) }
"""


def outcome(mote, ranks, program, *words):
    out = mote.folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    done = on_ranks(mote, ranks)(
        "run", program, "--out", out, "--threads", 1 + ranks % 2, *words, status=None
    )
    errors = [line for line in done.stderr.splitlines() if "error" in line]
    checkpoint = out / "checkpoint.ckpt"
    return done.returncode, done.stdout, errors, checkpoint.exists() and checkpoint.read_bytes()


def require_same_bytes(mote, counts, program, *words, status):
    expected = outcome(mote, 1, program, *words)
    assert expected[0] == status, expected[2]
    assert expected[1] or expected[2]
    for count in counts:
        got = outcome(mote, count, program, *words)
        assert got[:3] == expected[:3], f"on {count} ranks"
        assert bool(got[3] == expected[3]), f"the checkpoint on {count} ranks"
    return expected[2]


def numbers(mote, ranks, program, *words):
    """The exit status, the errors and the printed text; then the printed floats, and each frame's arrays."""
    words += ("--real", "f64", "--format", "npz", "--grids")
    status, printed, errors, _ = outcome(mote, ranks, program, *words)
    parts = re.split(r"(-?\d+\.\d+(?:e[-+]?\d+)?)", printed)
    arrays = {"printed": np.array(parts[1::2], float)}
    for path in (mote.folder / "out").rglob("*.npz"):
        fields = dict(np.load(path))
        # A GPU may leave cells inactive that only get zeros.
        if "index" in fields:
            entries = np.column_stack([values for name, values in fields.items() if name != "index"])
            fields = {name: values[entries.any(axis=1)] for name, values in fields.items()}
        arrays |= {f"{path.name} {name}": values for name, values in fields.items()}
    return (status, errors, parts[::2]), arrays


def require_agreement_on_gpus(mote, counts, program, *words, status):
    text, expected = numbers(mote, 1, program, *words)
    assert text[0] == status, text[1]
    for count in counts:
        got_text, got = numbers(mote, count, program, *words, *CONFIGURATIONS["gpu"])
        assert (got_text, got.keys()) == (text, expected.keys()), f"on {count} ranks"
        for name, values in expected.items():
            rounding = 2**-26 * np.abs(values).max(initial=1) if values.dtype.kind == "f" else 0
            np.testing.assert_allclose(got[name], values, 0, rounding, err_msg=f"{name} on {count} ranks")
    return text[1]


@pytest.fixture(params=[require_same_bytes, require_agreement_on_gpus], ids=["cpu", "gpu"])
def same_on(request, once):
    """Compares some counts of ranks with one process on the CPU, and gives the errors."""

    def compare(counts, source, *words, status=0, on_gpus=None):
        if on_gpus and request.param is require_agreement_on_gpus:
            words += tuple(defines(**on_gpus))
        program = once.write(NOISE + source) if isinstance(source, str) else source
        return request.param(once, counts, program, *words, status=status)

    return compare


@pytest.mark.parametrize(
    ("program", "params", "steps"),
    [
        ("mpm.mote", {"dim": 3, "n_particles": 20000, "n_grid": 64, "dt": 2e-4}, 60),
        ("mpm.mote", {"n_particles": 20000, "sparse_grid": "true"}, 300),
        ("sph.mote", {"side": 24}, 30),
        ("solvers/lj.mote", {"side": 14}, 60),
        ("solvers/cg.mote", {"n": 40, "iterations": 5}, None),
        ("solvers/cg_sparse.mote", {"n": 64, "iterations": 3}, None),
        ("solvers/fem.mote", {"n": 20}, 3),
        ("solvers/fem_particles.mote", {"n": 12}, 3),
        ("solvers/stable.mote", {"n": 100}, None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_benchmarks(same_on, program, params, steps):
    """The emulator has time for only a few steps."""
    words = defines(**params, **({"steps": steps} if steps else {}))
    same_on([3], ROOT / "benchmarks" / program, "--frames", 2, *words, on_gpus=steps and {"steps": 2})


def test_ranks_with_nothing_join_every_total(same_on):
    source = """
        particles few(count = 3) { x: real }
        particles none { x: real }
        grid g(shape = 5) { m: real }
        kernel frame() {
          var s = 0.0
          for p in few { p.x += noise(p.id); s += p.x; g[p.id].m += p.x }
          for p in none { s += p.x }
          for c in g { s += c.m }
          print(s, len(few), len(none), few[2].x, g[1].m)
        }
    """
    same_on([5], source, "--frames", 2)


def test_a_radius_and_a_stencil_wider_than_a_share(same_on):
    source = """
        particles a(count = 13000) { x: real[2]; s: real }
        grid g(shape = [64, 20], boundary = periodic) { m: real; s: real }
        kernel init() {
          for p in a { p.x = [noise(p.id), noise(3 * p.id + 1)] }
          for c in g { c.m = noise(c.index[0] * 20 + c.index[1]) }
        }
        kernel frame() {
          for p in a {
            if p.id % 97 == 0 { for q, d in near(a.x, p.x, 0.8) { p.s += norm(d) } }
          }
          var total = 0.0
          for c in g { for k in -50..50 { c.s += g[c.index[0] + k, c.index[1] - k].m }; total += c.s }
          for p in a { total += p.s }
          print(total)
        }
    """
    same_on([4], source, "--frames", 1)


def test_a_rank_is_its_own_neighbour(same_on):
    source = """
        particles a(count = 9000) { x: real[2]; s: real }
        grid g(shape = [40, 7], boundary = periodic) { m: real; s: real }
        kernel init() { for p in a { p.x = [40 * noise(p.id), 7 * noise(5 * p.id + 2)] } }
        kernel frame() {
          var total = 0.0
          for p in a { for o in box([3, 3]) { g[ifloor(p.x) + o].m += noise(p.id + o[0]) } }
          for c in g { c.s = g[c.index + 1].m - g[c.index - 1].m; total += c.s ** 2 }
          for p in a { p.x += [11.5, 2.25] }
          print(total)
        }
    """
    same_on([2], source, "--frames", 3)


JUMPS = """
    param reach = 1.0
    particles a(count = 20000) { x: real[2]; s: real }
    grid g(shape = [130, 130]) { m: real }
    var frame_number = 0
    kernel init() {
      for p in a { p.x = 128 * [noise(p.id), noise(7 * p.id + 3)] }
    }
    kernel frame() {
      frame_number += 1
      for _ in 0..3 {
        clear(g)
        for p in a { for o in box([2, 2]) { g[ifloor(p.x) + o].m += noise(p.id) } }
        for p in a {
          # So few jump that their bins do not notice.
          if p.id % 500 == frame_number { p.x = reach * (128 - p.x) }
        }
        for p in a { for o in box([2, 2]) { p.s += g[ifloor(p.x) + o].m } }
      }
      var total = 0.0
      for p in a { total += p.s }
      print(total)
    }
"""


def test_a_particle_crosses_the_whole_domain(same_on):
    same_on([3], JUMPS, "--frames", 3)


def test_a_particle_escapes(same_on):
    errors = same_on([3], JUMPS, "--frames", 3, "-D", "reach=5.0", status=1)
    assert len(errors) == 1
    assert "is outside `g`" in errors[0]


@pytest.mark.parametrize("order", ["loose", "binned", "searched"])
def test_emits_and_removals_on_several_ranks(same_on, order):
    use = {
        "loose": "total += p.x[0]",
        "binned": "for o in box([2, 2]) { g[ifloor(p.x) + o].m += p.s }",
        "searched": "for q, d in near(a.x, p.x, 1.0) { total += q.s }",
    }[order]
    source = f"""
        particles a(count = 10007) {{ x: real[2]; s: real; untouched: i64 = 7 }}
        grid g(shape = [102, 102]) {{ m: real }}
        kernel init() {{
          for p in a {{ p.x = 100 * [noise(p.id), noise(7 * p.id + 3)] }}
          for p in a {{ p.s = noise(p.id + 5); p.untouched = p.id }}
        }}
        kernel frame() {{
          var total = 0.0
          for p in a {{ {use} }}
          for p in a {{
            if noise(p.id + len(a)) < 0.4 {{ emit(a, x = 100 - p.x, s = p.s / 3) }}
            if p.id % 7 == len(a) % 7 {{ remove(p) }}
            if p.id % 4001 == 0 {{ print(p.id, p.s) }}
          }}
          for c in g {{ if c.index[1] == 3 {{ emit(a, x = c.index / 2, s = c.m) }} }}
          let id = emit(a, x = [1, 1], s = total)
          if has(a, 4500) {{ a[id].s += a[4500].s; remove(a[4500]) }}
          for p in a {{ total += p.s }}
          print(total, len(a), id)
        }}
    """
    same_on([3], source, "--frames", 3)


def test_stores_and_scatters_to_any_cell(same_on):
    source = """
        particles a(count = 9000) { x: real }
        grid line(shape = 20000) { m: real; next: int }
        grid rows(shape = [100, 300]) { m: real }
        grid cloud(dim = 3, layout = hash().bitmasked(3)) { m: f64 }
        kernel init() {
          for c in line { c.next = (c.index[0] * 7919 + 5) % 20000 }
          for p in a { p.x = noise(p.id) }
        }
        kernel frame() {
          for p in a { line[ifloor(p.x * 20000)].m += p.x; line[0].m += p.x }
          for p in a { line[2 * p.id].m += 1 }
          for c in line { unique rows[c.next // 200, c.next % 200].m = c.m + line[line[c.next].next].m }
          parallel for j in 0..300 { for i in 1..100 { rows[i, j].m += rows[i - 1, j].m / 3 } }
          parallel for I in box([60, 60, 9]) { if (I[0] + I[1]) % 17 == 0 { cloud[I - 30].m += noise(I[2]) } }
          for c in rows { cloud[c.index[0] - 50, c.index[1] % 11, 0].m += c.m }
          for c in cloud {
            if is_active(cloud[c.index + [0, 1, 0]]) and c.index[0] % 3 == 0 { deactivate(c) }
          }
          rows[99, 299].m += real(cloud[49, 1, 0].m)
          var total: f64 = rows[99, 299].m
          for c in cloud { total += c.m }
          for c in rows { total += c.m }
          print(total)
        }
    """
    same_on([2, 5], source, "--frames", 2)


@pytest.mark.parametrize("memory", ["0", "6e6"])
def test_a_gradient_through_migration(same_on, memory):
    source = f"""
        particles a(count = 10000) {{ x: real[2]; v: real[2] }}
        grid g(shape = [80, 80]) {{ m: real }}
        var push: real[2] = [0.9, 0.4]
        kernel loss() -> real {{
          for p in a {{ p.x = 2 + 40 * [noise(p.id), noise(7 * p.id + 3)]; p.v = push }}
          for _ in 0..25 {{
            clear(g)
            for p in a {{
              for o in box([2, 2]) {{ g[ifloor(p.x) + o].m += prod(1 - abs(p.x - ifloor(p.x) - o)) }}
            }}
            for p in a {{
              var m = 0.0
              for o in box([2, 2]) {{ m += prod(1 - abs(p.x - ifloor(p.x) - o)) * g[ifloor(p.x) + o].m }}
              p.x += p.v * (1 + 0.001 * m)
            }}
          }}
          var total = 0.0
          for p in a {{ total += dot(p.x, p.x) }}
          return total
        }}
        kernel dloss = gradient(loss, wrt = [push]{"" if memory == "0" else f", memory = {memory}"})
        kernel frame() {{ print(dloss(), push.grad) }}
    """
    same_on([3], source, "--frames", 2)


def test_a_gradient_through_searches(same_on):
    source = """
        particles a(count = 9000) { x: real[2] }
        var stiffness = 0.05
        kernel loss() -> real {
          for p in a { p.x = 90 * [noise(p.id), noise(7 * p.id + 3)] }
          for _ in 0..12 {
            for p in a {
              var f = zeros(2)
              for q, d in near(a.x, p.x, 2.0) { f += (4 - dot(d, d)) ** 2 * d }
              p.x += stiffness * f
            }
          }
          var total = 0.0
          for p in a { total += dot(p.x, p.x) }
          return total
        }
        kernel dloss = gradient(loss, wrt = [stiffness], memory = 2e6)
        kernel frame() { print(dloss(), stiffness.grad) }
    """
    # So stiff, it would magnify a GPU's other order of sums a billion times.
    same_on([3], source, "--frames", 1, on_gpus={"stiffness": 0.005})


def test_work_follows_the_material(once):
    source = """
        particles a(count = 40000) { x: real[2] }
        grid g(shape = [400, 100]) { m: real }
        kernel init() { for p in a { p.x = [95 * noise(p.id), 95 * noise(7 * p.id + 3)] } }
        kernel frame() {
          for _ in 0..100 {
            clear(g)
            for p in a { for o in box([2, 2]) { g[ifloor(p.x) + o].m += noise(p.id) }; p.x[0] += 1 }
          }
          var total = 0.0
          for c in g { total += c.m * c.index[0] }
          print(total)
        }
    """
    require_same_bytes(once, [4], once.write(NOISE + source), "--frames", 3, status=0)
    on_ranks(once, 4)("bench", "program.mote", "--frames", 2, "--json", "report.json")
    report = json.loads((once.folder / "report.json").read_text())["ranks"]
    assert report["count"] == 4
    # Without rebalancing, one rank would have it all.
    assert report["busiest_over_mean"] < 1.7
    assert report["messages"] > 0


def test_explain_says_what_goes_to_every_rank(once):
    source = """
        particles a(count = 10) { x: real[2]; partner: int }
        particles b(count = 10) { x: real[2]; s: real }
        grid g(shape = 10) { next: int; m: real }
        kernel main() {
          for p in b { p.s = a[p.id].x[0] + g[p.id].m }
          for c in g { c.m = g[g[c.next].next].next }
          for p in b { for k in 0..len(a) { for q, d in near(b.x, p.x + k, 1.0) { p.s += 1 } } }
        }
    """
    sections = once("explain", once.write(source)).stdout.split("\n\n")
    said = {int(text.split(":")[1]): text for text in sections if "under MPI" in text}
    assert sorted(said) == [5, 6, 7]
    assert "every rank holds all of `a`" in said[5]
    assert "every rank gets these fields of `g`" in said[6]
    assert "every rank gets what this reads of `b`" in said[7]
