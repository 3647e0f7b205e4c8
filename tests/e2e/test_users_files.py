"""A run removes and replaces only what a run recorded as its own, and erases no results unasked."""

import json
import shutil
import stat
import subprocess

import pytest

from harness import DRIFT, defines

LOOK_ALIKES = [
    "frames/scan_20270101.ply",
    "frames/piv_000001.csv",
    "frames/piv_000003.vtp",
    "frames/dust_000099.vtp",
    "frames/dust_000099.csv",
    "frames/dust_0000003.vtp",
    "frames/dust_000003.ply",
    "scan.pvd",
    "piv.pvd",
    "notes.txt.partial",
]

# Notes in order each file that is forced to the disk, and each that is renamed.
DISK_LOG = r"""
    #define _GNU_SOURCE
    #include <fcntl.h>
    #include <stdio.h>
    #include <unistd.h>
    int fsync(int descriptor) {
      char link[64], path[4096] = "";
      sprintf(link, "/proc/self/fd/%d", descriptor);
      return readlink(link, path, sizeof path - 1) < 0 || dprintf(2, "fsync %s\n", path) < 0;
    }
    int rename(const char *from, const char *to) {
      dprintf(2, "rename %s\n", to);
      return renameat(AT_FDCWD, from, AT_FDCWD, to);
    }
"""


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def plant(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def users(folder):
    return {name for name, data in contents(folder).items() if data == b"mine"}


def runs_frames(folder):
    return sorted(path.stem for path in (folder / "frames").iterdir() if path.read_bytes() != b"mine")


def as_version(version, folder):
    """Version 1 differs only in what its record leaves out."""
    record = json.loads((folder / "mote-run.json").read_text())
    if version == 1:
        del record["files"], record["variables"]
    (folder / "mote-run.json").write_text(json.dumps(record | {"version": version}))


def test_overwrite_removes_nothing_where_no_run_was(once):
    others = [*LOOK_ALIKES, "times.csv", "checkpoint.ckpt", "preview.gif.partial"]
    plant(once.folder / "run", others)
    once.prints(DRIFT, "--out", "run", "--overwrite", "--checkpoint-every", "never")
    assert users(once.folder / "run") == set(others)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("form", ["vtk", "csv"])
def test_overwrite_removes_just_the_earlier_run(once, version, form):
    once.prints(DRIFT, "--frames", 5, "--every", 2, "--format", form, "--out", "run")
    as_version(version, once.folder / "run")
    plant(once.folder / "run", LOOK_ALIKES)
    other = "particles sand(count = 1) { m: real }\nkernel frame() {}"
    once.prints(other, "--frames", 0, "--out", "run", "--overwrite")
    assert users(once.folder / "run") == set(LOOK_ALIKES)
    assert contents(once.folder / "run").keys() - set(LOOK_ALIKES) == {
        "frames/sand_000000.vtp",
        "sand.pvd",
        "checkpoint.ckpt",
        "mote-run.json",
    }


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("form", ["vtk", "csv"])
def test_resume_removes_just_the_frames_after_the_checkpoint(once, version, form):
    folder = once.folder / "run"
    once.prints(DRIFT, "--frames", 1, "--format", form, "--out", "run")
    shutil.copy(folder / "checkpoint.ckpt", once.folder)
    once("run", "--resume", "run", "--frames", 4)
    shutil.copy(once.folder / "checkpoint.ckpt", folder)
    as_version(version, folder)
    plant(folder, LOOK_ALIKES)
    last = next(folder.glob("frames/dust_000004.*"))
    last.rename(f"{last}.partial")
    once("run", "--resume", "run", "--frames", 2)
    assert users(folder) == set(LOOK_ALIKES)
    assert runs_frames(folder) == ["dust_000000", "dust_000001", "dust_000002"]


@pytest.mark.parametrize(
    "name", ["frames/dust_000002.vtp", "dust.pvd", "last.png", "checkpoint.ckpt", "mote-run.json"]
)
def test_a_file_in_the_way_is_refused(once, name):
    plant(once.folder / "run", [name])
    assert f"run/{name}" in once.fails(DRIFT, "--out", "run", "--overwrite")
    assert contents(once.folder / "run") == {name: b"mine"}


def test_frames_that_a_failed_run_never_reached_are_not_its_own(once):
    once.fails(DRIFT, *defines(last_frame=1), "--frames", 9, "--checkpoint-every", 0, "--out", "run")
    plant(once.folder / "run", ["frames/dust_000003.vtp"])
    before = contents(once.folder / "run")
    assert "would replace run/frames/dust_000003.vtp" in once.fails(DRIFT, "--resume", "run")
    assert contents(once.folder / "run") == before


def test_overwrite_keeps_a_frame_that_the_program_loads(once):
    once.prints(DRIFT, "--format", "ply", "--out", "run")
    source = """
        param start = "run/frames/dust_000003.ply"
        particles dust { x: real[2]; v: real[2] }
        kernel init() { load(dust, start) }
        kernel frame() { print(len(dust)) }
    """
    words = ["--format", "ply", "--out", "run", "--overwrite", "--frames"]
    before = contents(once.folder / "run")
    assert "dust_000003.ply, which the program loads" in once.fails(source, *words, 3)
    assert "absent.ply" in once.fails(source, *words, 1, *defines(start="absent.ply"))
    assert contents(once.folder / "run") == before
    assert once.prints(source, *words, 1) == ["5"]
    assert runs_frames(once.folder / "run") == ["dust_000000", "dust_000001", "dust_000003"]


@pytest.mark.parametrize("words", [[], ["--frames", 2], ["--frames", 9]])
@pytest.mark.parametrize("history", ["never", "deleted", "switched off"])
def test_resume_erases_no_finished_run(once, history, words):
    never = ["--checkpoint-every", "never"]
    once.prints(DRIFT, "--out", "run", *(never if history == "never" else []))
    if history == "deleted":
        (once.folder / "run/checkpoint.ckpt").unlink()
    if history == "switched off":
        once("run", "--resume", "run", "--frames", 5, *never)
    before = contents(once.folder / "run")
    assert "--resume would erase its frames" in once("run", "--resume", "run", *words, status=1).stderr
    assert contents(once.folder / "run") == before


def test_a_run_that_was_killed_before_its_first_checkpoint_starts_again_as_it_was(once):
    source = DRIFT.replace('print(f"t = {time:.2f}")', "print(time); while time > 1 { time += 0 }")
    with once.start("run", once.write(source), "--frames", 9, "--out", "run") as process:
        for _ in range(5):
            process.stdout.readline()
        process.kill()
    for change in (["--frames", 1], defines(n=6)):
        assert "would erase" in once("run", "--resume", "run", *change, status=1).stderr
    assert once("run", "--resume", "run", "--frames", 4).stdout.split() == ["0.25", "0.5", "0.75", "1.0"]


def test_a_checkpoint_follows_its_frames_and_saved_files_to_the_disk(once):
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", "log.so", once.write(DISK_LOG, "log.c")], cwd=once.folder, check=True
    )
    once.env |= {"LD_PRELOAD": str(once.folder / "log.so")}
    if "ASAN_OPTIONS" in once.env:
        once.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    source = DRIFT.replace("time += 0.25", 'time += 0.25; save(dust, "latest.npz")')
    said = once("run", once.write(source), "--out", "run").stderr.replace(f"{once.folder.resolve()}/", "")
    before, _, after = said.partition("rename run/checkpoint.ckpt\n")
    for name in [*(f"run/frames/dust_00000{frame}.vtp" for frame in range(4)), "latest.npz"]:
        assert before.rindex(f"rename {name}\n") < before.index(f"fsync {name}\n")
    assert before.index("rename run/frames/dust_000003.vtp\n") < before.index("fsync run/frames\n")
    assert "fsync run/checkpoint.ckpt.partial\n" in before
    assert "fsync run\n" in after


def test_a_failed_save_leaves_its_target_and_its_neighbours_alone(once):
    plant(once.folder, ["a.ply", "a.ply.partial"])
    source = """
        var big: i64 = 9007199254740993
        particles a(count = 1) { n: i64 }
        kernel main() { a[0].n = big; save(a, "a.ply") }
    """
    assert "cannot save" in once.fails(source)
    assert sorted(path.name for path in once.folder.glob("a.*")) == ["a.ply", "a.ply.partial"]
    once.prints(source, *defines(big=1))
    assert users(once.folder) == {"a.old1.ply", "a.ply.partial"}


def test_a_private_file_stays_private_when_it_is_replaced(once):
    once.prints(DRIFT, "--out", "run")
    (once.folder / "run/checkpoint.ckpt").chmod(0o600)
    once("run", "--resume", "run", "--frames", 4)
    assert stat.S_IMODE((once.folder / "run/checkpoint.ckpt").stat().st_mode) == 0o600


def test_a_report_replaces_only_a_report(once):
    words = ["bench", once.write(DRIFT), "--json"]
    before = contents(once.folder)
    assert "program.mote is in the way" in once(*words, "program.mote", status=1).stderr
    assert contents(once.folder) == before
    assert '"seconds_per_frame":' in once(*words, "/dev/stdout").stdout
