// Splits a mesh into closed surfaces.
#pragma once

#include "tools/mote/sample/Mesh.h"

namespace mote::tool {

/// Each edge of a shell is in an even number of its triangles, so a line crosses it an even number of times.
struct Shells {
  Mesh mesh;
  std::vector<size_t> shellOf; ///< Per triangle.
  size_t count = 0;
  /// Per shell: whether its triangles all face out, or all in. One that is not has no sides, as a Klein
  /// bottle, or branches.
  std::vector<bool> isWoundAlike;
};

/// Merges equal vertices and faces, and closes seams under a millionth of the mesh's size. Throws an
/// io::FormatError if the mesh is still open.
Shells findShells(Mesh mesh);

} // namespace mote::tool
