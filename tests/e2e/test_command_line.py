"""Commands, options, exit statuses, and what is shown on the way."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import DRIFT, MPM88, TIMEOUT_SECONDS, defines


@pytest.mark.parametrize("command", [[], ["run"], ["check"], ["explain"], ["emit"], ["bench"]])
def test_help_has_an_example(mote, command):
    assert re.search(rf"Examples?:\n  mote {''.join(command)}", mote(*command, "--help").stdout)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "Usage"),
        ("launch a.mote", "launch"),
        ("run", "file is required"),
        ("run a.mote b.mote", "b.mote"),
        ("run a.mote -D n", "NAME=VALUE"),
        ("run a.mote --frames -1", "--frames"),
        ("run a.mote --frames 99999999999999999999", "--frames"),
        ("run a.mote --threads 0", "--threads"),
        ("run a.mote --seed -1", "--seed"),
        ("run a.mote --real f16", "f16"),
        ("run a.mote --lanes 5", "--lanes"),
        ("run a.mote --disable bls,fast", "fast"),
        ("run a.mote --no-output --out here", "--no-output"),
        ("bench a.mote --frames 0", "--frames"),
        ("emit a.mote", "--stage"),
    ],
)
def test_wrong_command_line(mote, words, complaint):
    assert complaint in mote(*words.split(), status=2).stderr


@pytest.mark.parametrize("command", ["run", "check", "explain", "bench", "emit --stage ast"])
@pytest.mark.parametrize("path", ["missing.mote", "folder.mote"])
def test_unreadable_source(mote, command, path):
    (mote.folder / "folder.mote").mkdir()
    assert path in mote(*command.split(), path, status=1).stderr


def test_check_is_silent_or_shows_every_error(mote):
    done = mote("check", MPM88)
    assert (done.stdout, done.stderr) == ("", "")
    source = mote.write("kernel main() {\n  let a = b\n  let c = d\n}\n")
    assert re.findall(r"mote:(\d+):11: error", mote("check", source, status=1).stderr) == ["2", "3"]


def test_main_is_called_alone_and_writes_nothing(mote):
    assert mote.prints(DRIFT + 'kernel main() -> int { print("hello"); return 7 }') == ["hello"]
    assert not (mote.folder / "out").exists()


def test_program_must_have_something_to_run(mote):
    assert "kernel main()" in mote.fails("kernel init() {}")
    assert "argument `dt`" in mote.fails("kernel frame(dt: real) {}")


def test_frame_count_comes_from_option_then_param_then_default(mote):
    assert len(mote.prints(DRIFT, "--no-output", "--frames", "010")) == 10
    assert mote.prints(DRIFT, "--no-output") == ["t = 0.25", "t = 0.50", "t = 0.75"]
    assert len(mote.prints('kernel frame() { print("a") }')) == 100
    assert not (mote.folder / "out").exists()


def test_seed_chooses_the_random_numbers(mote):
    draws = [mote.prints('kernel main() { print(f"{random()}") }', "--seed", s) for s in (1, 1, 2**64 - 1)]
    assert draws[0] == draws[1] != draws[2]


def test_error_shows_its_line_and_the_calls_that_lead_there(mote):
    error = mote.fails("""
        var zero = 0
        fn share(a) {
        \tprint("é"); return a // zero
        }
        kernel main() {
          print(f"{share(1)}")
        }
    """)
    lines = error.splitlines()
    assert re.match(r"program\.mote:3:\d+: error: .*zero", lines[0])
    assert lines[1] == '\tprint("é"); return a // zero'
    assert re.fullmatch(r"\t *\^", lines[2])
    assert lines[1][len(lines[2]) - 1 :] in ("a // zero", "// zero")
    assert re.fullmatch(r"program\.mote:6:\d+: note: called from here", lines[3])


def test_full_standard_output_is_an_error(mote):
    with Path("/dev/full").open("w") as full:
        error = mote("run", mote.write(DRIFT), "--no-output", status=1, stdout=full).stderr
    assert "cannot write to standard output" in error


@pytest.mark.parametrize(
    ("stage", "text"),
    [
        ("ast", "dust"),
        ("mote", "mote.for_particles"),
        ("optimized", "mote.particles"),
        ("llvm", "target-cpu"),
        ("asm", ".cfi_startproc"),
    ],
)
def test_emit(mote, stage, text):
    assert text in mote("emit", mote.write(DRIFT), "--stage", stage).stdout


def test_passes_can_be_watched_even_when_cached(mote):
    words = ["run", mote.write(DRIFT), "--no-output"]
    mote(*words)
    assert "IR Dump After" in mote(*words, "--print-ir-after-all").stderr
    assert "Machine code" in mote(*words, "--time-passes").stderr


def test_explain_shows_each_loop_at_its_line(mote):
    text = mote("explain", MPM88, "--lanes", 8).stdout
    source = MPM88.read_text().splitlines()
    shown = re.findall(r"mpm88\.mote:(\d+):\d+: in \w+\n  (.*)\n", text)
    assert all(source[int(number) - 1].strip() == line for number, line in shown)
    assert {line for _, line in shown} == {"for p in fluid {", "for c in g {"}
    assert ("8 lanes" in text) == mote.optimized


def test_bench_reports_the_timed_frames(mote):
    printed = mote("bench", mote.write(DRIFT), "--frames", 2, "--threads", 3, "--json", "report.json").stdout
    assert printed.splitlines()[:3] == ["t = 0.25", "t = 0.50", "t = 0.75"]
    report = json.loads((mote.folder / "report.json").read_text())
    init, frame = report["kernels"]
    assert (init["name"], frame["name"], frame["calls"], report["threads"]) == ("init", "frame", 2, 3)
    assert report["seconds_per_frame"] == frame["seconds"] / 2
    assert report["compile_seconds"] > 0
    assert report["peak_bytes"] > 2**20
    (loop,) = report["loops"]
    assert (loop["place"], loop["runs"], loop["elements"]) == ("program.mote:12:3", 2, 10)
    assert 0 < loop["seconds"] < report["seconds_with_loops_timed"]
    assert not (mote.folder / "out").exists()


def test_bench_reports_grid_memory(mote):
    mote("bench", MPM88, *defines(steps=1), "--frames", 1, "--json", "report.json")
    (grid,) = json.loads((mote.folder / "report.json").read_text())["grids"]
    assert grid["name"] == "g"
    assert grid["bytes"] >= 128 * 128 * 12


def test_progress_bar_is_shown_only_on_a_terminal(mote):
    words = ["run", mote.write(DRIFT), "--no-output"]
    assert "\r" not in mote(*words).stderr
    reader, terminal = pty.openpty()
    mote(*words, stderr=terminal)
    shown = os.read(reader, 65536).decode()
    os.close(reader)
    os.close(terminal)
    assert re.search(r"\[=+ +\] frame 2/3, [\d.]+ frames/s, [\d.]+ \w+ left", shown)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_signal_stops_at_the_end_of_a_frame(mote, stop):
    with mote.start("run", mote.write(DRIFT), "--frames", 100_000) as process:
        process.stdout.readline()
        process.send_signal(stop)
        frames = 1 + len(process.stdout.readlines())
        assert f"Stopped after {frames} of 100000 frames" in process.stderr.read()
    assert process.returncode == -stop
    assert len(mote.frames("out/program/dust.pvd")) == 1 + frames
    assert (mote.folder / "out/program/preview.gif").exists()


def test_second_signal_stops_at_once(mote):
    source = mote.write('var n = 0\nkernel frame() { print("started"); while n >= 0 { n = (n + 1) % 7 } }')
    with mote.start("run", source) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert "a second signal stops at once" in process.stderr.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT_SECONDS) == -signal.SIGINT
        finally:
            process.kill()
