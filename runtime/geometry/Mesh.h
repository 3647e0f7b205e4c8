// Triangle meshes from OBJ, STL and PLY files.
#pragma once

#include "runtime/geometry/Point.h"

#include <string_view>
#include <vector>

namespace mote::geometry {

/// Keeps volumes finite.
inline constexpr double kMaxCoordinate = 1e30;

struct Mesh {
  std::array<Point, 3> cornersOf(size_t triangle) const {
    const auto &[a, b, c] = triangles[triangle];
    return {vertices[a], vertices[b], vertices[c]};
  }
  /// The box around its triangles.
  Bounds bounds() const;

  std::vector<Point> vertices; ///< All finite.
  std::vector<std::array<size_t, 3>> triangles;
};

/// Endings are in lower case.
inline bool isMeshEnding(std::string_view ending) {
  return ending == ".obj" || ending == ".stl" || ending == ".ply";
}
/// Throws an io::FormatError, which does not name the file, or gives some triangles.
Mesh readMesh(std::string_view bytes, std::string_view ending);

} // namespace mote::geometry
