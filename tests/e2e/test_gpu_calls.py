"""What a step asks of the driver, as the emulator counts it. Fills, copies and CUB's work are launches."""

import json
from collections import Counter

import pytest

from harness import MPM3D, ROOT, defines

EMULATED = "--target", "cuda-emulated"
POISSON = """
    import linear
    param tolerance = 0.1
    grid g(shape = [24, 24], boundary = zero) { solution: real; r: real; d: real; Ad: real }
    fn times(c) {
      let i, j = c.index
      return 4 * c.d - g[i + 1, j].d - g[i - 1, j].d - g[i, j + 1].d - g[i, j - 1].d
    }
    fn right(c) { return 1.0 }
    kernel main() { print(linear.conjugate_gradients(g, times, right, tolerance = tolerance)) }
"""


class Calls(Counter):
    """Counts each line of the trace, and each first word."""

    def __init__(self, mote, program, *words, command="run"):
        mote.env["MOTE_EMULATOR_TRACE"] = "trace"
        self.printed = mote(command, program, *words, *EMULATED, "--no-output").stdout
        self.lines = (mote.folder / "trace").read_text().splitlines()
        super().__init__(self.lines + [line.split()[0] for line in self.lines])

    def total(self, call):
        return sum(int(line.split()[1]) for line in self.lines if line.startswith(call))


def test_a_step_of_mpm_has_few_launches_and_no_wait(once):
    short, long = (
        Calls(once, MPM3D, *defines(n_particles=500, n_grid=16, steps=n), "--frames", 1) for n in (2, 98)
    )
    assert long["launch"] - short["launch"] <= 4 * 96
    assert long["wait"] == short["wait"]
    assert long.total("replay") > long["launch"] / 2


def test_sums_into_globals_are_not_waited_for(once):
    program = ROOT / "dsl-examples/mpm_melt.mote"
    short, long = (
        Calls(once, program, *defines(n_high=6, frame_time=time), "--frames", 1) for time in (0.001, 0.05)
    )
    assert long["launch moteFoldTotals"] > 400
    assert long["wait"] == short["wait"]


def test_an_iteration_of_conjugate_gradients_has_one_wait_and_one_copy(once):
    short, long = (Calls(once, once.write(POISSON), *defines(tolerance=bound)) for bound in (0.1, 1e-5))
    iterations = int(long.printed) - int(short.printed)
    assert iterations > 10
    assert long["wait"] - short["wait"] == long["download"] - short["download"] == iterations


def test_a_step_of_sph_has_few_launches(once):
    """There are 100,000 particles. All but one look for neighbours where there are none, which is quick."""
    source = (ROOT / "benchmarks/sph.mote").read_text()
    source = source.replace("var rho = 0.0", "var rho = 1000.0")
    source = source.replace("p.x, 2 * h)", "p.x + [0, 0, 9 * min(p.id, 1)], 2 * h)")
    calls = Calls(once, once.write(source), *defines(side=47, steps=26), "--frames", 1)
    force = next(line for line in calls.lines if "loop2" in line)
    *_, before_last, last = (number for number, line in enumerate(calls.lines) if line == force)
    assert 0 < sum(line.startswith("launch") for line in calls.lines[before_last:last]) <= 10


MOVING = """
    param speed = 0.0
    particles dust(count = 600) { x: real[2] }
    grid g(shape = [512, 32]) { m: real }
    kernel main() {
      for p in dust { p.x = 30 * random(2) }
      for _ in 0..100 {
        for p in dust { for o in box([2, 2]) { g[ifloor(p.x) + o].m += 1 }; p.x[0] += speed }
      }
    }
"""


@pytest.mark.parametrize(("speed", "least", "most"), [(0.005, 1, 1), (0.1, 2, 3), (2, 5, 7)])
def test_particles_are_sorted_as_often_as_they_drift(once, speed, least, most):
    assert least <= Calls(once, once.write(MOVING), *defines(speed=speed))["launch moteKeyByBin"] <= most


@pytest.mark.parametrize(("move", "least", "most"), [("p.x + 0.001", 20, 30), ("30 * random(2)", 100, 100)])
def test_a_tree_is_sorted_at_each_step_only_if_its_particles_jump(once, move, least, most):
    source = f"""
        particles dust(count = 1500) {{ x: real[2]; n: int }}
        kernel main() {{
          for p in dust {{ p.x = 30 * random(2) }}
          for _ in 0..100 {{
            for p in dust {{ for q, _ in near(dust.x, p.x, 0.1) {{ p.n += 1 }} }}
            for p in dust {{ p.x = {move} }}
          }}
        }}
    """
    assert least <= Calls(once, once.write(source))["launch moteKeyByPosition"] <= most


def test_a_loop_that_prints_backs_up_only_the_blocks_in_use(once):
    source = """
        grid s(shape = [1024, 1024], layout = sparse) { m: real }
        kernel main() { for _ in 0..COUNT { parallel for i in 0..3 { s[i, 0].m += 1; print(i) } } }
    """
    short, long = (Calls(once, once.write(source.replace("COUNT", count))) for count in ("1", "21"))
    assert long["launch moteGatherBlocks"] - short["launch moteGatherBlocks"] == 20
    assert 0 < long.total("reach") - short.total("reach") < 20 * 20_000


def test_a_frame_copies_only_the_fields_that_it_writes(once):
    source = (
        "particles a(count = 1000) { x: real[2]; wide: f64[50] }\nkernel frame() { for p in a { p.x += 1 } }"
    )
    once.env["MOTE_EMULATOR_TRACE"] = "trace"
    once("run", once.write(source), *EMULATED, "--frames", 3, "--fields", "x", "--checkpoint-every", "never")
    assert (once.folder / "trace").read_text().count(f"download {1000 * (8 + 2 * 4)}\n") >= 3


def test_bench_records_no_event_in_the_run_that_it_times(once):
    words = once.write(POISSON), "--json", "report.json"
    calls = Calls(once, *words, command="bench")
    starts = [number for number, line in enumerate(calls.lines) if "loop0" in line]
    assert len(starts) == 2
    assert "record an event" not in calls.lines[: starts[1] - 1]
    assert calls["record"] > 100 > len(calls.printed.splitlines())
    assert all(loop["seconds"] > 0 for loop in json.loads((once.folder / "report.json").read_text())["loops"])
