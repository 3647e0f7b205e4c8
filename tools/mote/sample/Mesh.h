// Triangle meshes from OBJ and STL files.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace mote::tool {

using Point = std::array<double, 3>;

struct Mesh {
  std::vector<Point> vertices; ///< All finite.
  std::vector<std::array<size_t, 3>> triangles;
};

/// The box around a mesh's triangles.
struct Bounds {
  explicit Bounds(const Mesh &mesh);
  double longestSide() const;

  Point low, high;
};

/// `ending` is in lower case. Throws an io::FormatError, which does not name the file, or gives some
/// triangles.
Mesh readMesh(std::string_view bytes, std::string_view ending);

} // namespace mote::tool
