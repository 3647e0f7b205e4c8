import re
import shlex

import pytest

from harness import ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text()
*PARTS, BOUNCE = re.findall(r"```mote\n(.*?)```", PAGE, re.DOTALL)
PROGRAM = "\n".join(PARTS)


def test_the_block_falls_freely_and_then_bounces(mote):
    heights = [float(line.split()[-1]) for line in mote.prints(PROGRAM, "--frames", 60, "--no-output")]
    start = 0.4 + 31 / 256
    assert heights[19] == pytest.approx(start - 9.8 * 0.2**2 / 2, abs=1e-3)
    lowest = min(heights)
    assert 0.1 < lowest < 0.17
    assert max(heights[heights.index(lowest) :]) > lowest + 0.15


def test_the_gradient_of_the_bounce_is_its_slope(once):
    once.write(PROGRAM, "jelly.mote")

    def height_and_slope(stiffness):
        source = BOUNCE.replace(".4f", ".12f")
        (line,) = once.prints(source, "--real", "f64", "-D", f"jelly.stiffness={stiffness}")
        return [float(number) for number in re.findall(r"-?\d[-+.\de]*", line)]

    (below, _), (_, slope), (above, _) = map(height_and_slope, (299.999, 300, 300.001))
    assert slope == pytest.approx((above - below) / 0.002, rel=1e-2)


def test_an_assignment_in_the_scatter_is_refused(mote):
    assert "+=" in mote.fails(PROGRAM.replace("g[base + o].m += mass", "g[base + o].m = mass"))


@pytest.mark.parametrize("command", re.findall(r"\| `mote (.*?)`", PAGE))
def test_the_suggested_commands_do_what_the_page_says(mote, command):
    mote.write(PROGRAM, "jelly.mote")
    words = shlex.split(command)
    if "dt=5e-3" in words:
        assert re.search(r"jelly.mote:\d+:.*particle \d+", mote(*words, status=1).stderr)
    elif words[0] == "explain":
        said = mote(*words).stdout
        assert all((word in said) == mote.optimized for word in ("block-local", "factored", "fused with"))
    elif words[0] == "run":
        mote(*words, "--frames", 2)
        assert (mote.folder / "out/jelly/preview.gif").stat().st_size > 0
    else:
        assert "slow-down" in mote(*words).stdout
