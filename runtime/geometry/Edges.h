// Which triangles of a mesh meet at each edge.
#pragma once

#include "runtime/geometry/Mesh.h"

#include <numeric>
#include <span>

namespace mote::geometry {

inline std::vector<size_t> identity(size_t count) {
  std::vector<size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

class DisjointSets {
public:
  explicit DisjointSets(size_t count) : parent(identity(count)) {}

  size_t find(size_t item) {
    while (parent[item] != item)
      item = parent[item] = parent[parent[item]];
    return item;
  }
  void join(size_t a, size_t b) { parent[find(a)] = find(b); }

private:
  std::vector<size_t> parent;
};

/// One triangle's use of an edge.
struct Side {
  std::pair<size_t, size_t> ends; ///< The lesser first.
  size_t triangle = 0;
  bool runsForward = false;
};

/// In order of their ends.
std::vector<Side> sortedSides(const Mesh &mesh);

/// Calls `visit` with the sides that share each edge.
template <typename Visit>
void forEachEdge(std::span<const Side> sides, Visit visit) {
  for (size_t start = 0, end = 0; start < sides.size(); start = end) {
    while (end < sides.size() && sides[end].ends == sides[start].ends)
      ++end;
    visit(sides.subspan(start, end - start));
  }
}

/// Groups the triangles into *patches*, which hang together by edges that just two triangles share.
DisjointSets findPatches(const Mesh &mesh, std::span<const Side> sides);

} // namespace mote::geometry
