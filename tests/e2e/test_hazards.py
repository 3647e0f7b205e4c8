"""Kinds of fault that are common in compilers of numeric kernels: numbers, reductions, sizes, odd sources."""

import math
import random
import re

import pytest

from harness import MPM88


def test_f64_fields_hold_the_exact_double(mote):
    source = """
        particles a(count = 3) { tenths: f64; near_one: f64 }
        kernel frame() { for p in a { p.tenths = 0.3; p.near_one = 1 + 5e-8 } }
    """
    mote.prints(source, "--frames", 1)
    last = mote.frames("out/program/a.pvd")[1]
    assert (last["tenths"].tolist(), last["near_one"].tolist()) == ([0.3] * 3, [1 + 5e-8] * 3)


@pytest.mark.parametrize(
    ("kind", "expression", "pairs"),
    [
        ("int", "a % b", [(7, 2), (-7, 2), (7, -2), (-7, -2), (-(2**31), -1)]),
        ("int", "a // b", [(7, 2), (-7, 2), (7, -2), (-7, -2), (-8, 2)]),
        ("int", "a ** b", [(2, 10), (-3, 3), (0, 0), (7, 1)]),
        ("f64", "a % b", [(7.5, 2.0), (-7.5, 2.0), (7.5, -2.0), (1.0, 0.1), (1e18, 7.0)]),
        ("f64", "a // b", [(7.5, 2.0), (-7.5, 2.0), (1.0, 0.1)]),
        ("f64", "a ** b", [(2.0, -2.0), (-2.0, 3.0), (0.0, 0.0), (9.0, 0.5)]),
        ("f64", "int(a * b)", [(2.75, 1.0), (-2.75, 1.0), (-0.5, 1.0)]),
        ("f64", "ifloor(a * b)", [(2.75, 1.0), (-2.75, 1.0), (-3.0, 1.0)]),
    ],
)
def test_constants_and_variables_give_pythons_answer(mote, kind, expression, pairs):
    lines = mote.prints(f"""
        const pairs = {[list(pair) for pair in pairs]}
        particles row(count = {len(pairs)}) {{ a: {kind}; b: {kind} }}
        fn f(a, b) {{ return {expression} }}
        kernel main() {{
          {"; ".join(f'const c{k} = f{pair}; print(f"{{c{k}}}")' for k, pair in enumerate(pairs))}
          for p in row {{ p.a = pairs[p.id, 0]; p.b = pairs[p.id, 1] }}
          for k in 0..len(row) {{ print(f"{{f(row[k].a, row[k].b)}}") }}
          for p in row {{ print(f"{{f(p.a, p.b)}}") }}
        }}
    """)
    expected = [eval(expression, {"a": a, "b": b, "ifloor": math.floor}) for a, b in pairs]
    assert [float(line) for line in lines] == 3 * expected


def test_cast_out_of_range_gives_the_minimum(mote):
    source = """
        particles row(count = 3) { a: real }
        kernel main() {
          print(f"{int(1e10)} {ifloor(-inf)}")
          for p in row { p.a = [1e10, -inf, inf][p.id]; if p.id == 2 { p.a -= p.a } }
          for p in row { print(f"{int(p.a)} {ifloor(p.a)}") }
        }
    """
    assert mote.prints(source) == [f"{-(2**31)} {-(2**31)}"] * 4


def test_entry_updated_in_a_loop_is_read_by_a_run_time_index(mote):
    source = """
        particles row(count = 19) { k: int }
        kernel main() {
          for p in row {
            var t = [0, 0, 0]
            for i in 0..p.id { t[i % 3] += i }
            print(f"{t[p.id % 3]}")
          }
        }
    """
    assert mote.prints(source) == [str(sum(range(n % 3, n, 3))) for n in range(19)]


@pytest.mark.parametrize("count", [0, 1, 3, 17, 5000])
def test_reductions_over_few_or_negative_values(mote, count):
    source = """
        param n = 0
        particles row(count = n) { v: real }
        kernel main() {
          for p in row { p.v = real(-2 - p.id) }
          var top = -1e6
          var bottom = 1_000_000
          var total = 0
          for p in row { top max= p.v; bottom min= p.id + 5; total += p.id + 1 }
          print(f"{top:.0f} {bottom} {total}")
        }
    """
    extremes = "-2 5" if count else "-1000000 1000000"
    assert mote.prints(source, "-D", f"n={count}") == [f"{extremes} {count * (count + 1) // 2}"]


def test_racing_maximum_is_refused_with_the_fix(mote):
    source = """
        particles row(count = 9) { v: real }
        kernel main() {
          var m = 0.0
          for p in row { m = max(m, p.v) }
        }
    """
    assert "max=" in mote.fails(source)


def test_loop_count_above_31_bits(mote):
    source = """
        kernel main() {
          var total: i64 = 0
          parallel for o in box([2 ** 16, 2 ** 15 + 1]) { total += 1 }
          var last: i64 = 0
          parallel for i in i64(2 ** 31 - 20)..i64(2 ** 31 + 20) { last max= i }
          print(f"{total} {last}")
        }
    """
    assert mote.prints(source) == [f"{2**31 + 2**16} {2**31 + 19}"]


def test_byte_offset_above_31_bits(mote):
    # Pages that are never touched take no memory.
    source = """
        const n = 2 ** 14 + 1
        grid g(shape = [n, n]) { a: f64 }
        kernel main() {
          g[n - 1, n - 1].a = 5
          parallel for i in n - 2..n { print(f"{g[i, n - 1].a:.0f} {g[0, i].a:.0f}") }
        }
    """
    assert mote.prints(source) == ["0 0", "5 0"]


@pytest.mark.parametrize(
    "declaration",
    [
        "particles big(count = 2 ** 32 + 1) { a: real }",
        "grid big(shape = 2 ** 32 + 1) { a: real }",
        "grid big(shape = full(3, 2 ** 17)) { a: real }",
        "grid big(shape = full(4, 2 ** 16)) { a: real }",
    ],
)
def test_size_beyond_reach_is_a_clear_error(mote, declaration):
    error = mote.fails(declaration + "\nkernel main() { for e in big { e.a = 1 } }")
    assert re.match(r"program\.mote:1:\d+: error: ", error)


@pytest.mark.parametrize(
    "definition",
    [
        "nothing=1",
        "n_grid=",
        "n_grid=1.5",
        "n_grid=0",
        "n_grid=-4",
        "n_grid=true",
        "n_grid=99999999999999999999",
        "n_particles=-1",
        "dt=fast",
        "dt=[1, 2",
        "dt=1e300",
    ],
)
def test_bad_definition_is_an_error(mote, definition):
    assert "error: " in mote("run", MPM88, "-D", definition, "--no-output", "--frames", 1, status=1).stderr


def test_line_ends_byte_order_mark_tabs_and_comments_change_nothing(mote):
    text = MPM88.read_text().replace("  ", "\t").replace("# ", "# naïve 流体 ").replace("\n", "\r\n")
    (mote.folder / "odd.mote").write_bytes(text.encode("utf-8-sig"))
    assert mote("emit", "odd.mote", "--stage", "mote").stdout == mote("emit", MPM88, "--stage", "mote").stdout
    error = mote("run", "odd.mote", "-D", "dt=2e-2", "--no-output", status=1).stderr
    assert re.search(r"odd\.mote:\d+:\d+: error: .*\n\t+.*g\[base \+ o\].*\n\t+ *\^\n", error)


def damaged_sources():
    text = MPM88.read_bytes()
    draw = random.Random(0)
    yield from (b"", b"\xff\xfe" + text, draw.randbytes(4096), b"const a = " + b"(" * 100_000)
    yield b"kernel main() {" + b"if true {" * 100_000
    yield b"const a = 1" + b" + 1" * 100_000
    words = re.findall(rb"\w+|\s+|.", re.sub(rb"#.*", b"", text))
    for _ in range(40):
        at = draw.randrange(len(words))
        yield b"".join([*words[:at], draw.choice(words), *words[at + draw.randrange(2) :]])


def test_damaged_source_never_crashes_the_compiler(mote):
    for source in damaged_sources():
        (mote.folder / "damaged.mote").write_bytes(source)
        done = mote("explain", "damaged.mote", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and "error: " in done.stderr), source[:5000]
