"""Programs in the `mote` dialect run like their source. tests/lit has the malformed ones."""

import subprocess

import pytest

from harness import BINARY, Mote

SOURCE = """
    param n = 50
    particles dust(count = n) { x: real[2]; m: real }
    grid g(shape = [8, 8], layout = pointer(2).bitmasked(4)) { m: real }
    kernel main() {
      for p in dust { p.x = [p.id % 5, p.id // 10]; p.m = 64 }
      for p in dust { while p.m > p.id + 1 { p.m /= 2 } }
      for p in dust { for o in box([2, 2]) { g[ifloor(p.x) + o].m += p.m } }
      for c in g { c.m += g[c.index // 2].m }
      var total = 0.0
      for c in g { total += c.m }
      print(f"{{{total:*^12.1f}}} {len(dust)}")
    }
"""


def emit(mote, stage, *words):
    return mote.write(mote("emit", mote.write(SOURCE), "--stage", stage, *words).stdout, "program.mlir")


@pytest.fixture
def cpu(tmp_path, tmp_path_factory):
    return Mote(tmp_path, tmp_path_factory.getbasetemp() / "cache", [])


@pytest.mark.parametrize("stage", ["mote", "optimized"])
def test_emitted_ir_runs_like_its_source(mote, stage):
    assert mote("run", emit(mote, stage, "-D", "n=40")).stdout.splitlines() == mote.prints(
        SOURCE, "-D", "n=40"
    )


@pytest.mark.parametrize(
    "passes",
    [
        "--mote-fold-constants --mote-fuse-loops",
        "--mote-track-activity --mote-block-loops",
        "--mote-track-activity --mote-vectorize=lanes=4",
        "--mote-optimize=lanes=4",
    ],
)
def test_ir_runs_after_passes(cpu, passes):
    command = [BINARY.with_name("mote-opt"), emit(cpu, "mote"), *passes.split(), "-o", "passed.mlir"]
    subprocess.run(command, cwd=cpu.folder, check=True)
    assert cpu("run", "passed.mlir").stdout.splitlines() == cpu.prints(SOURCE)


def test_other_commands_take_ir(cpu):
    name = emit(cpu, "mote")
    cpu("check", name)
    assert "block-local storage" in cpu("explain", name).stdout
    assert "define " in cpu("emit", name, "--stage", "llvm").stdout
    assert "agree" in cpu("run", name, "--verify", "--check-finite").stderr


def test_a_failed_check_points_into_the_ir(cpu):
    name = emit(cpu, "mote", "-D", "n=100")
    first, excerpt, *_ = cpu("run", name, status=1).stderr.splitlines()
    assert first.startswith("program.mlir:")
    assert "is outside `g`" in first
    assert "mote.check_index @g" in excerpt


@pytest.mark.parametrize(
    ("stage", "words", "message"),
    [
        ("mote", ["-D", "n=3"], "-D and --real cannot change program.mlir"),
        ("mote", ["--real", "f64"], "-D and --real cannot change program.mlir"),
        ("optimized", ["--lanes", "16", "--verify"], "need loops as written"),
        ("optimized", ["--lanes", "16", "--check-finite"], "need loops as written"),
        ("optimized", ["--lanes", "4"], "add --lanes 16"),
        ("optimized", ["--target", "cuda-emulated"], "a GPU cannot run this loop"),
    ],
)
def test_options_that_come_too_late_are_refused(cpu, stage, words, message):
    assert message in cpu("run", emit(cpu, stage, "--lanes", "16"), *words, status=1).stderr


def test_a_missing_file_is_named(cpu):
    assert "cannot read gone.mlir: No such file" in cpu("run", "gone.mlir", status=1).stderr
