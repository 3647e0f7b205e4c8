#include "runtime/geometry/Shells.h"

#include "runtime/formats/Text.h"
#include "runtime/geometry/Copies.h"
#include "runtime/geometry/Edges.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace mote::geometry {
namespace {

constexpr double kSeamWidth = 1e-6;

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
}

void mergeEqualVertices(Mesh &mesh) {
  std::vector<std::pair<Point, size_t>> sorted;
  for (size_t vertex = 0; vertex < mesh.vertices.size(); ++vertex)
    sorted.emplace_back(mesh.vertices[vertex], vertex);
  std::ranges::sort(sorted);
  std::vector<size_t> replacement = identity(sorted.size());
  for (size_t rank = 1; rank < sorted.size(); ++rank)
    if (sorted[rank].first == sorted[rank - 1].first)
      replacement[sorted[rank].second] = replacement[sorted[rank - 1].second];
  renumber(mesh, replacement);
}

/// Moves each end of an open edge onto an earlier one in the same or a touching cell of a fine lattice.
void closeSeams(Mesh &mesh, std::span<const Side> open) {
  using Cell = std::array<int64_t, 3>;
  const Bounds bounds = mesh.bounds();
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
  DisjointSets pieces = findPatches(mesh, sides);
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

/// Turns triangles so that neighbours run along their edge in opposite directions.
void windAlike(Shells &shells, std::span<const Side> sides) {
  const size_t count = shells.mesh.triangles.size();
  // Item 2t is triangle t as it is, and 2t + 1 is it turned over.
  DisjointSets windings(2 * count);
  forEachEdge(sides, [&](std::span<const Side> edge) {
    if (edge.size() != 2)
      return;
    const bool disagree = edge[0].runsForward == edge[1].runsForward;
    windings.join(2 * edge[0].triangle, 2 * edge[1].triangle + disagree);
    windings.join(2 * edge[0].triangle + 1, 2 * edge[1].triangle + !disagree);
  });
  std::vector<size_t> votes(2 * count);
  for (size_t triangle = 0; triangle < count; ++triangle)
    ++votes[windings.find(2 * triangle)];
  const auto turns = [&](size_t triangle) {
    const size_t kept = windings.find(2 * triangle), turned = windings.find(2 * triangle + 1);
    return std::pair(votes[kept], kept) < std::pair(votes[turned], turned);
  };
  DisjointSets patches = findPatches(shells.mesh, sides);
  std::vector<size_t> patchOf(shells.count);
  for (size_t triangle = 0; triangle < count; ++triangle)
    patchOf[shells.shellOf[triangle]] = patches.find(triangle);

  // Patches are wound one by one, so a shell of several may be wound against itself.
  shells.isWoundAlike.assign(shells.count, true);
  for (size_t triangle = 0; triangle < count; ++triangle) {
    if (turns(triangle))
      std::swap(shells.mesh.triangles[triangle][0], shells.mesh.triangles[triangle][1]);
    if (patches.find(triangle) != patchOf[shells.shellOf[triangle]])
      shells.isWoundAlike[shells.shellOf[triangle]] = false;
  }
  forEachEdge(sides, [&](std::span<const Side> edge) {
    if (edge.size() == 2 &&
        (edge[0].runsForward != turns(edge[0].triangle)) != (edge[1].runsForward != turns(edge[1].triangle)))
      return;
    std::map<size_t, int> balances;
    for (const Side &side : edge)
      balances[shells.shellOf[side.triangle]] += side.runsForward != turns(side.triangle) ? 1 : -1;
    for (const auto [shell, balance] : balances)
      if (balance != 0)
        shells.isWoundAlike[shell] = false;
  });
}

} // namespace

Shells findShells(Mesh mesh) {
  std::vector<size_t> copies(mesh.triangles.size(), 1);
  mergeEqualVertices(mesh);
  mergeCopies(mesh, copies);
  std::vector<Side> sides = sortedSides(mesh);
  if (const std::vector<Side> open = openSides(sides); !open.empty()) {
    closeSeams(mesh, open);
    mergeCopies(mesh, copies);
    removeWalls(mesh, copies);
    sides = sortedSides(mesh);
  }
  if (mesh.triangles.empty())
    io::refuse("no face has three different corners");
  DisjointSets pieces = joinTriangles(mesh, sides);
  std::map<size_t, size_t> numbers;
  forEachEdge(sides, [&](std::span<const Side> edge) {
    const auto isOdd = [&](const Side &side) {
      return std::ranges::count(edge, pieces.find(side.triangle),
                                [&](const Side &other) { return pieces.find(other.triangle); }) %
                 2 !=
             0;
    };
    // All the pieces that end at an edge have been joined.
    if (edge.size() % 2 != 0)
      numbers[pieces.find(std::ranges::find_if(edge, isOdd)->triangle)] = Shells::kOpen;
  });
  Shells shells{.mesh = std::move(mesh), .count = 1};
  for (size_t triangle = 0; triangle < shells.mesh.triangles.size(); ++triangle) {
    const auto [number, isNew] = numbers.try_emplace(pieces.find(triangle), shells.count);
    shells.shellOf.push_back(number->second);
    shells.count += isNew;
  }
  windAlike(shells, sides);
  return shells;
}

} // namespace mote::geometry
