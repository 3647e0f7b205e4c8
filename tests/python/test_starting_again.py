"""What `init` does to a state that has one behind it, and which states a checkpoint takes."""

from pathlib import Path

import numpy as np
import pytest

import mote

PROGRAM = """
var angle = 30.0
var time = 0.0
particles dust { x: real[2] }
grid marks(dim = 1, layout = hash().bitmasked(4)) { n: int }
kernel init() { for i in 0..3 { emit(dust, x = [random(), angle]) }; marks[0].n += 1 }
kernel frame() { time += 1; angle += 1; marks[9].n += 1 }
kernel fail() { assert(false) }
"""


def state(sim):
    return (
        sim.angle,
        sim.time,
        sim.dust.id.numpy().tolist(),
        sim.dust.x.numpy().tolist(),
        sim.marks.n.numpy().tolist(),
    )


def started(target="cpu", **variables):
    sim = mote.compile(PROGRAM, seed=3, target=target)
    for name, value in variables.items():
        setattr(sim, name, value)
    sim.init()
    return sim


@pytest.mark.parametrize("target", ["cpu", "cuda-emulated"])
def test_a_second_init_is_a_new_simulation_with_the_hosts_vars(target):
    sim = started(target, angle=20)
    first = state(sim)
    sim.frame()
    sim.dust.emit(5)
    sim.init()
    assert state(sim) == first


def test_an_error_makes_no_difference_and_a_var_can_be_set_after_it():
    sim = started(angle=20)
    with pytest.raises(mote.RunError):
        sim.fail()
    sim.time = 7
    sim.init()
    assert state(sim) == state(started(angle=20, time=7))


def test_a_loaded_checkpoint_leaves_nothing_behind_not_even_its_seed():
    other = mote.compile(PROGRAM, seed=99)
    other.init()
    other.frame()
    other.save_checkpoint("a.ckpt")
    sim = mote.compile(PROGRAM, seed=3)
    sim.load_checkpoint("a.ckpt")
    sim.init()
    assert state(sim) == state(started())


def test_the_first_init_sees_all_that_came_before_it():
    sim = mote.compile(PROGRAM)
    sim.dust.emit(2)
    sim.frame()
    sim.init()
    assert (len(sim.dust), sim.time) == (5, 1)


def test_nan_replaces_no_checkpoint_unless_it_is_allowed():
    sim = started()
    sim.save_checkpoint("a.ckpt")
    good = Path("a.ckpt").read_bytes()
    sim.dust.x[2, 1] = np.nan
    with pytest.raises(mote.Error, match=r"`dust.x\[1\]` is NaN in particle 2"):
        sim.save_checkpoint("a.ckpt")
    assert (Path("a.ckpt").read_bytes(), len(sim.dust)) == (good, 3)

    allowed = mote.compile(PROGRAM, allow_nan=True)
    allowed.time = np.nan
    allowed.save_checkpoint("a.ckpt")
    sim.load_checkpoint("a.ckpt")
    assert np.isnan(sim.time)
