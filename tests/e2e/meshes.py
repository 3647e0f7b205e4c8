"""Small meshes, as lists of faces."""

import itertools

import numpy as np

BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def box(low, high):
    """A mesh is a list of faces, and a face a list of points."""
    corners = list(itertools.product(*np.broadcast_to(np.transpose([low, high]), (3, 2)).tolist()))
    return [[corners[k] for k in face] for face in BOX_FACES]


def as_obj(faces):
    """Each face has vertices of its own."""
    lines = []
    for face in faces:
        lines += ["v {} {} {}".format(*point) for point in face]
        lines.append("f " + " ".join(f"{k}/1/1" for k in range(-len(face), 0)))
    return "\n".join(lines) + "\n"
