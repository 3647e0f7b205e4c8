#include "tools/mote/sample/Edges.h"

#include <algorithm>

namespace mote::tool {

std::vector<Side> sortedSides(const Mesh &mesh) {
  std::vector<Side> sides;
  for (size_t triangle = 0; triangle < mesh.triangles.size(); ++triangle)
    for (size_t corner = 0; corner < 3; ++corner) {
      const size_t from = mesh.triangles[triangle][corner], to = mesh.triangles[triangle][(corner + 1) % 3];
      sides.push_back({std::minmax(from, to), triangle, from < to});
    }
  std::ranges::sort(sides, {}, &Side::ends);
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

} // namespace mote::tool
