"""Each way to run a tiled loop gives the CPU's results, and `--tune` keeps the fastest."""

import json
import re

import check
import pytest

from harness import BINARY, MPM3D, MPM88, Mote, defines
from test_gpu import EMULATED, needs_ptxas

TILED = [program for program in check.PROGRAMS if program.stem in ("tiles", "drift", "gradient")]


@pytest.fixture
def mote(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTE_CACHE_DIR", str(tmp_path / "cache"))
    return Mote(tmp_path, tmp_path / "cache", [])


@pytest.mark.usefixtures("mote")
@pytest.mark.parametrize("plan", check.OTHER_PLANS)
@pytest.mark.parametrize("program", TILED, ids=lambda path: path.stem)
def test_a_plan_keeps_the_results(program, plan):
    check.check_program(BINARY, EMULATED, program, "--gpu-plan", plan)


def fused_kernel(mote, plan):
    """The PTX of mpm3d's, and what ptxas says of it."""
    words = MPM3D, "--target", "cuda", "--gpu-arch", "sm_90", "--gpu-plan", plan
    (told,) = (loop for loop in mote("explain", *words).stdout.split("\n\n") if "fused with" in loop)
    kernels = mote("emit", *words, "--stage", "ptx").stdout.split(".entry")
    (ptx,) = (code for code in kernels if re.match(r" mote_loop3_line\d+\(", code))
    return ptx, told


@needs_ptxas
def test_the_fused_kernel_can_fill_half_of_sm_90_without_a_swap_loop(mote):
    ptx, told = fused_kernel(mote, "warps,256,usual")
    # ptxas makes such a loop of every float atomic on shared memory.
    assert not re.search(r"(atom|red)\S*\.(shared|cas)", ptx)
    registers, spilled = map(int, re.search(r"(\d+) registers and (\d+) bytes spilled", told).groups())
    shared = int(re.search(r"with (\d+) bytes of shared memory", told)[1])
    blocks = min(65536 // (256 * registers), 228 * 1024 // (shared + 1024))
    assert spilled == 0
    assert blocks * 256 >= 2048 / 2


@needs_ptxas
def test_tiles_need_no_shuffle(mote):
    ptx, _ = fused_kernel(mote, "tiles,256,usual")
    assert re.search(r"atom\S*\.shared\S*\.add\.f32", ptx)
    assert "shfl" not in ptx


def test_tuning_keeps_the_winner_for_that_program(mote):
    def bench(*words, particles=200):
        size = defines(n_particles=particles, n_grid=16, steps=2)
        done = mote("bench", MPM88, *size, "--frames", 1, "--target", EMULATED, "--json", "a.json", *words)
        return done.stdout, json.loads((mote.folder / "a.json").read_text())["gpu_plan"]

    table, winner = bench("--tune")
    units = {"s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}
    times = {
        plan: float(n) * units[unit]
        for plan, n, unit in re.findall(r"(\w+,\d+,\w+) +([\d.]+) (\S+)\n", table)
    }
    assert len(times) == 12
    assert times[winner] == min(times.values())
    assert winner.encode() in b"".join(
        path.read_bytes() for path in (mote.folder / "cache").glob("llvmcache-*") if path.stat().st_size < 99
    )
    assert bench()[1] == winner
    assert bench("--gpu-plan", "warps,256,large")[1] == "warps,256,large"
    assert bench(particles=201)[1] == bench("--no-cache")[1] == "tiles,256,usual"


def test_nothing_to_tune_is_said(mote):
    program = mote.write("kernel main() { parallel for i in 0..2 { print(i) } }")
    assert "nothing to tune" in mote("bench", program, "--target", EMULATED, "--tune").stdout


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--tune"], "--tune: it needs --target"),
        (["--device", "0"], "--device: it needs --target"),
        (["--target", "opencl", "--gpu-arch", "sm_90"], "needs --target cuda"),
        (["--target", EMULATED, "--gpu-plan", "warps"], "`warps` is not tiles|warps,"),
    ],
)
def test_options_that_do_not_fit_are_refused(mote, words, complaint):
    assert complaint in mote("bench", MPM88, *words, status=2).stderr
