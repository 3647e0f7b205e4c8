// Heights on a lattice, from an ESRI ASCII grid or from a matrix in NPY, NPZ or CSV.
#pragma once

#include "runtime/geometry/Mesh.h"

namespace mote::geometry {

/// Its points are (first horizontal coordinate, second, height). Beyond its edges it goes on level.
struct HeightMap {
  double at(int64_t i, int64_t j) const { return heights[i * counts[1] + j]; }
  /// On the triangles of `toMesh`. NaN where the map has no height.
  double heightAt(double first, double second) const;
  /// With a rim that is `margin` wide.
  Mesh toMesh(double margin) const;
  Bounds bounds() const;

  std::array<int64_t, 2> counts{};
  std::array<double, 2> origin{}, spacing{1, 1};
  /// Row-major. NaN where there is none.
  std::vector<double> heights;
};

/// The ending is in lower case. Throws an io::FormatError, which does not name the file, or gives some
/// heights.
HeightMap readHeightMap(std::string_view bytes, std::string_view ending);

} // namespace mote::geometry
