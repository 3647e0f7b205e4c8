"""The options of pictures, what they draw, and the window."""

import io
import os
import struct
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

from harness import TIMEOUT_SECONDS, read_arrays

# A small ball is at the origin, a large and fast one along x, and one at rest along z.
BALLS = """
    param frames = 1
    var time: f64 = 0
    particles balls(position = at) { at: real[3]; v: real[3]; radius: real; heat: real }
    particles unused { x: real[3] }
    kernel init() {
      emit(balls, radius = 0.1, heat = 1)
      emit(balls, at = [2, 0, 0], v = [1, 0, 0], radius = 0.4)
      emit(balls, at = [0, 0, 3], radius = 0.2)
    }
    kernel frame() { time += 1; print(time) }
"""
ROOM = """
    import sdf
    param dim = 2
    grid solid(shape = 41, dim = dim, spacing = 0.1) { distance: real }
    particles dust(count = 1) { x: real[dim] = full(dim, 0.7) }
    kernel frame() {
      for c in solid {
        let to_room, _ = sdf.box(c.position, 0.3, 3.7)
        let to_ball, _ = sdf.sphere(c.position, 2, 1)
        c.distance = min(-to_room, to_ball)
      }
    }
"""


def picture(mote, source, *words):
    mote.prints(source, "--out", "run", "--overwrite", "--frames", 1, *words)
    with Image.open(mote.folder / "run/last.png") as image:
        return np.array(image).astype(int)


def places(mask):
    rows, columns = np.nonzero(mask[:-18])
    return columns, rows


def blue(pixels):
    return places(pixels[..., 2] > pixels[..., 0] + 100)


def white(pixels):
    return places(pixels.min(axis=-1) > 130)


def test_size_camera_and_true_radii(once):
    pixels = picture(once, BALLS, "--size", "400x300", "--camera", "0,90")
    assert pixels.shape == (300, 400, 3)
    (fast_x, fast_y), (slow_x, slow_y) = white(pixels), blue(pixels)
    assert fast_x.min() > slow_x.max()
    assert slow_y.max() > fast_y.max()
    assert len(fast_x) / len(slow_x) == pytest.approx(0.4**2 / (0.1**2 + 0.2**2), rel=0.15)


def test_up_axis(once):
    pixels = picture(once, BALLS, "--up", "z", "--camera", "0,0")
    assert blue(pixels)[1].min() < white(pixels)[1].min() - 200
    assert white(pixels)[0].min() > blue(pixels)[0].max()


def test_slice_range_and_legend(once):
    pixels = picture(once, BALLS, "--slice", "x=0", "--range", "-2,-1", "--size", "300")
    columns, rows = white(pixels)
    assert len(blue(pixels)[0]) == 0
    assert np.ptp(columns) > 250 > 60 > np.ptp(rows)
    is_orange = pixels[..., 0] > pixels[..., 2] + 100
    assert not is_orange.any(), "the empty set is listed"


def test_a_slice_shows_a_grid_in_space(once):
    source = """
        grid g(shape = [8, 4, 5], spacing = [1, 1, 4]) { T: real }
        kernel frame() { for c in g { c.T = c.position[0] if c.index[1] == 2 else 0 } }
    """
    pixels = picture(once, source, "--slice", "y=2.2", "--size", "400x400", "--range", "0,7")
    columns, rows = places(pixels[..., 0] > 60)
    assert np.ptp(rows) == pytest.approx(20 / 6 * np.ptp(columns), rel=0.05)
    assert pixels[190, 265].sum() > 600


@pytest.mark.parametrize("words", [[], ["-D", "dim=3", "--slice", "z=2"], ["-D", "dim=3", "--camera", "0,0"]])
def test_an_obstacle_is_drawn_inside_a_closed_room(once, words):
    pixels = picture(once, ROOM, *words)
    middle, beside = pixels[290, 294], pixels[290, 80]
    assert middle[0] > middle[2] > 40
    assert abs(middle - beside).max() > 5 or "--camera" in words
    assert abs(pixels[220, 240] - pixels[350, 350]).max() > 20 or "--camera" not in words


def test_a_resumed_run_is_drawn_again_from_another_side(once):
    first = picture(once, ROOM, "-D", "dim=3")
    once("run", "--resume", "run", "--camera", "-40,10")
    with Image.open(once.folder / "run/last.png") as image:
        again = np.array(image)
    assert again.shape != first.shape
    np.testing.assert_array_equal(again, picture(once, ROOM, "-D", "dim=3", "--camera", "-40,10"))


@pytest.mark.parametrize(
    "words",
    [
        ["--size", "9"],
        ["--size", "400x"],
        ["--up", "w"],
        ["--camera", "1"],
        ["--camera", "0,91"],
        ["--slice", "z"],
        ["--range", "2,1"],
        ["--range", "0,nan"],
    ],
)
def test_bad_options(once, words):
    assert words[0] in once("run", once.write(BALLS), *words, status=2).stderr


def test_an_unchanged_set_is_written_once(once):
    source = """
        particles wall(count = 9, position = at) { at: real[2] = [3, 4]; M: real[2, 2] = [[1, 2], [3, 4]] }
        var count = 0
        kernel frame() { count += 1; if count == 3 { wall[0].at = 0 } }
    """
    once.prints(source, "--frames", 1, "--out", "run")
    once("run", "--resume", "run", "--frames", 4)
    times, files = once.series("run/wall.pvd")
    assert times == [0, 1, 2, 3, 4]
    assert [file.stem[-1] for file in files] == list("00033")
    assert set((once.folder / "run/frames").iterdir()) == set(files)
    arrays = read_arrays(files[0])
    assert arrays["x"][0].tolist() == [3, 4, 0]
    assert arrays["M"][0].tolist() == [1, 2, 0, 3, 4, 0, 0, 0, 0]
    once.prints(source, "--frames", 4, "--out", "npz", "--format", "npz")
    links = [file.stat().st_nlink for file in sorted((once.folder / "npz/frames").iterdir())]
    assert links == [3, 3, 3, 2, 2]


def test_without_a_display_the_run_goes_on(once):
    once.env.pop("DISPLAY", None)
    result = once("run", once.write(BALLS), "--show")
    assert "running without a window" in result.stderr
    assert result.stdout == "1.0\n"


@pytest.fixture
def display():
    """The environment of a display of our own, which has no network port."""
    readable, writable = os.pipe()
    command = ["Xvfb", "-displayfd", str(writable), "-screen", "0", "640x480x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[writable], stderr=subprocess.DEVNULL) as server:
        os.close(writable)
        with os.fdopen(readable) as numbers:
            yield {"DISPLAY": f":{int(numbers.readline())}"}
        server.terminate()


def test_the_window_pauses_turns_changes_field_and_closes(once, display):
    once.env |= display

    def act(*words):
        subprocess.run(["xdotool", *map(str, words)], env=once.env, check=True)

    def look():
        dump = io.BytesIO(subprocess.check_output(["xwd", "-root", "-silent"], env=once.env))
        header = struct.unpack(">25I", dump.read(100))
        dump.seek(header[0] + 12 * header[19])
        return np.frombuffer(dump.read(), np.uint8).reshape(480, 640, 4)[..., 2::-1].astype(int)

    def wait_until(holds):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not holds(pixels := look()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return pixels

    def fast_ball(pixels):
        return white(pixels[20:])[0]

    words = ["--show", "--size", "640x480", "--camera", "0,0", "--frames", 10**6, "--out", "run"]
    with once.start("run", once.write(BALLS), *words) as run:
        try:
            wait_until(lambda pixels: len(fast_ball(pixels)) > 5000 and fast_ball(pixels).min() > 320)
            act("mousemove", 100, 200, "key", "space")
            wait_until(lambda pixels: pixels[1, 1].tolist() == [70, 80, 98])
            act("mousedown", 1, "mousemove", 550, 200, "mouseup", 1)
            wait_until(lambda pixels: len(fast_ball(pixels)) > 5000 and fast_ball(pixels).max() < 320)
            # The bar reads: go on, default, at, heat.
            act("mousemove", 180, 10, "click", 1)
            heat = wait_until(lambda pixels: len(fast_ball(pixels)) < 2000)
            time.sleep(0.2)
            np.testing.assert_array_equal(heat[-18:, :150], look()[-18:, :150], "the time has gone on")
            act("key", "q")
            printed, told = run.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            run.kill()
    assert run.returncode == 0
    assert f"Stopped after {len(printed.split())} of" in told
    assert (once.folder / "run/checkpoint.ckpt").exists()
