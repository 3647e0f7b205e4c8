"""The files of a simulation, as VTK and Pillow read them."""

import resource

import numpy as np
from PIL import Image

from harness import DRIFT, defines, read_arrays, read_data_set

HEAT = """
    grid plate(shape = [30, 20], origin = [-10, 5]) { heat: real; flow: f64[2] }
    kernel frame() {
      for c in plate { c.heat = real(c.index[0]); c.flow = f64(c.index) }
    }
"""


def picture(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB")).astype(int)


def test_series_starts_with_the_initial_state_and_is_stamped_by_time(mote):
    told = mote("run", mote.write(DRIFT)).stderr
    for name in ("dust.pvd", "preview.gif", "last.png"):
        assert f"out/program/{name}" in told
    assert mote.series("out/program/dust.pvd")[0] == [0, 0.25, 0.5, 0.75]
    for number, frame in enumerate(mote.frames("out/program/dust.pvd")):
        assert frame["id"].tolist() == list(range(5))
        assert frame["x"].tolist() == [[k, number * (k + 1), 0] for k in range(5)]
        assert frame["v"].tolist() == [[0, k + 1, 0] for k in range(5)]


def test_every_type_of_field_is_written_exactly(mote):
    source = """
        particles a(count = 2) { on: bool; small: int; big: i64; fine: f64; M: f32[2, 2] }
        particles none { x: real[3] }
        kernel frame() {
          for p in a {
            p.on = p.id == 1; p.small = -p.id; p.big = 2 ** 62 + 1; p.fine = 0.1; p.M = [[1, 2], [3, 4]]
          }
        }
    """
    mote.prints(source, "--frames", 1)
    assert mote.series("out/program/a.pvd")[0] == [0, 1]
    assert {name: array.tolist() for name, array in mote.frames("out/program/a.pvd")[1].items()} == {
        "id": [0, 1],
        "x": [[0, 0, 0], [1, 0, 0]],
        "on": [0, 1],
        "small": [0, -1],
        "big": [2**62 + 1] * 2,
        "fine": [0.1] * 2,
        "M": [[1, 2, 0, 3, 4, 0, 0, 0, 0]] * 2,
    }
    assert read_data_set(mote.series("out/program/none.pvd")[1][1]).GetNumberOfPoints() == 0


def test_grids_are_written_on_request_at_their_indices(mote):
    mote.prints(HEAT, "--frames", 1, "--out", "without")
    assert not (mote.folder / "without/plate.pvd").exists()
    mote.prints(HEAT, "--frames", 1, "--grids", "--out", "with")
    file = mote.series("with/plate.pvd")[1][1]
    image = read_data_set(file)
    assert image.GetExtent() == (-10, 19, 5, 24, 0, 0)
    assert read_arrays(file)["flow"].tolist() == [list(image.GetPoint(k)) for k in range(600)]


def test_program_with_only_a_grid_shows_its_first_field(mote):
    mote.prints(HEAT, "--frames", 1)
    brightness = picture(mote.folder / "out/program/last.png").sum(axis=2)
    assert np.all(np.diff(brightness[100, 50:550:60]) > 0)
    assert np.ptp(brightness[30:350, 300]) == 0


def test_animation_ends_with_the_last_picture(mote):
    mote.prints(DRIFT)
    last = picture(mote.folder / "out/program/last.png")
    with Image.open(mote.folder / "out/program/preview.gif") as animation:
        assert (animation.n_frames, animation.info["loop"]) == (4, 0)
        assert np.abs(np.asarray(animation.convert("RGB")) - last).max() > 100
        animation.seek(3)
        assert np.abs(np.asarray(animation.convert("RGB")) - last).max() < 32


def test_color_field(mote):
    mote.prints(DRIFT, "--out", "speed")
    mote.prints(DRIFT, "--out", "place", "--color", "x")
    assert np.any(
        picture(mote.folder / "speed/last.png")[:500] != picture(mote.folder / "place/last.png")[:500]
    )
    assert "choose from id, v, x" in mote.fails(DRIFT, "--color", "speeed")
    assert not (mote.folder / "out").exists()


def test_runs_never_mix(mote):
    mote.prints(DRIFT)
    mote.prints(DRIFT, "--frames", 1)
    assert "--overwrite" in mote.fails(DRIFT, "--out", "out/program")
    assert len(mote.frames("out/program/dust.pvd")) == 4
    assert len(mote.frames("out/program-2/dust.pvd")) == 2

    mote.prints(DRIFT, "--frames", 0, "--overwrite")
    assert [path.name for path in (mote.folder / "out/program/frames").iterdir()] == ["dust_000000.vtp"]


def test_folder_that_cannot_be_made(mote):
    assert "cannot create the folder program.mote/results" in mote.fails(
        DRIFT, "--out", "program.mote/results"
    )


def test_frames_before_an_error_still_open(mote):
    assert "too late" in mote.fails(DRIFT, *defines(last_frame=2))
    assert len(mote.frames("out/program/dust.pvd")) == 3
    assert (mote.folder / "out/program/last.png").exists()


def test_frames_before_a_kill_still_open(mote):
    with mote.start("run", mote.write(DRIFT), *defines(n=20_000), "--frames", 1000) as process:
        # A GPU's files lag by a frame.
        for _ in range(5 + ("--target" in mote.flags)):
            process.stdout.readline()
        process.kill()
    frames = mote.frames("out/program/dust.pvd")
    assert len(frames) >= 4
    assert all(len(frame["id"]) == 20_000 for frame in frames)


def test_full_disk_is_a_clear_error(mote):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    error = mote("run", mote.write(DRIFT), *defines(n=999), status=1, preexec_fn=limit).stderr
    assert error == "mote: error: cannot write out/program/frames/dust_000000.vtp: File too large\n"


def test_every_nth_frame_and_the_last_are_written(once):
    once.prints(DRIFT, "--frames", 7, "--every", 3)
    times, files = once.series("out/program/dust.pvd")
    assert times == [0, 0.75, 1.5, 1.75]
    assert [file.name for file in files] == [f"dust_00000{frame}.vtp" for frame in (0, 3, 6, 7)]
    assert sorted((once.folder / "out/program/frames").iterdir()) == files


def test_only_the_named_fields_are_written(once):
    source = """
        particles a(count = 2) { x: real[2]; v: real[2]; m: real; J: real }
        grid g(shape = [2, 2]) { m: real; v: real[2] }
        kernel frame() { for p in a { p.J = 3 } }
    """
    once.prints(source, "--frames", 1, "--fields", "J,m", "--out", "set")
    assert list(once.frames("set/a.pvd")[1]) == ["id", "m", "J", "x"]
    assert once.frames("set/a.pvd")[1]["J"].tolist() == [3, 3]
    assert not (once.folder / "set/g.pvd").exists()
    once.prints(source, "--frames", 1, "--fields", "g.m", "--out", "grid")
    assert [list(once.frames(f"grid/{name}.pvd")[1]) for name in "ag"] == [["id", "x"], ["m"]]
    assert "no field `w` to write; choose from J, g.m, g.v, m, v, x" in once.fails(source, "--fields", "w")


def test_frames_in_another_format_have_a_table_of_times(once):
    once.prints(DRIFT, "--format", "npz", "--out", "run")
    assert np.load(once.folder / "run/frames/dust_000002.npz")["x"].tolist() == [
        [k, 2 * k + 2] for k in range(5)
    ]
    assert np.loadtxt(once.folder / "run/times.csv", delimiter=",", skiprows=1)[:, 1].tolist() == [
        0,
        0.25,
        0.5,
        0.75,
    ]
    once.prints(DRIFT, "--frames", 0, "--out", "run", "--overwrite", "--checkpoint-every", "never")
    left = {path.name for path in (once.folder / "run").rglob("*")}
    assert left == {"frames", "dust_000000.vtp", "dust.pvd", "preview.gif", "last.png", "mote-run.json"}


def test_save_keeps_an_earlier_runs_file(once):
    source = """
        var mark = 0
        particles a(count = 1) { n: int }
        kernel main() { save(a, "end.npz"); a[0].n = mark; save(a, "./end.npz") }
    """
    for words in (defines(mark=1), defines(mark=2), defines(mark=3), [*defines(mark=4), "--overwrite"]):
        once.prints(source, *words)
    saved = {path.name: np.load(path)["n"].tolist() for path in once.folder.glob("*.npz")}
    assert saved == {"end.old1.npz": [1], "end.old2.npz": [2], "end.npz": [4]}


def test_save_sees_fields_that_fusion_would_only_hand_over(mote):
    source = """
        particles a(count = 3) { x: real; push: real }
        grid g(shape = [2]) { m: real }
        kernel main() {
          for step in 0..40 {
            for p in a { p.x += p.push }
            for c in g { c.m += 1 }
            save(a, f"step{step:02}.npz")
            for p in a { p.push = real(step + p.id) }
          }
        }
    """
    mote.prints(source)
    assert np.load(mote.folder / "step07.npz")["push"].tolist() == [6, 7, 8]
