"""Past a stated limit comes a quick refusal, and a large program below them all runs. Both under a cap."""

import pytest

from harness import Mote, capped

MANY = 100_000


def lines(count, line):
    """`@` in the line is its number, and `$` the number before."""
    return "".join(line.replace("@", str(n + 1)).replace("$", str(n)) + "\n" for n in range(count))


@pytest.fixture
def mote(tmp_path):
    return Mote(tmp_path, tmp_path / "cache", [])


DOUBLING = lines(60, "fn g@(x) { return g$(x) + g$(x) }")
NESTING, OPERATIONS, STEPS = "nested more than 256 deep", "250000 scalar operations", "20000000 steps"
IMPORTS, STATE = "at most 256 imports, nested at most 16 deep", "at most 65536 entries in its fields"

PAST_A_LIMIT = {
    "file size": ("#" * (5 << 20), "larger than the limit of 4 MiB"),
    "name": ("const " + "a" * MANY + " = 1", "at most 255 characters"),
    "errors": ("const = 1\n" * MANY, "stopping after 50 errors"),
    "brackets": ("const a = " + "(" * MANY + "1" + ")" * MANY, NESTING),
    "blocks": ("kernel k() " + "{ if true " * MANY + "{" + "}" * (MANY + 1), NESTING),
    "else if": ("kernel k(n: int) { " + "if n == 0 {} else " * MANY + "{} }", NESTING),
    "nesting through fns": (
        "fn f0(n) {}\n" + lines(300, "fn f@(n) { if n > 0 { f$(n) } }") + "kernel k(n: int) { f300(n) }",
        NESTING,
    ),
    "nesting through kernels": (
        "kernel k0(n: int) {}\n" + lines(999, "kernel k@(n: int) {" + "if n > 0 {" * 20 + "k$(n)" + "}" * 21),
        NESTING,
    ),
    "operator chain": ("const a = 1" + " + 1" * MANY, "nested more than 1000 deep"),
    "constant chain": (lines(MANY, "const c$ = c@"), "nested more than 2000 deep"),
    "inlining": ("fn g0(x) { return x }\n" + DOUBLING + "kernel k(x: f32) { print(g60(x)) }", OPERATIONS),
    "matrix products": ("kernel k(a: f32[64, 64]) {\n" + "print(a @ a)\n" * 100 + "}", OPERATIONS),
    "printed tables": ("const t = zeros(4096)\nkernel k() {\n" + "print(t)\n" * 2000 + "}", OPERATIONS),
    "table look-ups": ("kernel k(t: f32[4096], i: int) {\n" + "print(t[i])\n" * 2000 + "}", OPERATIONS),
    "kernel arguments": ("kernel k(" + lines(1000, "a@: f32[4096],") + ") {}", OPERATIONS),
    "folding": ("fn g0(x) { return x }\n" + DOUBLING + "const a = g60(1)", STEPS),
    "endless constant": ("fn f() { var n = 1; while n > 0 {}; return n }\nconst a = f()", STEPS),
    "error at every call": (
        "fn f0() { oops() }\n" + lines(60, "fn f@() { f$(); f$() }") + "kernel k() { f60() }",
        STEPS,
    ),
    "copies of a tensor": ("const t = zeros(4096)\n" + lines(MANY, "const t@ = t"), STEPS),
    "copies of a string": ('const s = "' + "x" * 1_000_000 + '"\n' + lines(MANY, "const s@ = s"), STEPS),
    "tensor size": ("const t = zeros(4096, 4096, 4096)", "at most 4 axes and 4096 entries"),
    "tensor axes": ("const t = [[[[[1]]]]]", "at most 4 axes and 4096 entries"),
    "fields": ("particles p {\n" + lines(MANY, "f@: f32") + "}", "at most 1024 fields"),
    "large fields": ("particles p {\n" + lines(1000, "f@: f32[4096]") + "}", STATE),
    "large globals": (lines(MANY, "var v@: f32[4096]"), STATE),
    "kernels": (lines(MANY, "kernel k@() {}"), "at most 1024 kernels"),
    "format": ('kernel k() { print(f"{1:999999999}") }', "`999999999` is not a format"),
    "count": ("particles p(count = 2 ** 31) { x: f32 }", "add the option `ids = i64`"),
    "grid index": ("grid g(shape = 2 ** 30 + 1, layout = sparse) { m: f32 }", "to 1073741824"),
    "dense grid": ("grid g(shape = 2 ** 14, dim = 3) { m: f32 }", "at most 2^40 cells"),
    "layout": ("grid g(shape = 8, dim = 3, layout = pointer(512).dense(2)) { m: f32 }", "2^24 entries"),
}


@pytest.mark.parametrize(("source", "message"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_past_a_limit_comes_a_refusal(mote, source, message):
    assert message in mote("run", mote.write(source), status=1, preexec_fn=capped(2, cpu_seconds=20)).stderr


@pytest.mark.parametrize(
    ("files", "text", "message"),
    [
        (20, 'import "$.mote"', IMPORTS),
        (15, 'import "$.mote" as a; import "$.mote" as b; import "$.mote" as c', IMPORTS),
        (6, 'import "$.mote" #' + "-" * 1_000_000, "at most 4 MiB in all its files"),
    ],
    ids=["deep", "exponential", "large"],
)
def test_past_a_limit_on_imports_comes_a_refusal(mote, files, text, message):
    mote.write("", "0.mote")
    for number in range(files):
        main = mote.write(text.replace("$", str(number)), f"{number + 1}.mote")
    assert message in mote("run", main, status=1, preexec_fn=capped(2, cpu_seconds=20)).stderr


CELLS = "grid g(shape = 4) { m: int }\n"
NESTED_LOOPS = "for a in 0..8 { for b in 0..8 { for d in 0..8 { c.m = (c.m * 3 + a + b + d) & 1023 } } }\n"


def after_nested_loops(count):
    value = 0
    for step in list(range(512)) * count:
        value = (value * 3 + step // 64 + step // 8 % 8 + step % 8) & 1023
    return value


BELOW_THE_LIMITS = {
    "long file": (lines(50_000, "const c@ = @  # " + "-" * 50) + "kernel main() { print(c50000) }", 50_000),
    "deep branches": (
        "var n = 1\nkernel main() {" + "if n > 0 { n += 1; " * 200 + "print(n)" + "}" * 201,
        201,
    ),
    "long chain": ("var n = 1\nkernel main() { print(n" + " + n" * 900 + ") }", 901),
    "long evaluation": (
        "fn f() { var s = 0; for i in 0..1_000_000 { s += i % 3 }; return s }\n"
        "const c = f()\nkernel main() { print(c) }",
        999_999,
    ),
    "much inlining": (
        "var n = 0\nfn f0(x) { return (x * 3 + 1) % 1009 }\n"
        + lines(10, "fn f@(x) { return f$(f$(x)) }")
        + "kernel main() { print(f10(n)) }",
        (3**1024 - 1) // 2 % 1009,
    ),
    "kernels that each call twice": (
        "var n = 0\nkernel k0() { n += 1 }\n"
        + lines(100, "kernel k@() { if n == 0 { k$(); k$() } }")
        + "kernel main() { k100(); print(n) }",
        2,
    ),
    "largest table": (
        "const t = full(4096, 7)\nvar i = 4095\nkernel main() { print(t[i]) }",
        7,
    ),
    "many fields": (
        "particles s(count = 9) {\n"
        + lines(200, "f@: int = @")
        + "}\nkernel main() { var sum = 0\nfor p in s {\n"
        + lines(200, "sum += p.f@")
        + "}\nprint(sum) }",
        9 * 20_100,
    ),
    "long string": ('kernel main() { print("' + "x" * 1_000_000 + '") }', "x" * 1_000_000),
    "deeply nested constant loops": (
        CELLS
        + "kernel main() { for c in g {"
        + "for _ in 0..2 {" * 20
        + "c.m += 1"
        + "}" * 21
        + "print(g[3].m) }",
        2**20,
    ),
    "many nested constant loops": (
        CELLS + "kernel main() { for c in g {\n" + NESTED_LOOPS * 100 + "}\nprint(g[3].m) }",
        after_nested_loops(100),
    ),
}


@pytest.mark.parametrize(("source", "printed"), BELOW_THE_LIMITS.values(), ids=BELOW_THE_LIMITS)
def test_a_large_program_runs(mote, source, printed):
    assert (
        mote("run", mote.write(source), "--threads", 1, preexec_fn=capped(2, cpu_seconds=60)).stdout
        == f"{printed}\n"
    )


def test_long_inner_loops_make_each_trip_once_up_to_the_largest_bounds(mote):
    """They run in stretches, between which a host may interrupt them."""
    source = """
        particles a(count = 3) { trips: i64; sum: i64 }
        var first = 2147483647 - 10_000
        var last = 2147483647
        kernel main() {
          for p in a {
            var trips = i64(0)
            var sum = i64(0)
            for i in first + p.id..last { trips += 1; sum = sum * 3 % 1009 + i }
            for _ in last..first { trips += 1 }
            p.trips = trips
            p.sum = sum
          }
          print(a[2].trips, a[2].sum)
        }
    """
    total = 0
    for index in range(2**31 - 1 - 9998, 2**31 - 1):
        total = total * 3 % 1009 + index
    assert mote.prints(source) == [f"9998 {total}"]


def test_imports_may_nest_to_the_limit(mote):
    mote.write("const depth = 0", "m0.mote")
    for number in range(16):
        text = f'import "m{number}.mote" as below; const depth = below.depth + 1'
        main = mote.write(text + "; kernel main() { print(depth) }", f"m{number + 1}.mote")
    assert mote("run", main, "--threads", 1, preexec_fn=capped(2, cpu_seconds=60)).stdout == "16\n"
