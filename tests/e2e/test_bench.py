import json
import os
from pathlib import Path

import pytest

PROGRAM = """
    particles dust(count = 1000) { x: real[2]; v: real[2] }
    kernel frame() {
      for p in dust { p.x += p.v }
      print("done")
    }
"""


def report(mote, *words):
    printed = mote("bench", mote.write(PROGRAM), "--frames", 3, "--json", "report.json", *words).stdout
    return printed, json.loads((mote.folder / "report.json").read_text())


def test_a_loop_is_reported_at_its_line_with_the_bytes_that_it_moves(mote):
    printed, saved = report(mote)
    [loop] = saved["loops"]
    assert (loop["place"], loop["runs"], loop["elements"]) == ("program.mote:3:3", 3, 3000)
    assert loop["bytes"] == 3000 * (16 + 8)
    assert loop["spread"] > 0
    assert "Roofline" in printed


def test_ablation_times_each_pass_that_is_on_and_prints_nothing_twice(mote):
    printed, saved = report(mote, "--ablate")
    passes = {"fold", "bls", "factor", "fuse", "vectorize"}
    assert set(saved["seconds_per_frame_without"]) == (passes if mote.optimized else set())
    assert printed.count("done") == 4


def test_comparison_gives_the_ratio_to_an_earlier_report(mote):
    _, saved = report(mote)
    (mote.folder / "old.json").write_text(json.dumps(saved | {"seconds_per_frame": 2.0}, indent=1))
    printed, saved = report(mote, "--compare", "old.json")
    assert f"{2.0 / saved['seconds_per_frame']:.2f}  frame" in printed


def test_a_file_that_is_no_report_is_refused_before_the_run(mote):
    for text in ("", "[1]", '{"seconds_per_frame": 1}', '{"seconds_per_frame": "fast", "loops": []}'):
        (mote.folder / "old.json").write_text(text)
        done = mote("bench", mote.write(PROGRAM), "--compare", "old.json", status=1)
        assert "old.json is not a report" in done.stderr
        assert not done.stdout
    assert "cannot read gone.json" in mote("bench", "program.mote", "--compare", "gone.json", status=1).stderr


def test_perf_is_told_the_names_of_the_loops(mote):
    with mote.start("run", mote.write(PROGRAM), "--frames", 1, "--no-output", "--perf-map") as process:
        process.communicate()
    path = Path(f"/tmp/perf-{process.pid}.map")
    sizes = {name: int(size, 16) for _, size, name in map(str.split, path.read_text().splitlines())}
    path.unlink()
    assert sizes["mote_loop0_line3"] > 0


@pytest.mark.parametrize(("asked", "pinned"), [("1", False), ("1,4", False), ("64", True), ("", True)])
def test_the_default_thread_count_keeps_to_what_the_process_is_given(once, asked, pinned):
    once.env["OMP_NUM_THREADS"] = asked
    mask = {min(os.sched_getaffinity(0))} if pinned else os.sched_getaffinity(0)
    program = once.write("kernel main() {}")
    once("bench", program, "--json", "report.json", preexec_fn=lambda: os.sched_setaffinity(0, mask))
    assert json.loads((once.folder / "report.json").read_text())["threads"] == 1


def test_hidden_costs_are_charged_to_the_loop_that_causes_them(once):
    source = """
        particles a(count = 5000) { x: real[2]; m: real }
        kernel frame() {
          for p in a { p.x = random(2) }
          for p in a { for q, d in near(a.x, p.x, 0.02) { p.m += 1 } }
          for p in a { a[p.id * p.id % 5000].m += 1 }
        }
    """
    printed = once("bench", once.write(source), "--frames", 2, "--json", "report.json").stdout
    loops = json.loads((once.folder / "report.json").read_text())["loops"]
    moves, searches, scatters = (set(loop["hidden_seconds"]) for loop in loops)
    assert not moves
    assert {"indexing neighbours", "listing neighbours"} <= searches
    assert scatters == {"applying scatters"}
    assert "of which applying scatters" in printed
