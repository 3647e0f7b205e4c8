"""`mote run --verify`: silent on right code, however it rounds, and precise about planted miscompiles."""

import re
import textwrap

import pytest

from examples import SMALL
from harness import BINARY, MPM88, ROOT, Mote, defines

PLUGIN = ["--load-pass-plugin", BINARY.with_name("libPlantFault.so")]
TINY_MPM = defines(n_particles=300, n_grid=16, dt=1e-3, steps=4, frames=2)


@pytest.fixture
def mote(tmp_path, tmp_path_factory):
    """--verify brings its own plain build, so these tests run in one configuration."""
    return Mote(tmp_path, tmp_path_factory.getbasetemp() / "cache", [])


def line_of(source, text):
    (number,) = [n for n, line in enumerate(source.splitlines(), 1) if text in line]
    return number


class Report:
    """What --verify says when one line of a program is miscompiled."""

    def __init__(self, mote, source, fault, op, line, *words, at="folded"):
        self.source = textwrap.dedent(source).lstrip("\n")
        planted = f"plant-fault{{fault={fault} op={op} line={line_of(self.source, line)}}}"
        self.text = mote.fails(
            self.source, "--verify", *PLUGIN, "--add-pass", planted, "--add-pass-at", at, *words
        )
        first = re.search(
            r"^program\.mote:(\d+):\d+: error: the optimized and the plain build differ (.*)", self.text, re.M
        )
        assert first, self.text
        self.line, self.place = int(first[1]), first[2]
        self.facts = dict(re.findall(r"^  (when|what|optimized|plain|rounding)  +(.*)", self.text, re.M))

    def blames(self, text, below=0):
        return self.line == line_of(self.source, text) + below


STEPS = """
    param frames = 5
    var count = 0
    particles dust(count = 40) { x: real; v: real; heat: real }
    grid g(shape = 8) { m: real }
    kernel init() { for p in dust { p.x = p.id / 5 } }
    kernel frame() {
      count += 1
      for p in dust {  # push
        p.v += 0.1 * p.x
        if count == 3 and p.id >= 7 { p.heat = p.v * 3 }
      }
      clear(g)
      for p in dust { g[p.id % 8].m += p.v }
      for c in g { c.m = g[7 - c.index].m + g[(c.index + 1) % 8].m }
      var total = 0.0
      for c in g {  # add
        total += c.m
      }
      print(f"total {total:.3f}")
    }
"""


def test_agreement_says_what_was_compared(mote):
    done = mote("run", mote.write(STEPS), "--verify")
    assert "agree for 5 frames" in done.stderr
    assert re.search(
        r"Compared \d{3,} values after 21 runs of parallel loops, and 5 printed lines", done.stderr
    )
    assert not (mote.folder / "out").exists()
    assert done.stdout == mote("run", "program.mote", "--no-output").stdout


def test_a_fault_in_a_later_frame_is_named_with_its_element_and_values(mote):
    report = Report(mote, STEPS, "scale", "mote.store", "p.heat")
    assert report.blames("# push")
    assert (report.facts["when"], report.facts["what"]) == ("frame 3", "`dust.heat` of particle 7")
    assert float(report.facts["plain"]) == pytest.approx(3 * 0.3 * 7 / 5)
    assert float(report.facts["optimized"]) == pytest.approx(1.01 * 3 * 0.3 * 7 / 5)


@pytest.mark.parametrize(
    ("fault", "op", "line", "at", "loop", "what"),
    [
        ("unmask", "mote.store", "p.heat", "vectorized", "# push", "`dust.heat` of particle 1"),
        ("drop", "mote.copy", "c.m = g[7", "vectorized", "c.m = g[7", "`g.m` of cell [0]"),
        ("drop", "mote.store", "p.heat", "folded", "# push", "`dust.heat` of particle 7"),
        ("drop", "mote.clear", "clear(g)", "folded", "g[p.id % 8]", "`g.m` of cell [0]"),
        ("scale", "mote.reduce", "total +=", "folded", "# add", "the sum at line 17"),
    ],
)
def test_each_kind_of_fault_is_found_in_its_loop(mote, fault, op, line, at, loop, what):
    report = Report(mote, STEPS, fault, op, line, at=at)
    assert report.blames(loop), report.text
    assert report.facts["what"] == what


def test_a_fault_on_the_gpu_is_found(mote):
    report = Report(mote, STEPS, "scale", "mote.accumulate", "g[p.id % 8]", "--target", "cuda-emulated")
    assert report.blames("g[p.id % 8]")
    assert report.facts["what"] == "`g.m` of cell [0]"


@pytest.mark.parametrize(
    ("op", "line", "loop", "what"),
    [
        ("arith.mulf", "let affine", "fn particles_to_grid", "`g.v["),
        ("arith.mulf", "p.C = ", "fn grid_to_particles", "`fluid.C["),
    ],
)
def test_the_right_part_of_a_fused_transfer_is_named(mote, op, line, loop, what):
    source = MPM88.read_text().replace("p.v = [0, -1]", "p.v = 4 * random(2) - 2")
    report = Report(mote, source, "scale", op, line, *TINY_MPM, at="fused")
    assert report.blames(loop, below=2 if "to_grid" in loop else 1), report.text
    assert report.facts["what"].startswith(what)


HAND_OVER = """
    particles dust(count = 20) { x: real; v: real; w: real }
    grid g(shape = 1) { m: real }
    kernel main() {
      for _ in 0..9 {
        for p in dust { p.w += p.v }
        for c in g { c.m += 1 }
        for p in dust {  # sets v
          let push = g[0].m * p.id
          p.v = push
        }
      }
    }
"""


def test_a_store_that_fusion_drops_is_no_difference(mote):
    assert "hands dust.v over in registers" in mote("explain", mote.write(HAND_OVER)).stdout
    assert "agree throughout `main`" in mote("run", "program.mote", "--verify").stderr


def test_a_fault_in_a_value_that_is_never_stored_is_traced_to_its_loop(mote):
    report = Report(mote, HAND_OVER, "scale", "arith.mulf", "let push", at="fused")
    assert report.blames("# sets v"), report.text
    assert report.facts["what"] == "`dust.v` of particle 1"


def test_a_store_that_was_needed_is_blamed_rather_than_its_reader(mote):
    report = Report(mote, HAND_OVER, "drop", "mote.store", "c.m += 1")
    assert report.blames("c.m += 1"), report.text
    assert "does not store it" in report.facts["optimized"]


def test_a_fault_that_only_fusion_has_is_said_to(mote):
    source = """
        particles dust(count = 9) { v: real; w: real }
        kernel main() {
          for p in dust { p.v = p.id }
          for p in dust { p.w = p.v }
        }
    """
    report = Report(mote, source, "scale-if-fused", "mote.store", "p.w = ", at="fused")
    assert report.blames("p.w = "), report.text
    assert "ran as one. With --disable fuse the builds agree." in report.text


MESSAGES = """
    param limit = 100
    particles dust(count = 5) { x: real }
    particles spray { x: real }
    kernel main() {
      for p in dust { p.x = p.id / 3 }
      for p in dust { print(f"x {p.x * 1.7:.4f}") }
      for p in dust { if p.id > 2 { emit(spray, x = p.x) } }
      for p in dust { assert(p.id < limit, f"too far at {p.x}") }
      save(dust, "end.npz")
    }
"""


def test_printed_lines_are_compared(mote):
    report = Report(mote, MESSAGES, "scale", "mote.print", "print(")
    assert report.blames("print(")
    assert (report.facts["optimized"], report.facts["plain"]) == ('"x 0.5723"', '"x 0.5667"')


def test_a_lost_particle_is_found(mote):
    report = Report(mote, MESSAGES, "drop", "mote.emit", "emit(")
    assert report.blames("emit(")
    assert (report.facts["what"], report.facts["optimized"]) == ("particle 0 of `spray`", "absent")


@pytest.mark.parametrize(
    ("fault", "op", "limit", "optimized", "plain"),
    [
        ("drop", "mote.check", 3, "no error", "(particle 3 of `dust`)"),
        ("invert", "arith.cmpi", 100, "(particle 0 of `dust`)", "no error"),
        ("invert", "arith.cmpi", 3, "(particle 0 of `dust`)", "(particle 3 of `dust`)"),
    ],
)
def test_errors_that_differ_are_found(mote, fault, op, limit, optimized, plain):
    report = Report(mote, MESSAGES, fault, op, "assert(", *defines(limit=limit))
    assert report.blames("assert(")
    assert report.facts["optimized"].endswith(optimized)
    assert report.facts["plain"].endswith(plain)


def test_an_error_of_both_builds_is_the_programs_own(mote):
    text = mote.fails(MESSAGES, "--verify", *defines(limit=3))
    assert "agree, and stop with the same error" in text
    assert "too far at 1.0 (particle 3 of `dust`)" in text


def test_files_are_saved_as_in_a_plain_run(mote):
    mote("run", mote.write(MESSAGES), "--verify")
    assert (mote.folder / "end.npz").exists()


def test_rounding_is_no_alarm_however_it_shows(mote):
    source = """
        particles dust(count = 20_000) { x: real; tie: real; cell: int; side: bool; rest: real; root: real }
        particles spray { x: real }
        grid bins(shape = 2) { m: real }
        grid cells(dim = 1, layout = hash().bitmasked(8)) { n: int }
        kernel main() {
          for p in dust { p.x = 0.1 + 0.8 * random(); p.tie = p.id % 100 * 7.0 }
          for _ in 0..20 {
            for p in dust { p.x = 3.99 * p.x * (3 - 3 * p.x) / 3 }   # chaos
          }
          for p in dust {
            p.side = p.tie / 7 > p.id % 100                          # a tie, which noise breaks
            p.cell = 5 if p.side else 9
            p.rest = p.x * p.x / 7 - p.x / 7 * p.x                   # nothing but rounding error
            p.root = 1
            while abs(p.root * p.root - p.x) > 1e-6 { p.root = (p.root + p.x / p.root) / 2 }
          }
          for p in dust { bins[ifloor(p.x)].m += 0.1 }               # a long sum, in another order
          for p in dust {
            if p.tie / 7 > p.id % 100 and p.id < 100 { cells[p.id].n += 1; emit(spray, x = p.x); print(p.id) }
          }
          for p in dust { emit(spray, x = p.x) }
          print(bins[0].m, len(spray))
        }
    """
    done = mote("run", mote.write(source), "--verify")
    assert done.stdout != mote("run", "program.mote", "--disable", "all").stdout
    assert re.search(r"\d{4,} values were not equal", done.stderr)


@pytest.mark.parametrize("name", SMALL)
def test_examples_raise_no_alarm(mote, name):
    done = mote(
        "run", ROOT / f"dsl-examples/{name}.mote", "--verify", *defines(**SMALL[name] | {"frames": 1})
    )
    assert "agree for 1 frame." in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--load-pass-plugin", "missing.so"], "cannot load the pass plugin missing.so"),
        (["--add-pass", "no-such-pass"], "'no-such-pass' does not refer to a registered pass"),
    ],
)
def test_a_pass_that_cannot_be_added_is_an_error(mote, words, message):
    assert message in mote.fails(STEPS, *words)


@pytest.mark.parametrize("point", ["folded", "fused", "vectorized"])
def test_a_pass_that_makes_a_race_is_refused(mote, point):
    source = "particles a(count = 9) { m: real }\nkernel main() {\nfor p in a { p.m = random() }\n}"
    planted = "plant-fault{fault=disown op=mote.store line=3}"
    message = mote.fails(source, *PLUGIN, "--add-pass", planted, "--add-pass-at", point)
    assert re.search(r"program\.mote:3:\d+: error: .* iterations would overwrite", message)
