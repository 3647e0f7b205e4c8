// Splits a mesh into closed surfaces, and the rest.
#pragma once

#include "runtime/geometry/Mesh.h"

namespace mote::geometry {

/// Each edge of a closed shell is in an even number of its triangles, so a line crosses it an even number of
/// times. All other triangles are shell kOpen, which may be empty. Neighbours among them face the way that
/// most did.
struct Shells {
  static constexpr size_t kOpen = 0;

  Mesh mesh;
  std::vector<size_t> shellOf; ///< Per triangle.
  size_t count = 0;
  /// Per shell: whether its triangles all face out, or all in. One that is not has no sides, as a Klein
  /// bottle, or branches.
  std::vector<bool> isWoundAlike;
};

/// Merges equal vertices and faces, and closes seams under a millionth of the mesh's size.
Shells findShells(Mesh mesh);

} // namespace mote::geometry
