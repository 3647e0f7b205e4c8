"""`load_distance`, and `sdf.from_grid`."""

import struct

import numpy as np
import pytest

from meshes import as_obj, box

LOADER = """
    grid g(shape = {shape}, origin = -5, spacing = 0.1) {{ d: f64 }}
    kernel main() {{
      load_distance(g.d, "{name}"{options})
      save(g, "d.npz")
    }}
"""
POINTS = (np.moveaxis(np.indices([24, 24, 24]), 0, -1) - 5) * 0.1
LOW, HIGH = [0.03, 0.14, 0.25], [1.02, 1.16, 0.97]


def loader(name, options="", rank=3):
    return LOADER.format(shape=[24] * rank, name=name, options=options and f", {options}")


def distances(mote, name, content, options="", rank=3):
    (mote.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    mote.prints(loader(name, options, rank), "--overwrite")
    with np.load(mote.folder / "d.npz") as arrays:
        return arrays["d"]


def to_box(points, low, high):
    beyond = np.maximum(low - points, points - high)
    return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(axis=-1), 0)


def triangles(faces):
    return [part for a, b, c, d in faces for part in ((a, b, c), (a, c, d))]


def as_stl(faces):
    packed = [struct.pack("<12x9f2x", *np.ravel(corners)) for corners in triangles(faces)]
    return struct.pack("<80xI", len(packed)) + b"".join(packed)


def as_ply(faces):
    lines = ["ply", "format ascii 1.0", f"element vertex {4 * len(faces)}"]
    lines += [*(f"property double {axis}" for axis in "xyz"), f"element face {len(faces)}"]
    lines += ["property list uchar int vertex_indices", "end_header"]
    lines += ["{} {} {}".format(*point) for face in faces for point in face]
    return (
        "\n".join(lines + ["4 {} {} {} {}".format(*range(4 * k, 4 * k + 4)) for k in range(len(faces))])
        + "\n"
    )


@pytest.mark.parametrize(("name", "write"), [("a.obj", as_obj), ("a.STL", as_stl), ("a.ply", as_ply)])
def test_a_box_has_its_distances(mote, name, write):
    np.testing.assert_allclose(
        distances(mote, name, write(box(LOW, HIGH))), to_box(POINTS, LOW, HIGH), atol=1e-6
    )


@pytest.mark.parametrize(
    "faces",
    [
        box(LOW, HIGH)[1:],
        2 * box(LOW, HIGH),
        [face[::-1] for face in box(LOW, HIGH)],
        box(LOW, [0.77, *HIGH[1:]]) + box([0.33, *LOW[1:]], HIGH),
    ],
    ids=["hole", "doubled", "inside out", "overlap"],
)
def test_a_flawed_box_has_the_same_inside(once, faces):
    found, exact = distances(once, "a.obj", as_obj(faces)), to_box(POINTS, LOW, HIGH)
    np.testing.assert_array_equal(found < 0, exact < 0)
    if len(faces) > 5:
        np.testing.assert_allclose(found, exact, atol=0.01)


def test_a_vertex_is_scaled_then_rotated_then_moved(once):
    options = "scale = 1e-3, rotation = [[0, -1, 0], [1, 0, 0], [0, 0, 1]], offset = [1, 0, 0.1]"
    found = distances(once, "a.obj", as_obj(box([0, 0, 0], [500, 300, 200])), options)
    np.testing.assert_allclose(found, to_box(POINTS, [0.7, 0, 0.1], [1, 0.5, 0.3]), atol=1e-6)


def test_thickness_makes_a_sheet_of_an_open_tank(once):
    faces = box(0, 1)
    del faces[3]
    found = distances(once, "a.obj", as_obj(faces), "thickness = 0.3")
    assert found[10, 8, 10] == pytest.approx(0.15)
    assert found[10, 5, 10] == pytest.approx(-0.15)
    assert found[10, 15, 10] == pytest.approx(0.35)


def test_a_flat_grid_takes_the_section(once):
    found = distances(once, "a.obj", as_obj(box([*LOW[:2], -0.01], [*HIGH[:2], 0.02])), rank=2)
    np.testing.assert_allclose(found, to_box(POINTS[:, :, 0, :2], LOW[:2], HIGH[:2]), atol=1e-6)


RAMP = "ncols 3\nnrows 2\nxllcenter -4\nyllcenter -2\ncellsize 5\n-1.5 1 3.5\n-1.5 1 3.5\n"


@pytest.mark.parametrize("up", [1, 2])
def test_a_height_map_is_solid_below(once, up):
    found = distances(once, "a.asc", RAMP, f"up = {up}")
    exact = (POINTS[..., up] - 0.5 - POINTS[..., 0] / 2) / 1.25**0.5
    # Distances are exact within four cells of the surface.
    assert (abs(found - exact) < np.where(abs(exact) < 0.4, 1e-6, 0.02)).all()


def test_a_matrix_gives_the_same_in_each_format(once):
    heights = np.add.outer(np.arange(5) / 4, np.arange(4) / 8)
    np.save(once.folder / "h.npy", heights)
    np.savez(once.folder / "h.npz", heights)
    text = "\n".join(",".join(map(str, row)) for row in heights)
    first = distances(once, "h.csv", text)
    assert first[15, 8, 15] == pytest.approx((0.3 - 0.375) / (1 + 1 / 16 + 1 / 64) ** 0.5)
    for name in ("h.npy", "h.npz"):
        np.testing.assert_array_equal(distances(once, name, (once.folder / name).read_bytes()), first)
    saved_by_excel = "\ufeff" + text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    np.testing.assert_array_equal(distances(once, "h.csv", saved_by_excel), first)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.obj",
            as_obj(box(100, 200)),
            "reaches from (100, 100, 100) to (200, 200, 200), and the grid from (-0.5,",
        ),
        ("a.obj", as_obj(box(0, 1)[:1]), "`thickness` makes a solid sheet"),
        ("a.obj", "v 0 0 0\nv 1 nan 0\n", "line 2"),
        ("a.asc", RAMP.replace("3.5\n", "x\n", 1), "line 6"),
        ("a.asc", RAMP[:-5], "a.asc"),
        ("a.asc", RAMP.replace("5\n-1.5 1", "5\nNODATA_value -9\n-1.5 -9", 1), "has no height at"),
        ("a.csv", "1,2,3\n4,5\n", "line 2"),
        ("a.csv", "#N/A,2\n4,5\n", "line 1, column 1"),
        ("a.dxf", "", "must end in"),
    ],
    ids=lambda value: value[:12].encode("unicode_escape").decode(),
)
def test_refusals(once, name, content, message):
    (once.folder / name).write_text(content)
    error = once.fails(loader(name))
    assert message in error
    assert "program.mote:3:" in error


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_from_grid_is_exact_for_a_plane(mote, dim):
    source = f"""
        import sdf
        const normal = normalize([2.0, -3, 6][0:{dim}])
        grid g(shape = 9, dim = {dim}, origin = -4, spacing = [0.5, 0.25, 1][0:{dim}]) {{ d: f64 }}
        kernel main() {{
          for c in g {{ c.d = dot(c.position, normal) - 0.1 }}
          var worst: f64 = 0
          parallel for i in 0..100 {{
            let x = 2 * random({dim}) - 1
            let distance, found = sdf.from_grid(g.d, x)
            worst max= abs(distance - dot(x, normal) + 0.1) + norm(found - normal)
          }}
          let far, _ = sdf.from_grid(g.d, full({dim}, 1e20))
          print(worst, far == g[full({dim}, 4)].d)
        }}
    """
    worst, goes_on = mote.prints(source, "--real", "f64")[0].split()
    assert float(worst) < 1e-13
    assert goes_on == "true"
