#include "compiler/tools/mote/sample/Shells.h"

#include "runtime/io/formats/Text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace mote::tool {
namespace {

constexpr double kSeamWidth = 1e-6;

std::vector<size_t> identity(size_t count) {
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
  std::pair<size_t, size_t> ends;
  size_t triangle = 0;
};

/// Calls `visit` with the sides that share each edge.
template <typename Visit>
void forEachEdge(std::span<const Side> sides, Visit visit) {
  for (size_t start = 0, end = 0; start < sides.size(); start = end) {
    while (end < sides.size() && sides[end].ends == sides[start].ends)
      ++end;
    visit(sides.subspan(start, end - start));
  }
}

std::vector<Side> sortedSides(const Mesh &mesh) {
  std::vector<Side> sides;
  for (size_t triangle = 0; triangle < mesh.triangles.size(); ++triangle)
    for (size_t corner = 0; corner < 3; ++corner)
      sides.push_back(
          {std::minmax(mesh.triangles[triangle][corner], mesh.triangles[triangle][(corner + 1) % 3]),
           triangle});
  std::ranges::sort(sides, {}, &Side::ends);
  return sides;
}

std::vector<Side> openSides(std::span<const Side> sides) {
  std::vector<Side> open;
  forEachEdge(sides, [&](std::span<const Side> edge) {
    if (edge.size() % 2)
      open.push_back(edge[0]);
  });
  return open;
}

void renumber(Mesh &mesh, const std::vector<size_t> &replacement) {
  for (auto &triangle : mesh.triangles)
    for (size_t &vertex : triangle)
      vertex = replacement[vertex];
  std::erase_if(mesh.triangles, [](const auto &t) { return t[0] == t[1] || t[1] == t[2] || t[2] == t[0]; });
  if (mesh.triangles.empty())
    io::refuse("no face has three different corners");
}

void mergeEqualVertices(Mesh &mesh) {
  std::vector<size_t> order = identity(mesh.vertices.size()), replacement = order;
  std::ranges::sort(order, {}, [&](size_t vertex) -> const Point & { return mesh.vertices[vertex]; });
  for (size_t rank = 1; rank < order.size(); ++rank)
    if (mesh.vertices[order[rank]] == mesh.vertices[order[rank - 1]])
      replacement[order[rank]] = replacement[order[rank - 1]];
  renumber(mesh, replacement);
}

/// Moves each end of an open edge onto an earlier one in the same or a touching cell of a fine lattice.
void closeSeams(Mesh &mesh, std::span<const Side> open) {
  using Cell = std::array<int64_t, 3>;
  const Bounds bounds(mesh);
  std::map<Cell, size_t> kept;
  const auto settle = [&](size_t vertex) {
    Cell cell;
    for (size_t axis = 0; axis < 3; ++axis)
      cell[axis] = static_cast<int64_t>((mesh.vertices[vertex][axis] - bounds.low[axis]) /
                                        bounds.longestSide() / kSeamWidth);
    for (int near = 0; near < 27; ++near) {
      const auto found =
          kept.find({cell[0] + near % 3 - 1, cell[1] + near / 3 % 3 - 1, cell[2] + near / 9 - 1});
      if (found != kept.end())
        return found->second;
    }
    return kept[cell] = vertex;
  };
  std::vector<size_t> replacement = identity(mesh.vertices.size());
  std::vector<bool> settled(mesh.vertices.size());
  for (const Side &side : open)
    for (const size_t vertex : {side.ends.first, side.ends.second})
      if (!settled[vertex]) {
        replacement[vertex] = settle(vertex);
        settled[vertex] = true;
      }
  renumber(mesh, replacement);
}

/// Bodies that only share an edge stay apart: at such an edge, just the pieces that are open are joined.
DisjointSets joinTriangles(const Mesh &mesh, std::span<const Side> sides) {
  DisjointSets pieces(mesh.triangles.size());
  forEachEdge(sides, [&](std::span<const Side> edge) {
    if (edge.size() == 2)
      pieces.join(edge[0].triangle, edge[1].triangle);
  });
  forEachEdge(sides, [&](std::span<const Side> edge) {
    if (edge.size() == 2)
      return;
    std::map<size_t, bool> isOpen;
    for (const Side &side : edge)
      isOpen[pieces.find(side.triangle)] ^= true;
    std::erase_if(isOpen, [](const auto &piece) { return !piece.second; });
    for (const auto &piece : isOpen)
      pieces.join(piece.first, isOpen.begin()->first);
  });
  return pieces;
}

} // namespace

Shells findShells(Mesh mesh) {
  mergeEqualVertices(mesh);
  std::vector<Side> sides = sortedSides(mesh);
  if (const std::vector<Side> open = openSides(sides); !open.empty()) {
    closeSeams(mesh, open);
    sides = sortedSides(mesh);
  }
  if (const std::vector<Side> open = openSides(sides); !open.empty())
    io::refuse(
        "the mesh is not closed: {} edges lack a face on one side, such as the one from ({:g}) to ({:g})",
        open.size(), fmt::join(mesh.vertices[open[0].ends.first], ", "),
        fmt::join(mesh.vertices[open[0].ends.second], ", "));

  DisjointSets pieces = joinTriangles(mesh, sides);
  Shells shells{std::move(mesh)};
  std::map<size_t, size_t> numbers;
  for (size_t triangle = 0; triangle < shells.mesh.triangles.size(); ++triangle)
    shells.shellOf.push_back(numbers.try_emplace(pieces.find(triangle), numbers.size()).first->second);
  shells.count = numbers.size();
  return shells;
}

} // namespace mote::tool
