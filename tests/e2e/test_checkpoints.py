"""Stopped, killed and resumed runs. Two runs agree if all their files do, the checkpoint's bins included."""

import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest

from examples import SMALL
from harness import DRIFT, MPM88, ROOT, defines

# Particles come and go and blocks fill and empty. Its sums round, so their order shows.
CHURN = """
    param n = 64
    param frames = 12
    var time: f64 = 0
    var energy: f64 = 0
    particles dust(count = 300) { x: real[2]; v: real[2]; age: int; crowd: real }
    grid g(shape = [n, n], boundary = periodic) { m: real }
    grid trail(dim = 2, layout = hash().bitmasked(4)) { heat: real }
    kernel init() {
      for p in dust { p.x = random(2) * 40; p.v = random(2) * 3 - 1; p.age = p.id % 7 }
    }
    kernel frame() {
      time += 0.1
      clear(g)
      for p in dust {
        for o in box([3, 3]) { g[ifloor(p.x) + o].m += 0.1 * p.v[0] + random() }
        trail[ifloor(p.x)].heat += 0.7
      }
      for c in g { energy += f64(c.m * c.m) }
      for c in trail { c.heat *= 0.5; if c.heat < 0.2 { deactivate(c) } }
      for p in dust {
        p.crowd = 0
        for q, d in near(dust.x, p.x, 3) { p.crowd += 1 / (1 + dot(d, d)) }
      }
      for p in dust {
        p.x += p.v + 0.01 * p.crowd + 0.01 * g[ifloor(p.x)].m
        p.age += 1
        if p.age == 9 and int(time * 10.5) % 3 == 0 { remove(p) }
        if p.age == 5 and int(time * 10.5) % 3 == 0 { emit(dust, x = p.x + random(2), v = -p.v) }
      }
      print(f"{len(dust)} {energy} {random()}")
    }
"""


def results(folder):
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.name != "mote-run.json"]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def assert_same(mote, first, second):
    expected, found = results(mote.folder / first), results(mote.folder / second)
    assert list(found) == list(expected)
    assert [name for name in expected if found[name] != expected[name]] == []


def test_same_bits_after_blocks_have_emptied_and_particles_were_removed(mote):
    whole = mote.prints(CHURN, "--seed", 7, "--grids", "--out", "whole")
    assert len({line.split()[0] for line in whole}) > 3
    parts = mote.prints(CHURN, "--seed", 7, "--grids", "--out", "parts", "--frames", 0)
    for frames in range(1, 13):
        resumed = mote("run", "--resume", "parts", "--frames", frames, "--threads", 1 + frames % 3)
        parts += resumed.stdout.splitlines()
    assert parts == whole
    assert_same(mote, "whole", "parts")


def test_same_bits_after_a_search_that_scatters(once):
    source = """
        type real = f64
        particles dust(count = 2000) { x: real[2]; m: real }
        kernel init() { for p in dust { p.x = random(2) } }
        kernel frame() {
          for _ in 0..4 {
            for p in dust { for q, d in near(dust.x, p.x, 0.1) { q.m += d[0] } }
            for p in dust { p.x += 1e-3 * (random(2) - 0.5) }
          }
          var total = 0.0
          for p in dust { total += sin(1e6 * p.m) }
          print(total)
        }"""
    whole = once.prints(source, "--frames", 3, "--no-output")
    once.prints(source, "--frames", 2, "--out", "run")
    assert once("run", "--resume", "run", "--frames", 3).stdout.split() == whole[2:]


def test_checkpoints_leave_the_same_bits(mote):
    assert mote.prints(CHURN, "--checkpoint-every", 0) == mote.prints(CHURN, "--no-output")


def test_resumed_run_goes_on_from_the_same_state(mote):
    """Unlike the tests of the same bits, this runs on a GPU too."""
    whole = mote.prints(CHURN, "--frames", 5, "--no-output")
    mote.prints(CHURN, "--frames", 4, "--out", "run")
    fifth = mote("run", "--resume", "run", "--frames", 5).stdout
    assert list(map(float, fifth.split())) == pytest.approx(list(map(float, whole[4].split())), rel=1e-5)


@pytest.mark.parametrize("name", ["mpm_jets", "mpm_sph_coupled", "sph_taylor_green", "flip"])
def test_examples_resume_with_the_same_bits(once, name):
    words = ["run", ROOT / f"dsl-examples/{name}.mote", *defines(**SMALL[name]), "--every", 2]
    once(*words, "--frames", 5, "--out", "whole")
    once(*words, "--frames", 2, "--out", "parts")
    once("run", "--resume", "parts", "--frames", 5)
    assert_same(once, "whole", "parts")


def test_kills_at_random_moments_lose_nothing(once):
    words = ["run", MPM88, *defines(n_particles=2000, n_grid=64, steps=20), "--frames", 60]
    words += ["--checkpoint-every", "0.005s", "--out"]
    once(*words, "whole")
    rng, folder, command, kills = random.Random(1), once.folder / "killed", [*words, "killed"], 0
    while True:
        with once.start(*command) as process:
            # Each run is given time to get past its start, whatever the machine's speed.
            frame = folder / f"frames/fluid_{4 * kills:06}.vtp"
            while not frame.exists() and process.poll() is None:
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.02))
            if kills < 12:
                process.kill()
            process.communicate()
        if process.returncode != -signal.SIGKILL:
            break
        kills += 1
        assert once.series("killed/fluid.pvd")[1][-1:] <= sorted((folder / "frames").glob("*.vtp"))[-1:]
        command = ["run", "--resume", "killed"]
    assert (process.returncode, kills > 3) == (0, True)
    assert_same(once, "whole", "killed")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_takes_a_checkpoint(once, number):
    with once.start("run", once.write(DRIFT), "--frames", 10**9, "--out", "run") as process:
        printed = process.stdout.readline()
        process.send_signal(number)
        printed += process.stdout.read()
    assert process.returncode == -number
    done = len(printed.splitlines())
    resumed = once("run", "--resume", "run", "--frames", done + 1)
    assert resumed.stdout == f"t = {(done + 1) / 4:.2f}\n"
    assert once.series("run/dust.pvd")[0] == [frame / 4 for frame in range(done + 2)]


def test_hang_up_takes_a_checkpoint_though_the_terminal_is_gone(once):
    with once.start("run", once.write(DRIFT), "--frames", 10**9, "--out", "run") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        assert "stopping at the end of this frame" in process.stderr.readline()
        process.stdout.close()
        process.stderr.close()
        process.send_signal(signal.SIGHUP)
    assert process.returncode == -signal.SIGHUP
    last = len(once.series("run/dust.pvd")[0]) - 1
    assert f"Resuming after frame {last}." in once("run", "--resume", "run", "--frames", 1).stderr


def test_hang_up_is_ignored_under_nohup(once):
    words = ["run", once.write(DRIFT), "--frames", 50_000, "--no-output"]
    with once.start(*words, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        assert len(process.stdout.readlines()) == 49_999
    assert process.returncode == 0


def test_run_that_ended_between_two_written_frames_is_extended_to_the_same_bits(once):
    once.prints(DRIFT, "--frames", 10, "--every", 3, "--out", "whole")
    once.prints(DRIFT, "--frames", 4, "--every", 3, "--out", "parts")
    ended = results(once.folder / "parts")
    once("run", "--resume", "parts")
    assert results(once.folder / "parts") == ended
    for frames in (5, 10):
        once("run", "--resume", "parts", "--frames", frames)
    assert_same(once, "whole", "parts")


STEPS = """
    param cfl = 1.0
    var dt = 2 * cfl
    var time = 0.0
    var wind: int[2] = [0, 0]
    var stops = false
    kernel frame() { assert(not stops); time += dt; print(dt, time, wind[1]) }
"""


def resume_steps(mote, frames, **values):
    return mote("run", "--resume", "run", "--frames", frames, *defines(**values)).stdout.strip()


def test_definition_sets_a_var_once(once):
    assert once.prints(STEPS, "--frames", 1, *defines(time=10), "--out", "run") == ["2.0 12.0 0"]
    assert resume_steps(once, 2, dt=0.5, wind="[1, 7]") == "0.5 12.5 7"
    assert resume_steps(once, 3, time=0) == "0.5 0.5 7"
    assert resume_steps(once, 4) == "0.5 1.0 7"


def test_definition_of_a_var_outlasts_a_run_that_takes_no_checkpoint(once):
    once.prints(STEPS, "--frames", 1, "--out", "run")
    once("run", "--resume", "run", "--frames", 2, *defines(time=100, stops="true"), status=1)
    assert resume_steps(once, 2, stops="false") == "2.0 102.0 0"


def test_new_first_value_reaches_a_var_that_has_not_moved_on(once):
    once.prints(STEPS, "--frames", 1, "--out", "run")
    assert resume_steps(once, 2, cfl=0.25) == "0.5 2.5 0"
    once.write(STEPS.replace("2 * cfl", "4 * cfl").replace("time = 0.0", "time = 50.0"))
    edited = once("run", "--resume", "run", "--frames", 3)
    assert edited.stdout == "1.0 3.5 0\n"
    assert "`time` has moved on from its first value" in edited.stderr


def test_full_disk_leaves_the_last_checkpoint_whole(once):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, len(before) // 2))

    once.prints(CHURN, "--fields", "id", "--out", "whole")
    once.prints(CHURN, "--fields", "id", "--frames", 3, "--out", "run")
    before = (once.folder / "run/checkpoint.ckpt").read_bytes()
    error = once("run", "--resume", "run", "--frames", 5, status=1, preexec_fn=limit).stderr
    assert error.endswith("mote: error: cannot write run/checkpoint.ckpt: File too large\n")
    assert (once.folder / "run/checkpoint.ckpt").read_bytes() == before
    once("run", "--resume", "run", "--frames", 12)
    assert_same(once, "whole", "run")


@pytest.mark.parametrize(
    ("old", "new", "difference"),
    [
        (
            "n = 64",
            "n = 32",
            "the shape of grid `g` is [64, 64] in the checkpoint and [32, 32] in the program",
        ),
        (
            "count = 300",
            "count = 9",
            "the `count` of set `dust` is 300 in the checkpoint and 9 in the program",
        ),
        ("age: int", "age: i64", "field `age` in set `dust` is i32 in the checkpoint and i64 in the program"),
        ("{ m: real }", "{ m: real; T: real }", "the program has a field `T` in grid `g`"),
        ("energy", "total", "it has a global `energy`, and the program has none"),
        ("trail", "wake", "it has a grid `trail`, and the program has none"),
    ],
)
def test_checkpoint_that_does_not_fit_is_refused(once, old, new, difference):
    once.prints(CHURN, "--frames", 1, "--out", "run")
    before = results(once.folder / "run")
    assert f"run/checkpoint.ckpt does not fit the program: {difference}" in once.fails(
        CHURN.replace(old, new), "--resume", "run"
    )
    assert results(once.folder / "run") == before


def test_damaged_checkpoint_is_refused(once):
    once.prints(DRIFT, "--out", "run")
    path = once.folder / "run/checkpoint.ckpt"
    whole = path.read_bytes()
    older = (Path(__file__).parent / "stored/version-3/checkpoint.ckpt").read_bytes()
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    for contents, cause in [
        (whole[:-1], "is damaged: it is cut short"),
        (whole[:12], "is damaged: it is cut short"),
        (flipped, "is damaged"),
        (b"", "is not a Mote checkpoint"),
        (whole[:-33] + b"\x01" + whole[-32:], "is damaged: its index is wrong"),
        (whole[:8] + b"\x05" + whole[9:], "has format version 5, and this Mote reads"),
        (whole[:8] + b"\x02" + whole[9:], "is damaged"),
        (older[:-1], "is damaged: it is cut short"),
        (older[:8] + b"\x01" + older[9:], "has a bad manifest"),
    ]:
        path.write_bytes(contents)
        assert f"run/checkpoint.ckpt {cause}" in once("run", "--resume", "run", status=1).stderr


def test_resume_takes_the_program_and_options_from_the_folder(once):
    once.prints(DRIFT, *defines(n=3, last_frame=2), "--frames", 2, "--format", "csv", "--out", "run")
    (once.folder / "elsewhere").mkdir()
    elsewhere = {"cwd": once.folder / "elsewhere"}
    assert "too late" in once("run", "--resume", "../run", "--frames", 3, status=1, **elsewhere).stderr
    changed = once("run", "--resume", "run", *defines(last_frame=9))
    assert changed.stdout == "t = 0.75\n"
    assert "the program or a -D has changed" in changed.stderr
    assert (once.folder / "run/times.csv").read_text() == "frame,time\n0,0\n1,0.25\n2,0.5\n3,0.75\n"


def test_resume_refuses_what_would_mix_results(once):
    once.prints(DRIFT, "--out", "run")
    assert "keeps its --seed" in once.fails(DRIFT, "--resume", "run", "--every", 2)
    assert "stays in its folder" in once.fails(DRIFT, "--resume", "run", "--out", "other")
    assert "there is no run to resume in nowhere" in once.fails(DRIFT, "--resume", "nowhere")
    assert "nothing to resume" in once.fails("kernel main() {}", "--resume", "run")
    assert once.prints(DRIFT, "--resume", "run", "--out", "run", "--every", 1) == []


def test_two_runs_cannot_share_a_folder(once):
    with once.start("run", once.write(DRIFT), "--frames", 10**9, "--every", 10**9, "--out", "run") as process:
        process.stdout.readline()
        for words in (["--resume", "run"], ["--out", "run", "--overwrite"]):
            assert "another run is writing" in once("run", "program.mote", *words, status=1).stderr
        process.kill()


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_stored_run_opens(once, version):
    """Its program uses only exact arithmetic, so it ends the same on any processor."""
    shutil.copytree(Path(__file__).parent / f"stored/version-{version}", once.folder / "run")
    resumed = once("run", "run/program.mote", "--resume", "run", "--frames", 4).stdout.splitlines()
    whole = once("run", "run/program.mote", "--seed", 5, "--frames", 4, "--no-output").stdout.splitlines()
    assert resumed == whole[len(whole) // 2 :] != []
    if version == 3:
        assert (once.folder / "run/sizes.csv").read_text() == "frame,cells\n1,4\n2,6\n3,8\n4,10\n"
