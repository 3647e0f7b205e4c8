"""Each rank loads a share of a file's rows. The state, or the error, must be that of one process."""

import numpy as np
import plyfile
import pytest

from ranks import on_ranks
from test_ranks_files import errors

COUNT = 9001
LOAD = """
    param file = ""
    param saved = "out.csv"
    {declaration}
    kernel main() {{
      load(a, file)
      save(a, saved)
    }}
"""
SET = LOAD.format(declaration="particles a(count = 7) { x: real[2]; k: i64 = 5 }")


def write(path, **columns):
    if path.suffix == ".npz":
        (np.savez_compressed if path.stem == "packed" else np.savez)(path, **columns)
    elif path.suffix == ".csv":
        rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
        path.write_text("\n".join([",".join(columns), *rows]) + "\n")
    else:
        table = np.rec.fromarrays(list(columns.values()), names=list(columns))
        vertices = plyfile.PlyElement.describe(table, "vertex")
        plyfile.PlyData([vertices], text=path.stem == "text").write(path)


def load(mote, ranks, source, file, status=0):
    words = "run", mote.write(source), "-D", f"file={file}", "-D", f"saved={ranks}.csv"
    return on_ranks(mote, ranks)(*words, status=status)


def saved(mote, ranks):
    return np.loadtxt(mote.folder / f"{ranks}.csv", delimiter=",", skiprows=1, ndmin=2)


FILES = ["plain.npz", "packed.npz", "table.csv", "binary.ply", "text.ply"]


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("has_ids", [False, True], ids=["rows", "ids"])
def test_a_set(once, file, has_ids):
    ids = np.random.default_rng(1).permutation(3 * COUNT)[:COUNT] if has_ids else np.arange(COUNT)
    columns = {"x": ids / 4, "y": -ids / 8} | ({"id": ids.astype(np.int32)} if has_ids else {})
    write(once.folder / file, **columns)
    load(once, 3, SET, file)
    ids = np.sort(ids)
    np.testing.assert_array_equal(saved(once, 3), np.stack([ids / 4, -ids / 8, ids, 0 * ids + 5], 1))


def test_fewer_rows_than_ranks(once):
    write(once.folder / "one.csv", id=[4], x=[1], y=[2])
    load(once, 3, SET, "one.csv")
    assert saved(once, 3).tolist() == [[1, 2, 4, 5]]


@pytest.mark.parametrize("order", "CF")
def test_a_dense_grid(once, order):
    values = np.arange(301 * 67, dtype=np.float32).reshape(301, 67)
    np.savez(once.folder / "g.npz", m=np.asarray(values, order=order))
    load(once, 3, LOAD.format(declaration="grid a(shape = [301, 67]) { m: real }"), "g.npz")
    np.testing.assert_array_equal(saved(once, 3)[:, -1], values.ravel())


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_listed_cells_replace_a_grid(once, layout):
    cells = np.random.default_rng(2).permutation(300 * 200)[:COUNT]
    write(once.folder / "g.csv", index_0=cells // 200, index_1=cells % 200, m=cells + 1)
    source = LOAD.format(declaration=f"grid a(shape = [300, 200], layout = {layout}) {{ m: real }}")
    source = source.replace("load(", "parallel for I in box([300, 200]) { a[I].m += 1 }\nload(")
    for ranks in 1, 3:
        load(once, ranks, source, "g.csv")
    np.testing.assert_array_equal(saved(once, 3), saved(once, 1))
    assert saved(once, 3)[:, -1].sum() == (cells + 1).sum()


def test_an_id_in_two_shares_is_refused(once):
    ids = np.arange(COUNT, dtype=np.int32)
    ids[-1] = 2
    write(once.folder / "a.npz", id=ids, x=ids / 2, y=ids / 2)
    (message,) = errors(load(once, 3, SET, "a.npz", status=1))
    assert "a.npz: particle 2 is there twice" in message


def test_a_bad_value_is_named_by_its_line(once):
    write(once.folder / "a.csv", x=[*range(COUNT), "many"], y=range(COUNT + 1))
    (expected,) = errors(load(once, 1, SET, "a.csv", status=1))
    (message,) = errors(load(once, 3, SET, "a.csv", status=1))
    assert f"line {COUNT + 2}" in expected
    assert message == expected + " (on rank 2)"


def test_a_damaged_array_is_refused(once):
    path = once.folder / "a.npz"
    write(path, x=np.zeros((COUNT, 2)))
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)
    (message,) = errors(load(once, 3, SET, "a.npz", status=1))
    assert "checksum is wrong" in message
