"""`mote sample` against bodies whose volume is known."""

import itertools
import struct

import numpy as np
import pytest
from plyfile import PlyData
from vtkmodules.vtkFiltersCore import vtkMassProperties
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkIOGeometry import vtkOBJWriter, vtkSTLWriter

from harness import Mote
from meshes import as_obj, box


@pytest.fixture
def mote(tmp_path):
    """Nothing is compiled, so there is one configuration."""
    return Mote(tmp_path, tmp_path / "cache", [])


def inside_out(faces):
    return [face[::-1] for face in faces]


def cut_otherwise(faces):
    return [face[1:] + face[:1] for face in faces]


def cubes(corners):
    return [face for corner in corners for face in box(corner, np.add(corner, 1))]


BLOCK = list(itertools.product(range(3), repeat=3))


def sample(mote, mesh, spacing):
    name = mesh if isinstance(mesh, str) else mote.write(as_obj(mesh), "mesh.obj")
    mote("sample", name, "--spacing", spacing, "-o", "body.npz", "--overwrite")
    with np.load(mote.folder / "body.npz") as arrays:
        return arrays["x"]


def test_a_box_is_filled_with_a_lattice(mote):
    mesh = mote.write(as_obj(box([1, -2, 0], [2, 0, 0.5])), "box.obj")
    report = mote("sample", mesh, "--spacing", 0.25, "-o", "body.ply").stdout
    assert report == "body.ply: 64 particles, volume 1 (0.015625 each)\n"
    vertices = PlyData.read(mote.folder / "body.ply")["vertex"]
    lattice = itertools.product(np.arange(1.125, 2, 0.25), np.arange(-1.875, 0, 0.25), [0.125, 0.375])
    assert sorted(vertices[["x", "y", "z"]].tolist()) == list(lattice)


@pytest.mark.parametrize(
    ("faces", "volume"),
    [
        pytest.param(inside_out(box(0, 4)), 64, id="inside out"),
        pytest.param(box(0, 4)[:3] + inside_out(box(0, 4)[3:]), 64, id="wound both ways"),
        pytest.param(box(0, 2) + box(3, 6), 35, id="apart"),
        pytest.param(box(0, 4) + box(2, 6), 120, id="overlapping"),
        pytest.param(box(0, 2) + box([0, 0, 2], [2, 2, 4]), 16, id="sharing a face"),
        pytest.param(box([0, 0, 0], [4, 2, 1]) + box([0, 0, 0], [2, 4, 1]), 12, id="sharing an edge"),
        pytest.param(box(0, 6) + inside_out(box(1, 5)), 152, id="cavity"),
        pytest.param(box(0, 6) + box(1, 5) + box(2, 4), 160, id="body in a cavity"),
        pytest.param(box(0, 4)[:1] + box(1e-9, 4 - 1e-9)[1:], 64, id="seam"),
        pytest.param(2 * box(0, 2) + box(3, 6), 35, id="doubled"),
        pytest.param(3 * box(0, 2) + box(3, 6), 35, id="tripled"),
        pytest.param(box(0, 2) + inside_out(box(0, 2)) + box(3, 6), 35, id="two-sided"),
        pytest.param(box(0, 2) + cut_otherwise(box(0, 2)) + box(3, 6), 35, id="doubled, cut otherwise"),
        pytest.param(box(0, 2) + box(0, 2)[:2] + inside_out(box(0, 2)[3:5]), 8, id="partly doubled"),
        pytest.param(box(0, 6) + 2 * box(1, 5), 152, id="doubled cavity"),
        pytest.param(2 * (box(0, 4)[:1] + box(1e-9, 4 - 1e-9)[1:]), 64, id="doubled seam"),
        pytest.param(2 * box(0, 2) + box([0, 0, 2], [2, 2, 4]), 16, id="doubled, sharing a face"),
        pytest.param(cubes(BLOCK), 27, id="block of cubes"),
        pytest.param(2 * cubes(c for c in BLOCK if c != (1, 1, 1)), 26, id="doubled hollow block"),
        pytest.param(box(1e9, 1e9 + 3), 27, id="far away"),
    ],
)
def test_shells_give_their_volume(mote, faces, volume):
    assert len(sample(mote, faces, 0.5)) == 8 * volume


@pytest.mark.parametrize("missing", range(6))
def test_a_mesh_with_a_hole_is_filled(mote, missing):
    faces = box(0, 1)
    del faces[missing]
    assert len(sample(mote, faces, 0.1)) == 1000


def test_a_concave_face_is_not_filled_in(mote):
    outline = [(3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3), (0, 0)]
    sides = [[(*a, 0), (*b, 0), (*b, 1), (*a, 1)] for a, b in itertools.pairwise([*outline, outline[0]])]
    assert len(sample(mote, [[(*p, z) for p in outline] for z in (0, 1)] + sides, 0.5)) == 8 * 7


def test_a_shell_that_passes_through_itself_is_filled_there(mote):
    # A band that curls until its end lies across its start.
    outline = [(0, 1), (5, 1), (5, 5), (1, 5), (1, 0), (2, 0), (2, 4), (4, 4), (4, 2), (0, 2)]
    sides = [[(*a, 0), (*b, 0), (*b, 1), (*a, 1)] for a, b in itertools.pairwise([*outline, outline[0]])]
    points = sample(mote, [[(*p, z) for p in outline] for z in (0, 1)] + sides, 1).tolist()
    assert [1.5, 1.5, 0.5] in points
    assert len(points) == 14


def test_a_two_sided_stl_is_filled(mote):
    quads = box(0, 2) + inside_out(box(0, 2)) + box(3, 6)
    triangles = [np.ravel([quad[0], *quad[k : k + 2]]) for quad in quads for k in (1, 2)]
    body = b"".join(struct.pack("<12x9f2x", *triangle) for triangle in triangles)
    (mote.folder / "a.stl").write_bytes(struct.pack("<80xI", len(triangles)) + body)
    assert len(sample(mote, "a.stl", 1)) == 35


def test_rays_through_vertices_and_edges_count_once(mote):
    # The lattice's points have whole coordinates, so its lines meet the tips and the ridges.
    octahedron = [[(x, 0, 0), (0, y, 0), (0, 0, z)] for x, y, z in itertools.product([-3.5, 3.5], repeat=3)]
    expected = [p for p in itertools.product(range(-3, 4), repeat=3) if sum(map(abs, p)) < 3.5]
    assert sorted(map(tuple, sample(mote, octahedron, 1).tolist())) == expected


@pytest.mark.parametrize(
    ("writer", "options", "name"),
    [
        (vtkOBJWriter, {}, "ball.obj"),
        (vtkSTLWriter, {"file_type": 1}, "ball.stl"),
        (vtkSTLWriter, {"file_type": 2, "header": "solid, though binary"}, "BALL.STL"),
    ],
)
def test_vtks_sphere_has_the_volume_that_vtk_measures(mote, writer, options, name):
    sphere = vtkSphereSource(radius=1, theta_resolution=40, phi_resolution=40)
    writer(file_name=str(mote.folder / name), input_connection=sphere.GetOutputPort(), **options).Write()
    measure = vtkMassProperties(input_connection=sphere.GetOutputPort())
    points = sample(mote, name, 0.04)
    assert len(points) * 0.04**3 == pytest.approx(measure.GetVolume(), rel=0.002)
    assert np.linalg.norm(points, axis=1).max() < 1


CUBE = as_obj(box(0, 1))


@pytest.mark.parametrize(
    ("name", "content", "spacing", "message"),
    [
        ("a.obj", as_obj(box(0, 1)[:1]), 0.5, "cannot sample a.obj: no point of a lattice"),
        ("a.obj", CUBE, 0, "--spacing must be a positive number"),
        ("a.obj", CUBE, "nan", "--spacing must be a positive number"),
        ("a.obj", CUBE, 3, "which is 1 by 1 by 1; lower --spacing"),
        ("a.obj", CUBE, 1e-3, "gives about 1e+09 particles, and the limit is 100000000"),
        ("a.obj", CUBE, 1e-300, "raise --spacing"),
        ("a.obj", "v 0 0 0\nv 0,5 1 1\n", 1, "line 2: `0,5` is not a coordinate"),
        ("a.obj", "v 0 0 0\nf 1 1 2\n", 1, "line 2: `2` is not one of the 1 vertices"),
        ("a.obj", "v 0 0 0\n", 1, "the file has no faces"),
        ("a.stl", "solid\nfacet normal 0 0 1\n", 1, "cut short before `endsolid`"),
        (
            "a.stl",
            struct.pack("80xI50x", 0x7F7F7F7F).decode(),
            1,
            "2139062143 triangles, but the file holds 1",
        ),
        ("a.fbx", CUBE, 1, "must end in .obj, .stl or .ply"),
    ],
    ids=lambda value: str(value)[:20].encode("unicode_escape").decode(),
)
def test_refusals(mote, name, content, spacing, message):
    (mote.folder / name).write_text(content)
    assert message in mote("sample", name, "--spacing", spacing, "-o", "body.ply", status=1).stderr
    assert not list(mote.folder.glob("body*"))


def test_a_file_is_replaced_only_if_asked(mote):
    mote.write("precious", "body.csv")
    command = ["sample", mote.write(CUBE, "a.obj"), "--spacing", 1, "-o", "body.csv"]
    assert "--overwrite" in mote(*command, status=1).stderr
    assert (mote.folder / "body.csv").read_text() == "precious"
    mote(*command, "--overwrite")
    assert (mote.folder / "body.csv").read_text() == "x,y,z,id\n0.5,0.5,0.5,0\n"
