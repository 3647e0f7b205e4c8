#include "runtime/geometry/Edges.h"

#include <algorithm>
#include <utility>

namespace mote::geometry {

std::vector<Side> sortedSides(const Mesh &mesh) {
  const auto forEachSide = [&](auto visit) {
    for (size_t triangle = 0; triangle < mesh.triangles.size(); ++triangle)
      for (size_t corner = 0; corner < 3; ++corner) {
        const size_t from = mesh.triangles[triangle][corner], to = mesh.triangles[triangle][(corner + 1) % 3];
        visit(Side{std::minmax(from, to), triangle, from < to});
      }
  };
  // A counting sort by the first end leaves only a few sides to compare with each other.
  std::vector<int64_t> next(mesh.vertices.size() + 1);
  forEachSide([&](const Side &side) { ++next[side.ends.first + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Side> sides(3 * mesh.triangles.size());
  forEachSide([&](const Side &side) { sides[next[side.ends.first]++] = side; });
  for (int64_t start = 0; const int64_t end : next)
    std::ranges::sort(sides.begin() + std::exchange(start, end), sides.begin() + end, {}, &Side::ends);
  return sides;
}

DisjointSets findPatches(const Mesh &mesh, std::span<const Side> sides) {
  DisjointSets patches(mesh.triangles.size());
  forEachEdge(sides, [&](std::span<const Side> edge) {
    if (edge.size() == 2)
      patches.join(edge[0].triangle, edge[1].triangle);
  });
  return patches;
}

} // namespace mote::geometry
