// Faces that a mesh has more than once: to show both sides, by accident, or because two bodies touch there.
#pragma once

#include "runtime/geometry/Mesh.h"

namespace mote::geometry {

/// Keeps one of the faces that lie on the same vertices, however they are wound or cut into triangles.
/// `copies` says for each triangle how many it stands for.
void mergeCopies(Mesh &mesh, std::vector<size_t> &copies);

/// Removes the faces between bodies that touch. They have the copies of both bodies, and so more than the
/// faces around them.
void removeWalls(Mesh &mesh, std::vector<size_t> &copies);

} // namespace mote::geometry
