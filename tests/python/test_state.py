"""Sets, grids, globals and their files."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mote

PROGRAM = """
var time: f64 = 0.5
var steps = 3
var wind: real[2] = [1, 2]
var paused = false
var picture = 7
particles dust(count = 3) { x: real[2]; m: real = 2; tag: int; wet: bool; F: f64[2, 2]; emit: i64 }
grid g(shape = [3, 5], origin = [-1, 0]) { m: real; v: real[2] }
grid s(shape = [32, 32], layout = pointer(4).bitmasked(8)) { m: real }
grid h(dim = 2, layout = hash().bitmasked(4)) { m: int }
kernel init() {
  for p in dust { p.x = [real(p.id), 1]; p.F = [[1, 2], [3, f64(p.id)]] }
  for c in g { c.m = 10 * c.index[0] + c.index[1] }
  s[20, 3].m = 5
  s[1, 2].m = 4
}
kernel drop(id: int) { remove(dust[id]) }
kernel blow() { for p in dust { if p.wet and not paused { p.x += steps * wind + random(2) * f32(time) } } }
kernel cell(i: int, j: int) -> real { return g[i, j].m + g[i, j].v[1] }
kernel sparse_cell(i: int, j: int) -> real { return s[i, j].m + h[-i, -j].m }
"""


@pytest.fixture(params=["cpu", "cuda-emulated", "opencl"])
def sim(request):
    try:
        sim = mote.compile(PROGRAM, target=request.param, threads=1)
    except mote.Error as error:
        if "there is no OpenCL" not in str(error):
            raise
        pytest.skip(str(error))
    sim.init()
    return sim


def test_fields_are_copies_in_id_order(sim):
    sim.drop(1)
    assert len(sim.dust) == 2
    assert_array_equal(sim.dust.id, [0, 2])
    assert_array_equal(sim.dust.F.numpy(), np.array([[[1.0, 2], [3, 0]], [[1, 2], [3, 2]]]), strict=True)
    assert {name: array.dtype.name for name, array in sim.dust.numpy().items()} == {
        "x": "float32", "m": "float32", "tag": "int32", "wet": "bool", "F": "float64", "emit": "int64"
    }  # fmt: skip
    sim.dust.x.numpy()[:] = 9
    assert_array_equal(sim.dust.x, [[0, 1], [2, 1]])


def test_kernels_see_what_is_written(sim):
    sim.dust.x = np.arange(6.0).reshape(2, 3).T
    sim.dust.wet = [True, False, True]
    sim.time, sim.steps, sim.wind = 0, 2, [10, 20]
    sim.blow()
    assert_array_equal(sim.dust.x, [[20, 43], [1, 4], [22, 45]])


def test_fields_work_as_arrays_do(sim):
    sim.dust.m = 4
    sim.dust.x = [1, 2]
    sim.dust.x += 1
    sim.dust.x[:, 1] *= sim.dust.m
    sim.dust.x[sim.dust.id > 1] = 0
    assert_array_equal(sim.dust.x, [[2, 12], [2, 12], [0, 0]])
    assert np.sum(sim.dust.m, where=sim.dust.id != 1) == 8
    with pytest.raises(ValueError, match="read-only"):
        sim.dust.x[0][1] = 5


@pytest.mark.parametrize(
    ("field", "value", "error", "message"),
    [
        ("x", np.zeros((3, 3)), ValueError, r"`dust.x` is f32\[2\].* \(3, 2\) or \(2,\), not \(3, 3\)"),
        ("x", np.zeros((3, 1)), ValueError, "shape"),
        ("x", [[1, 2], [3]], ValueError, "dust.x"),
        ("m", 1e300, ValueError, "cannot hold 1e\\+300"),
        ("m", 1j, TypeError, "cannot hold"),
        ("m", "1", TypeError, "cannot hold"),
        ("m", np.ma.masked_equal([1, 2, 3], 2), ValueError, "masked"),
        ("tag", [1, 1.5, 2], ValueError, "cannot hold 1.5"),
        ("tag", np.nan, ValueError, "cannot hold nan"),
        ("tag", 2**31, ValueError, "cannot hold 2147483648"),
        ("emit", np.uint64(2**63), ValueError, "cannot hold"),
        ("wet", 2, ValueError, "cannot hold 2"),
        ("id", 0, AttributeError, "cannot be changed"),
        ("tags", 0, AttributeError, "did you mean `tag`"),
    ],
)
def test_a_value_that_does_not_fit_changes_nothing(field, value, error, message):
    dust = mote.compile(PROGRAM, threads=1).dust
    before = dust.numpy()
    with pytest.raises(error, match=message):
        setattr(dust, field, value)
    np.testing.assert_equal(dust.numpy(), before)


def test_emit(sim):
    assert_array_equal(sim.dust.emit(x=[[5, 6], [7, 8]], tag=4), [3, 4])
    assert_array_equal(sim.dust.emit(x=[1, 1]), [5])
    assert_array_equal(sim.dust.emit(2, m=3), [6, 7])
    assert sim.dust.emit(x=np.empty((0, 2))).size == 0
    with pytest.raises(ValueError, match=r"dust\.m"):
        sim.dust.emit(x=np.zeros((4, 2)), m=np.zeros(3))
    with pytest.raises(TypeError, match="no field `v`"):
        sim.dust.emit(v=1)
    assert_array_equal(sim.dust.x[3:], [[5, 6], [7, 8], [1, 1], [0, 0], [0, 0]])
    assert_array_equal(sim.dust.m[3:], [2, 2, 2, 3, 3])
    assert_array_equal(sim.dust.tag[3:], [4, 4, 0, 0, 0])
    sim.dust.clear()
    assert sim.dust.x.numpy().shape == (0, 2)


def test_dense_grid(sim):
    assert (sim.g.shape, sim.g.origin, sim.g.v.shape) == ((3, 5), (-1, 0), (3, 5, 2))
    assert_array_equal(sim.g.m, sim.g.index.numpy() @ [10, 1])
    sim.g.v = 100 * sim.g.index
    assert sim.cell(-1, 4) == -6 + 400
    sim.g.write([[1, 2]], m=0.5)
    assert sim.cell(1, 2) == 200.5
    with pytest.raises(ValueError, match="2, 0"):
        sim.g.write([[0, 0], [2, 0]], m=1)
    assert sim.cell(0, 0) == 0
    sim.g.clear()
    assert not sim.g.v.numpy().any()


def test_sparse_grids(sim):
    assert_array_equal(sim.s.index, [[1, 2], [20, 3]])
    sim.s.m *= 2
    assert_array_equal(sim.s.m, [8, 10])
    assert (len(sim.h), sim.h.shape, sim.h.index.shape) == (0, None, (0, 2))
    sim.h.m = 1
    sim.h.write([[-20, -3], [1000, 0]], m=[100, 200])
    assert sim.sparse_cell(20, 3) == 110
    dense = sim.s.dense("m")
    assert (dense.shape, dense[20, 3], dense.sum()) == ((32, 32), 10, 18)
    sim.s.clear()
    assert len(sim.s) == 0


def test_globals_are_values(sim):
    before = [sim.time, sim.steps, sim.wind]
    sim.time += 1
    sim.steps += 1
    sim.wind *= 2
    sim.paused = True
    np.testing.assert_equal(before, [0.5, 3, [1, 2]])
    assert (f"{sim.time:.2f}", len(range(sim.steps)), bool(sim.paused)) == ("1.50", 4, True)
    assert_array_equal(sim.wind.numpy(), np.float32([2, 4]), strict=True)
    assert_array_equal(sim.steps.numpy(), np.int32(4), strict=True)
    with pytest.raises(ValueError, match="read-only"):
        sim.wind[0] = 5


def test_a_mistyped_name_is_an_error(sim):
    with pytest.raises(AttributeError, match="did you mean `time`"):
        sim.tme = 1
    with pytest.raises(AttributeError, match="cannot be assigned"):
        sim.dust = 1
    assert not hasattr(sim, "tme")
    assert {"dust", "blow", "save_checkpoint"} <= set(dir(sim))


def test_an_item_reaches_a_name_that_a_method_hides(sim):
    sim["picture"] += 1
    sim.dust["emit"] = 2**40
    assert sim["picture"] == 8
    assert_array_equal(sim.dust["emit"], [2**40] * 3)


def test_a_checkpoint_goes_on_with_the_same_bits(sim):
    sim.dust.wet = True
    sim.blow()
    sim.save_checkpoint("a.ckpt")
    sim.blow()
    expected = sim.dust.x.numpy()
    with pytest.raises(mote.RunError):
        sim.cell(9, 9)
    sim.load_checkpoint(Path("a.ckpt"))
    sim.blow()
    assert_array_equal(sim.dust.x, expected)
    with pytest.raises(mote.Error, match=r"a\.ckpt"):
        mote.compile("var other = 1").load_checkpoint("a.ckpt")


def test_files(sim):
    sim.dust.save("dust.npz")
    assert_array_equal(np.load("dust.npz")["x"], sim.dust.x)
    np.savez("other.npz", x=np.ones((5, 2)))
    sim.dust.load("other.npz")
    with pytest.raises(mote.Error, match=r"absent\.ply"):
        sim.dust.load("absent.ply")
    assert_array_equal(sim.dust.x, np.ones((5, 2)))


def test_load_takes_names_for_columns(sim):
    np.savez("other.npz", a=[1], b=[2], bulk=[3], T0=[4])
    with pytest.raises(mote.Error, match="`T0` could be meant for `tag`"):
        sim.dust.load("other.npz", x=("a", "b"), m="bulk")
    with pytest.raises(mote.Error, match="has no field `mas`"):
        sim.dust.load("other.npz", mas="bulk")
    with pytest.raises(TypeError, match="`m` takes a column's name"):
        sim.dust.load("other.npz", m=3)
    sim.dust.load("other.npz", x=["a", "b"], m="bulk", ignore=["T0"])
    assert_array_equal(sim.dust.x, [[1, 2]])
    assert_array_equal(sim.dust.m, [3])


@pytest.mark.parametrize("target", ["cpu", "cuda-emulated"])
def test_cells_end_at_the_largest_index_even_within_a_block(target):
    source = """
        grid g(dim = 1, layout = hash().dense(5)) { m: real }
        kernel total() -> real { var t = 0.0; for c in g { t += c.m }; return t }
    """
    sim = mote.compile(source, target=target)
    for index in (2**30 + 1, -(2**30) - 1):
        with pytest.raises(ValueError, match=r"beyond 2\^30"):
            sim.g.write([index], m=1)
    sim.g.write([-(2**30), 2**30], m=1)
    sim.g.m = 2
    sim.g.save("g.npz")
    sim.g.load("g.npz")
    assert np.abs(sim.g.index).max() == 2**30
    assert sim.total() == 2 * len(sim.g)


def test_wide_ids_are_int64(tmp_path):
    sim = mote.compile("particles dust(ids = i64) { m: real }")
    np.savez(tmp_path / "dust.npz", id=[2**40, 5], m=[1, 2])
    sim.dust.load(tmp_path / "dust.npz")
    emitted = sim.dust.emit(m=[3, 4])
    assert emitted.dtype == sim.dust.id.dtype == sim.dust.id.numpy().dtype == np.int64
    assert_array_equal(sim.dust.id, [5, 2**40, *emitted])
    assert_array_equal(emitted, [2**40 + 1, 2**40 + 2])
    assert_array_equal(sim.dust.m, [2, 1, 3, 4])
