// Splits a mesh into closed surfaces.
#pragma once

#include "compiler/tools/mote/sample/Mesh.h"

namespace mote::tool {

/// Each edge of a shell is in an even number of its triangles, so a line crosses it an even number of times.
/// Triangles may be wound either way.
struct Shells {
  Mesh mesh;
  std::vector<size_t> shellOf; ///< Per triangle.
  size_t count = 0;
};

/// Merges equal vertices, and closes seams under a millionth of the mesh's size. Throws an io::FormatError if
/// the mesh is still open.
Shells findShells(Mesh mesh);

} // namespace mote::tool
