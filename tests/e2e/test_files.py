"""`save` and `load` against NumPy, plyfile and VTK."""

import io
import resource
import struct
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy
from numpy.testing import assert_array_equal
from plyfile import PlyData, PlyElement
from vtkmodules.vtkFiltersCore import vtkAttributeDataToTableFilter
from vtkmodules.vtkFiltersGeneral import vtkSplitColumnComponents
from vtkmodules.vtkIOCore import vtkDelimitedTextWriter
from vtkmodules.vtkIOInfovis import vtkDelimitedTextReader
from vtkmodules.vtkIOPLY import vtkPLYReader, vtkPLYWriter

from harness import Mote, capped, read_arrays, read_data_set

DECLARATIONS = {
    "dust": """particles dust {
      x: f32[2]; v: f32[2]; F: f64[2, 2]; m: f32 = 7; kind: i32; n: i64; on: bool
    }""",
    "clash": "particles clash { x: f32[3]; X: f32[3]; y: f32; v: f32[2]; v_0: i32; V: f32; w: f32[1] }",
    "dense": "grid dense(shape = [2, 3], origin = [-1, 4]) { m: f32; v: f64[2] }",
    "leafy": "grid leafy(dim = 2, layout = hash().bitmasked(4)) { m: f32; v: f64[2] }",
}
# One program serves every test, and is compiled once: a file tells it what to load and save.
LOADS = [(name, ending) for name in DECLARATIONS for ending in ("npz", "npy", "ply", "csv")]
SAVES = [(name, ending) for name in DECLARATIONS for ending in ("npz", "ply", "csv", "vtp", "vti")]
PROGRAM = "\n".join(
    [
        *DECLARATIONS.values(),
        "grid job(shape = 2) { case: int }",
        'kernel main() {\nload(job, "job.csv")',
        *(f'if job[0].case == {k} {{ load({what}, "in.{end}") }}' for k, (what, end) in enumerate(LOADS)),
        *(f'if job[1].case == {k} {{ save({what}, "out.{end}") }}' for k, (what, end) in enumerate(SAVES)),
        "}",
    ]
)
RANDOM = np.random.default_rng(1)
F32 = np.finfo("f4")
DUST = {
    "id": np.array([0, 3, 4, 9], "i4"),
    "x": RANDOM.random((4, 2), "f4"),
    "v": np.array([[0.1, -0.0], [np.inf, np.nan], [F32.max, F32.smallest_subnormal], [1 / 3, -1e-20]], "f4"),
    "F": RANDOM.normal(size=(4, 2, 2)),
    "m": RANDOM.random(4, "f4"),
    "kind": np.array([-(2**31), 2**31 - 1, 0, 5], "i4"),
    "n": np.array([-(2**63), 2**53, 0, -5], "i8"),
    "on": np.array([True, False, False, True]),
}
CLASH = {"id": np.arange(2, dtype="i4"), "v_0": np.array([5, 6], "i4")} | {
    name: RANDOM.random((2, *shape), "f4")
    for name, shape in {"x": [3], "X": [3], "y": [], "v": [2], "V": [], "w": [1]}.items()
}
DENSE = {"m": RANDOM.random((2, 3), "f4"), "v": RANDOM.random((2, 3, 2))}
LEAFY = {
    "index": np.array([[-70, 3], [0, 1], [2**29, -5]], "i4"),
    "m": RANDOM.random(3, "f4"),
    "v": RANDOM.random((3, 2)),
}
STATES = {"dust": DUST, "clash": CLASH, "dense": DENSE, "leafy": LEAFY}


class Files:
    def __init__(self, mote):
        self.mote = mote
        self.folder = mote.folder

    def run(self, name, source, target, **options):
        self.mote.write(f"{LOADS.index((name, source))}\n{SAVES.index((name, target))}\n", "job.csv")
        return self.mote("run", self.mote.write(PROGRAM), "--threads", 1, "--overwrite", **options)

    def saved(self, name, ending, state=None, **options):
        """The file in which Mote saves a state."""
        np.savez(self.folder / "in.npz", **(state or STATES[name]))
        self.run(name, "npz", ending, **options)
        return self.folder / f"out.{ending}"

    def loaded(self, name, ending):
        """The state that Mote loads from in.<ending>."""
        self.run(name, ending, "npz")
        with np.load(self.folder / "out.npz") as arrays:
            return dict(arrays)

    def refusal(self, name, ending):
        message = self.run(name, ending, "npz", status=1, preexec_fn=capped(2)).stderr
        assert f"cannot load `{name}` from in.{ending}: " in message
        return message


@pytest.fixture
def files(tmp_path, tmp_path_factory):
    """Formats do not depend on how a program is compiled, so there is one configuration."""
    return Files(Mote(tmp_path, tmp_path_factory.getbasetemp() / "cache", []))


def assert_same_bits(actual, expected):
    assert actual.keys() == expected.keys()
    for name, array in expected.items():
        assert_array_equal(actual[name], array, strict=True, err_msg=name)
        assert actual[name].tobytes() == array.tobytes(), name


def columns_of(state):
    """The dust's arrays by the names that they have in a table."""
    columns = {"x": state["x"][:, 0], "y": state["x"][:, 1]}
    for name, array in state.items():
        for index in np.ndindex(array.shape[1:]) if name != "x" else ():
            columns["_".join([name, *map(str, index)])] = array[:, *index]
    return columns


@pytest.mark.parametrize("ending", ["npz", "ply", "csv"])
@pytest.mark.parametrize("name", STATES)
def test_saving_and_loading_keeps_every_bit(files, name, ending):
    files.saved(name, ending).replace(files.folder / f"in.{ending}")
    assert_same_bits(files.loaded(name, ending), STATES[name])


@pytest.mark.parametrize(("name", "ending"), [("dust", "npz"), ("dust", "ply"), ("leafy", "csv")])
def test_nothing_is_saved_and_loaded_too(files, name, ending):
    empty = {field: array[:0] for field, array in STATES[name].items()}
    files.saved(name, ending, empty).replace(files.folder / f"in.{ending}")
    assert_same_bits(files.loaded(name, ending), empty)


def test_plyfile_and_vtk_read_our_ply(files):
    path = files.saved("dust", "ply")
    vertices = PlyData.read(path)["vertex"]
    assert vertices.data.dtype.names[:3] == ("x", "y", "z")
    for name, column in columns_of(DUST).items():
        assert_array_equal(vertices[name], column)
    reader = vtkPLYReader(file_name=str(path))
    reader.Update()
    assert_array_equal(
        np.array(reader.GetOutput().GetPoints().GetData()), np.pad(DUST["x"], [(0, 0), (0, 1)])
    )


def test_cells_in_ply_lie_at_their_index(files):
    vertices = PlyData.read(files.saved("dense", "ply"))["vertex"]
    assert list(zip(*(vertices[axis] for axis in "xyz"), strict=True)) == [
        (i, j, 0) for i in (-1, 0) for j in (4, 5, 6)
    ]
    assert_array_equal(vertices["m"], DENSE["m"].ravel())


def test_numpy_and_vtk_read_our_csv(files):
    path = files.saved("dust", "csv")
    table = np.genfromtxt(path, delimiter=",", names=True)
    for name, column in columns_of(DUST).items():
        assert_array_equal(table[name].astype(column.dtype), column)
    reader = vtkDelimitedTextReader(file_name=str(path), have_headers=True, detect_numeric_columns=True)
    reader.Update()
    assert_array_equal(np.array(reader.GetOutput().GetColumnByName("F_1_0")), DUST["F"][:, 1, 0])


def test_vtk_reads_our_particles_and_grids(files):
    dust = read_arrays(files.saved("dust", "vtp"))
    for name in "id", "m", "kind", "n", "on":
        assert_array_equal(dust[name], DUST[name])
    assert_array_equal(dust["x"][:, :2], DUST["x"])
    assert_array_equal(dust["F"], np.pad(DUST["F"], [(0, 0), (0, 1), (0, 1)]).reshape(4, 9))
    assert_array_equal(read_arrays(files.saved("dense", "vti"))["m"], DENSE["m"].ravel(order="F"))
    leafy = read_arrays(files.saved("leafy", "vtp"))
    assert_array_equal(leafy["index"], LEAFY["index"])
    assert_array_equal(leafy["v"][:, :2], LEAFY["v"])


def test_a_wide_integer_is_exact_or_refused(files):
    state = DUST | {"n": np.array([2**63 - 1, 2**53 + 1, 0, 1])}
    files.saved("dust", "csv", state).replace(files.folder / "in.csv")
    assert_same_bits(files.loaded("dust", "csv"), state)
    assert (
        "a double cannot hold 9223372036854775807, in `n`" in files.run("dust", "csv", "ply", status=1).stderr
    )
    assert not list(files.folder.glob("out.ply*"))


@pytest.mark.parametrize("ending", ["npz", "ply", "csv"])
def test_a_full_disk_is_an_error_and_spares_the_old_file(files, ending):
    old = files.saved("dust", ending).read_bytes()
    np.savez(files.folder / "in.npz", x=RANDOM.random((50_000, 2)))

    def cap_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    message = files.run("dust", "npz", ending, status=1, preexec_fn=cap_files).stderr
    assert f"cannot write out.{ending}: File too large" in message
    assert [path.read_bytes() for path in files.folder.glob("out.*")] == [old]


@pytest.mark.parametrize("options", [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}], ids=str)
def test_we_read_plyfile(files, options):
    types = {"vy": "i1", "red": "u1", "Z": "u2", "kind": "f8", "Y": "f8", "n": "u4", "vx": "i2", "X": "f4"}
    rows = [(-3, 9, 0, 4, 0.25, 2**32 - 1, -300, 1.5), (2, 9, 0, -1, 8, 0, 7, -2)]
    faces = np.array([([0, 1, 1],), ([1, 0, 1, 0],)], [("vertex_indices", "O")])
    elements = [
        PlyElement.describe(faces, "face"),
        PlyElement.describe(np.array(rows, [*types.items()]), "vertex"),
    ]
    PlyData(elements, comments=["by plyfile"], **options).write(files.folder / "in.ply")
    dust = files.loaded("dust", "ply")
    assert {name: dust[name].tolist() for name in ("id", "x", "v", "kind", "n", "m")} == {
        "id": [0, 1],
        "x": [[1.5, 0.25], [-2, 8]],
        "v": [[-300, -3], [7, 2]],
        "kind": [4, -1],
        "n": [2**32 - 1, 0],
        "m": [7, 7],
    }


@pytest.mark.parametrize("file_type", [1, 2], ids=["ascii", "binary"])
def test_we_read_vtks_ply(files, file_type):
    points = read_data_set(files.saved("dust", "vtp"))
    writer = vtkPLYWriter(file_name=str(files.folder / "in.ply"), file_type=file_type)
    writer.SetInputData(points)
    writer.Write()
    assert_array_equal(files.loaded("dust", "ply")["x"], DUST["x"])


@pytest.mark.parametrize("naming", range(4), ids=["v (0)", "v (X)", "v_0", "v_X"])
def test_we_read_vtks_csv(files, naming):
    state = DUST | {"v": DUST["x"][::-1]}
    points = read_data_set(files.saved("dust", "vtp", state))
    points.GetPoints().GetData().SetName("Points")
    points.GetPointData().AddArray(points.GetPoints().GetData())
    table = vtkAttributeDataToTableFilter()
    table.SetInputData(points)
    writer = vtkDelimitedTextWriter(file_name=str(files.folder / "in.csv"))
    columns = vtkSplitColumnComponents(naming_mode=naming, input_connection=table.GetOutputPort())
    writer.SetInputConnection(columns.GetOutputPort())
    writer.Write()
    dust = files.loaded("dust", "csv")
    for name, array in state.items():
        # VTK prints six digits.
        np.testing.assert_allclose(dust[name], array, rtol=1e-5 if array.dtype.kind == "f" else 0)


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_we_read_savetxt(files, delimiter):
    table = np.column_stack([DUST["x"], DUST["kind"]])
    np.savetxt(files.folder / "in.csv", table, header="x y kind", delimiter=delimiter)
    dust = files.loaded("dust", "csv")
    assert_array_equal(dust["x"], DUST["x"])
    assert_array_equal(dust["kind"], DUST["kind"])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_may_have_any_width_and_order(files, save):
    given = {
        "ID": np.array([8, 2, 5], ">u2"),
        "x": np.asfortranarray([[0.5, -6e-8, 0], [65504, -np.inf, 0], [0.1, 3, 0]], "f2"),
        "vx": np.array([-128, 0, 127], "i1"),
        "vy": np.array([0.5, 1, 2], np.longdouble),
        "F": np.asfortranarray(RANDOM.random((3, 2, 2)), ">f8"),
        "kind": np.array([[1], [-2], [3]], ">f4"),
        "n": np.array([2**63 - 1, 0, 1], "u8"),
        "on": np.array([1, 0, 1]),
    }
    save(files.folder / "in.npz", **given, time=0.5, notes=np.array([{}, None]), title="a run")
    dust = files.loaded("dust", "npz")
    expected = {"id": given["ID"], "x": given["x"][:, :2], "v": np.column_stack([given["vx"], given["vy"]])}
    expected |= {"F": given["F"], "kind": given["kind"][:, 0], "n": given["n"], "on": given["on"]}
    for name, array in expected.items():
        assert dust[name].tolist() == array[[1, 2, 0]].tolist(), name


def test_we_read_zip64(files, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    np.savez(files.folder / "in.npz", **DUST)
    monkeypatch.undo()
    assert b"PK\6\6" in (files.folder / "in.npz").read_bytes()
    assert_same_bits(files.loaded("dust", "npz"), DUST)


def test_an_ending_that_does_not_suit_is_refused(files):
    np.savez(files.folder / "in.npz", **DUST)
    assert "must end in .npz, .ply, .csv or .vtp" in files.run("dust", "npz", "vti", status=1).stderr


def test_a_bare_array_is_the_positions(files):
    np.save(files.folder / "in.npy", DUST["x"].astype("f8"))
    assert_array_equal(files.loaded("dust", "npy")["x"], DUST["x"])


def test_usual_names_fill_fields_and_the_rest_is_skipped(files):
    rest = {"normals": np.ones((4, 3)), "box": np.ones(3), "dt": 0.1, "names": list("abcd")}
    np.savez(
        files.folder / "in.npz",
        positions=DUST["x"],
        velocities=DUST["v"],
        masses=DUST["m"],
        ids=DUST["id"],
        **rest,
    )
    dust = files.loaded("dust", "npz")
    for name in "x", "v", "m", "id":
        assert_array_equal(dust[name], DUST[name])
    np.savez(files.folder / "in.npz", u=DENSE["v"][..., 0], v=DENSE["v"][..., 1], Mass=DENSE["m"])
    assert_same_bits(files.loaded("dense", "npz"), DENSE)


@pytest.mark.parametrize("ending", ["npz", "ply", "csv"])
def test_a_program_names_and_ignores_columns(mote, ending):
    source = f"""
        param skipped = "T0"
        particles theirs(count = 1) {{ x: real[2]; Speed: real[2]; T0: real; a: real }}
        particles ours {{ x: real[2]; v: real[2]; m: real = 7; w: real[2] }}
        grid cells(shape = 2) {{ heat: real }}
        grid copy(shape = 2) {{ T: real }}
        kernel main() {{
          for p in theirs {{ p.Speed = [1, 2]; p.T0 = 3; p.a = 4; p.x = [5, 6] }}
          cells[1].heat = 8
          save(theirs, "a.{ending}")
          save(cells, "b.{ending}")
          load(ours, "a.{ending}", v = "Speed", w = ["a", "T0"])
          print(ours[0].w)
          load(ours, "a.{ending}", v = "Speed", ignore = [skipped, "a"])
          load(copy, "b.{ending}", T = "heat")
          print(ours[0].x, ours[0].v, ours[0].m, copy[1].T)
        }}
    """
    assert mote.prints(source) == ["[4.0, 3.0]", "[5.0, 6.0] [1.0, 2.0] 7.0 8.0"]


def test_a_structured_array_names_its_fields(files):
    members = [(name, array.dtype.newbyteorder(), array.shape[1:]) for name, array in DUST.items()]
    records = np.zeros(4, np.dtype([("label", "U3"), ("inner", [("a", "i2")]), *members], align=True))
    for name, array in DUST.items():
        records[name] = array
    np.save(files.folder / "in.npy", records)
    assert_same_bits(files.loaded("dust", "npy"), DUST)


def test_a_grid_takes_fortran_order_or_some_cells(files):
    np.savez(files.folder / "in.npz", **{name: np.asfortranarray(a) for name, a in DENSE.items()}, k=[1])
    assert_same_bits(files.loaded("dense", "npz"), DENSE)
    np.savez(files.folder / "in.npz", index=[[0, 6], [-1, 5]], m=[1, 2])
    assert files.loaded("dense", "npz")["m"].tolist() == [[0, 2, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("name", "arrays", "message"),
    [
        ("dust", {"x": np.ones((2, 5))}, "`x` has 5 values for each particle, but `x` has 2 values"),
        ("dust", {"x": np.ones((4, 2)), "m": np.ones(3)}, "array `m`: it has 3 rows, but `x` has 4"),
        ("dust", {"m": 1.0}, "array `m`: it is a single value"),
        ("dust", {"m": [1j]}, "its type `<c16` is not a real number"),
        ("dust", {"m": [None]}, "it holds Python objects"),
        ("dust", {"kind": [1, 2.5]}, "array `kind`: at [1]: 2.5 is not a whole number"),
        ("dust", {"n": np.array([2**63], "u8")}, "9223372036854775808 is out of range for an `i64`"),
        ("dust", {"id": [4, 4], "m": [1, 2]}, "row 1 of array `id`: id 4 is also at row 0"),
        ("dust", {"bulk": [1]}, "no name matches a field: the file has `bulk`"),
        (
            "dust",
            {"x": np.ones((4, 2)), "flow": np.ones((4, 2))},
            'for `v`, which nothing else fills; add `v = "flow"`',
        ),
        ("dust", {"x": np.ones((4, 2)), "velocities": np.ones((2, 4))}, "`velocities` has 4 values"),
        ("dense", {"v": np.ones((2, 3, 2)), "bulk": np.ones((2, 3))}, "`bulk` could be meant for `m`"),
        ("dense", {"m": np.ones((3, 2))}, "its shape is (3, 2), but the grid's is (2, 3)"),
        ("leafy", {"m": np.ones((3, 2))}, "an array `index` must list its cells"),
    ],
)
def test_mismatched_arrays_are_refused(files, name, arrays, message):
    np.savez(files.folder / "in.npz", **arrays)
    assert message in files.refusal(name, "npz")


@pytest.mark.parametrize("ending", ["npz", "ply"])
def test_a_truncated_file_is_refused(files, ending):
    (files.folder / f"in.{ending}").write_bytes(files.saved("dust", ending).read_bytes()[:-30])
    assert "cut short" in files.refusal("dust", ending)


def test_a_flipped_bit_in_an_archive_is_noticed(files):
    archive = bytearray(files.saved("dust", "npz").read_bytes())
    archive[archive.index(DUST["F"].tobytes())] ^= 1
    (files.folder / "in.npz").write_bytes(archive)
    assert "array `F`: its checksum is wrong" in files.refusal("dust", "npz")


def test_declared_sizes_are_checked_before_memory_is_taken(files):
    array = io.BytesIO()
    npy.write_array_header_1_0(array, {"descr": "<f4", "fortran_order": False, "shape": (500_000_000, 2)})
    (files.folder / "in.npy").write_bytes(array.getvalue() + bytes(8))
    assert "needs 4000000000 bytes, but there are 8" in files.refusal("dust", "npy")

    path = files.folder / "in.npz"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", array.getvalue())
    forged = bytearray(path.read_bytes())
    struct.pack_into("<I", forged, forged.index(b"PK\1\2") + 24, array.tell() + 4_000_000_000)
    path.write_bytes(forged)
    assert "`x.npy` declares 4000000128 bytes, more than the archive can hold" in files.refusal("dust", "npz")
