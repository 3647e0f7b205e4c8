"""`record` and `stop`."""

import pytest
from PIL import Image

from harness import defines

PROBES = """
    param frames = 10
    var last = 4
    var count = 0
    particles dust(count = 3) { x: real[2] }
    kernel init() { record("probes", n = count, f = [0.5, 0], on = false) }
    kernel frame() {
      count += 1
      for p in dust { p.x += 1; if p.x[0] >= last { stop() } }
      record("probes", n = count, on = true, f = [0.5, count])
      assert(count < 7, "too late")
    }
"""
ROWS = ["frame,n,f_0,f_1,on", "0,0,0.5,0,0", *(f"{k},{k},0.5,{k},1" for k in range(1, 8))]


def rows(mote, path="run/probes.csv"):
    return (mote.folder / path).read_text().splitlines()


def test_a_run_ends_at_stop_with_its_table_plot_and_last_frame(mote):
    mote.prints(PROBES, "--out", "run", "--every", 3)
    assert rows(mote) == ROWS[:6]
    assert mote.series("run/dust.pvd")[0] == [0, 3, 4]
    with Image.open(mote.folder / "run/probes.png") as plot:
        assert {(58, 170, 244), (248, 150, 48)} <= {color for _, color in plot.getcolors(1 << 16)}


def test_a_resumed_run_gives_the_same_file_and_stays_stopped(mote):
    mote.prints(PROBES, "--out", "run", "--frames", 2)
    for _ in range(2):
        mote("run", "--resume", "run", "--frames", 9)
        assert rows(mote) == ROWS[:6]
    mote("run", "--resume", "run", *defines(last=6))
    assert rows(mote) == ROWS[:8]


def test_rows_up_to_an_error_are_kept(mote):
    assert "too late" in mote.fails(PROBES, "--out", "run", *defines(last=99))
    assert rows(mote) == ROWS


def test_main_has_tables_stamped_with_time(mote):
    source = """
        var time: f64 = 0
        kernel main() { for k in 0..2 { time += 0.25; record("a-b", M = k * eye(2), v_0 = 7, v = [8]) } }
    """
    mote.prints(source)
    assert rows(mote, "out/program/a-b.csv") == [
        "time,M_0_0,M_0_1,M_1_0,M_1_1,v_0,v[0]",
        "0.25,0,0,0,0,7,8",
        "0.5,1,0,0,1,7,8",
    ]


def test_a_users_file_is_not_replaced(once):
    (once.folder / "run").mkdir()
    (once.folder / "run/probes.csv").write_text("mine")
    assert "no earlier run recorded" in once.fails(PROBES, "--out", "run", "--overwrite")
    assert rows(once) == ["mine"]


@pytest.mark.parametrize(
    "value", ["inf - inf", "inf", "1e308 * (k - 1)", "5e-324 * k", "1e9 + 1e-7 * k", "0"]
)
def test_any_numbers_can_be_plotted(once, value):
    once.prints(f'kernel main() {{ for k in 0..3 {{ record("t", time = f64({value}), y = f64({value})) }} }}')
    assert (once.folder / "out/program/t.png").stat().st_size > 0
