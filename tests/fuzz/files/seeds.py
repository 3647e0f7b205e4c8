"""Writes a first corpus for fuzz-files, and a program's description.json: python seeds.py FOLDER MOTE"""

import io
import itertools
import re
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

CSV, PLY, NUMPY, CHECKPOINT, XYZ, OBJ, STL, PLY_MESH, ESRI, NPY_HEIGHTS, NPZ_HEIGHTS, CSV_HEIGHTS = range(12)
SOURCES = 8  # Four, without and with options.
STORED_RUN = Path(__file__).parents[2] / "e2e/stored/version-1"

TABLES = [
    "x,y,z,id,v_0,v_1,v_2,V,n,on\n0.5,1e3,0,4,1,2,3,nan,9007199254740993,true\n1,2,0,2,1,2,3,4,5,0\n",
    '\ufeffRun 3\r\n\r\n"Points:0";"Points:1";F11;F12;F21;F22;note\r\n0,5;1,25;1;0;0;1;"a\r\n""b"""\r\n',
    "# i j vx vy vz\n0 1 1.0 2.0 3.0\n# remark\n-1\t2 4 5 6\n",
    "index[0]|v[0] (m/s)|v[1]|v[2]\n3|1|2|3\n",
    "1,2,0\n" * 6,
    "2\n# columns: x y u v w Idp type heaviness\nm m m/s m/s m/s 1 - kg\n1D0 .1-100 1 2 3 4 5 a # b\n",
    '"a" "column 2" "c" "T0" "R" "G" "B"\n"1" 1 2 3 4 5 6 7\n',
    "ITEM: NUMBER OF ATOMS\n1\nITEM: BOX BOUNDS xy\n0 1 0\n0 1 0\n0 1 0\nITEM: ATOMS id xs ys\n1 0.5 0.5\n",
]
ATOMS = ["1\n\nC 1 2 0\n", "1\nProperties=species:S:1:pos:R:3:velo:R:3\nC 1 2 0 4 5 6\n", "0.5 1 0 255\n"]
PLY_HEADER = """ply
format {} 1.0
comment seed
element vertex 2
property float x
property double y
property short i
property uchar j
property int vx
property uint vy
property float vz
element face 1
property list uchar int vertex_indices
end_header
"""
CORNERS = [(0, 0, 0), (4, 0, 0), (0, 4, 0), (0, 0, 4)]
FACES = list(itertools.combinations(CORNERS, 3))


def saved(save: Callable[..., None], *arrays: object, **named: object) -> bytes:
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


def seeds(mote: str) -> Iterator[tuple[int, bytes]]:
    for table in TABLES:
        yield CSV, table.encode()
    for atoms in ATOMS:
        yield XYZ, atoms.encode()

    rows = [(1, 2, 0, 1, 3, 4, 5), (6, 7, -1, 2, 8, 9, 0)]
    text = "".join(" ".join(map(str, row)) + "\n" for row in [*rows, (2, 0, 1)])
    yield PLY, (PLY_HEADER.format("ascii") + text).encode()
    for order, name in ("<", "binary_little_endian"), (">", "binary_big_endian"):
        body = b"".join(struct.pack(order + "fdhBiIf", *row) for row in rows)
        yield PLY, PLY_HEADER.format(name).encode() + body + struct.pack(order + "Bii", 2, 0, 1)

    v = np.arange(18).reshape(6, 3)
    record = [("x", "<f2", (2,)), ("id", ">u8"), ("on", "?"), ("name", "U2"), ("inner", [("a", "i1")])]
    yield NUMPY, saved(np.save, np.zeros(1, record))
    yield NUMPY, saved(np.save, np.asfortranarray(v.reshape(2, 3, 3), ">f4"))
    yield NUMPY, saved(np.save, np.ones((2, 2), np.longdouble))
    for save in np.savez, np.savez_compressed:
        yield NUMPY, saved(save, v=v, id=np.arange(6), time=0.5)
        yield NUMPY, saved(save, v=v[:2].astype("f4"), index=np.eye(2, dtype="i1"))

    faces = "f -4 -3 -2\nf -4/1 -3/1 -1/1\nf -4//2 -2//2 \\\n-1//2\nf -3 -2 -1 # last\n"
    outer = "".join(f"v {x} {y} {z}\n" for x, y, z in CORNERS) + faces
    yield OBJ, (outer + "v 1 1 1\nv 2 1 1\nv 1 2 1\nv 1 1 2\n" + faces).encode()
    yield OBJ, (outer + faces + "v 0 0 -4\nf 1 2 3\nf 1 2 5\nf 2 3 5\nf 3 1 5\n").encode()
    loops = ("".join(f"vertex {x} {y} {z}\n" for x, y, z in face) for face in FACES)
    facets = "".join(f"facet normal 0 0 0\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
    yield STL, f"solid s\n{facets}endsolid s\n".encode()
    triangles = b"".join(struct.pack("<12x9f2x", *itertools.chain(*face)) for face in FACES)
    yield STL, struct.pack("<80xI", len(FACES)) + triangles
    header = "ply\nformat ascii 1.0\nelement vertex 4\n" + "".join(f"property float {a}\n" for a in "xyz")
    header += "element face 3\nproperty list uchar int vertex_indices\nend_header\n"
    corners = "".join(f"{x} {y} {z}\n" for x, y, z in CORNERS)
    yield PLY_MESH, (header + corners + "3 0 1 2\n3 0 1 3\n4 0 2 3 1\n").encode()

    yield ESRI, b"ncols 3\nnrows 2\nxllcorner 0\nyllcenter 0\ncellsize 2\nNODATA_value -9\n1 2 1\n0 1.5 2\n"
    yield NPY_HEIGHTS, saved(np.save, v / 8)
    yield NPZ_HEIGHTS, saved(np.savez, v / 8)
    yield CSV_HEIGHTS, b"1;2,5;1\r\n0;1,5;2\r\n"

    yield CHECKPOINT, (STORED_RUN / "checkpoint.ckpt").read_bytes()
    # Only one of today's has an arrangement that is read.
    run = ["run", str(STORED_RUN / "program.mote"), "--frames", "2", "--out", "run", "--overwrite"]
    subprocess.run([mote, *run], check=True, capture_output=True)
    checkpoint = Path("run/checkpoint.ckpt").read_bytes()
    yield CHECKPOINT, checkpoint
    parts, pages = struct.unpack("<QQ16x", checkpoint[-32:])
    index = len(checkpoint) - 32 - 8 * (parts + pages)
    stream = io.BytesIO(subprocess.check_output(["zstd", "--decompress"], input=checkpoint[12:index]))
    lengths = struct.unpack_from(f"<{parts}Q", checkpoint, index)
    yield CHECKPOINT, b"".join(stream.read(length) + b"\xfe\xfd\xfc" for length in lengths)


def describe_stored_program(mote: str) -> bytes:
    code = subprocess.check_output([mote, "emit", STORED_RUN / "program.mote", "--stage", "llvm"])
    escaped = re.findall(rb'@mote_description = .* c"(.*)\\00"', code)[0]
    return re.sub(rb"\\([0-9A-F]{2})", lambda match: bytes.fromhex(match[1].decode()), escaped)


def main() -> None:
    Path("description.json").write_bytes(describe_stored_program(sys.argv[2]))
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for number, (kind, content) in enumerate(seeds(sys.argv[2])):
        for source in range(SOURCES):
            (folder / f"seed-{number}-{source}").write_bytes(bytes([kind, source]) + content)


if __name__ == "__main__":
    main()
