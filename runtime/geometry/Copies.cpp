#include "runtime/geometry/Copies.h"

#include "runtime/geometry/Edges.h"

#include <algorithm>
#include <map>
#include <utility>

namespace mote::geometry {
namespace {

void eraseUncounted(Mesh &mesh, std::vector<size_t> &copies) {
  size_t kept = 0;
  for (size_t triangle = 0; triangle < copies.size(); ++triangle)
    if (copies[triangle] > 0)
      mesh.triangles[kept++] = mesh.triangles[triangle];
  mesh.triangles.resize(kept);
  std::erase(copies, 0);
}

void mergeEqualTriangles(Mesh &mesh, std::vector<size_t> &copies) {
  std::vector<std::pair<std::array<size_t, 3>, size_t>> sorted;
  for (size_t triangle = 0; triangle < copies.size(); ++triangle)
    std::ranges::sort(sorted.emplace_back(mesh.triangles[triangle], triangle).first);
  std::ranges::sort(sorted);
  for (size_t rank = 0; rank < sorted.size(); ++rank) {
    const auto &[corners, triangle] = sorted[rank];
    if (corners[0] == corners[1] || corners[1] == corners[2])
      copies[triangle] = 0;
    else if (rank > 0 && corners == sorted[rank - 1].first)
      copies[triangle] += std::exchange(copies[sorted[rank - 1].second], 0);
  }
  eraseUncounted(mesh, copies);
}

struct Patch {
  std::vector<size_t> triangles;
  size_t copies = SIZE_MAX; ///< The least of its triangles'.
  /// The edges at which it ends, and meets other patches.
  std::vector<size_t> seams;
};

struct Patchwork {
  Patchwork(const Mesh &mesh, std::span<const size_t> copies) {
    const std::vector<Side> sides = sortedSides(mesh);
    DisjointSets groups = findPatches(mesh, sides);
    for (size_t triangle = 0; triangle < copies.size(); ++triangle) {
      Patch &patch = patches[groups.find(triangle)];
      patch.triangles.push_back(triangle);
      patch.copies = std::min(patch.copies, copies[triangle]);
    }
    forEachEdge(sides, [&](std::span<const Side> edge) {
      if (edge.size() <= 2)
        return;
      std::map<size_t, bool> endsHere;
      for (const Side &side : edge)
        endsHere[groups.find(side.triangle)] ^= true;
      std::vector<Patch *> &seam = seams.emplace_back();
      for (const auto [group, ends] : endsHere)
        if (ends)
          seam.emplace_back(&patches[group])->seams.push_back(seams.size() - 1);
    });
  }

  std::map<size_t, Patch> patches;
  std::vector<std::vector<Patch *>> seams;
};

/// A quad and its back, cut along different diagonals, are two patches on the same vertices.
void mergeEqualPatches(Mesh &mesh, std::vector<size_t> &copies) {
  std::map<std::vector<size_t>, const Patch *> byVertices;
  const Patchwork work(mesh, copies);
  for (const auto &[group, patch] : work.patches) {
    if (patch.seams.empty())
      continue;
    std::vector<size_t> vertices;
    for (const size_t triangle : patch.triangles)
      std::ranges::copy(mesh.triangles[triangle], std::back_inserter(vertices));
    std::ranges::sort(vertices);
    vertices.erase(std::ranges::unique(vertices).begin(), vertices.end());
    const auto [first, isNew] = byVertices.try_emplace(std::move(vertices), &patch);
    if (isNew || first->second->seams != patch.seams)
      continue;
    for (const size_t triangle : first->second->triangles)
      copies[triangle] += patch.copies;
    for (const size_t triangle : patch.triangles)
      copies[triangle] = 0;
  }
  eraseUncounted(mesh, copies);
}

} // namespace

void mergeCopies(Mesh &mesh, std::vector<size_t> &copies) {
  mergeEqualTriangles(mesh, copies);
  mergeEqualPatches(mesh, copies);
}

void removeWalls(Mesh &mesh, std::vector<size_t> &copies) {
  const Patchwork work(mesh, copies);
  std::vector<const Patch *> walls;
  const auto remove = [&](const Patch *patch) {
    if (copies[patch->triangles[0]] == 0)
      return;
    walls.push_back(patch);
    for (const size_t triangle : patch->triangles)
      copies[triangle] = 0;
  };
  std::vector<bool> isLevel(work.seams.size());
  for (size_t seam = 0; seam < work.seams.size(); ++seam) {
    const std::vector<Patch *> &patches = work.seams[seam];
    if (patches.size() <= 2)
      continue;
    const auto [least, most] = std::ranges::minmax(patches, {}, &Patch::copies);
    isLevel[seam] = least->copies == most->copies;
    for (const Patch *patch : patches)
      if (!isLevel[seam] && patch->copies == most->copies)
        remove(patch);
  }
  // Deep in a block of cubes, walls meet only walls.
  for (size_t next = 0; next < walls.size(); ++next)
    for (const size_t seam : walls[next]->seams)
      if (isLevel[seam]) {
        isLevel[seam] = false;
        std::ranges::for_each(work.seams[seam], remove);
      }
  eraseUncounted(mesh, copies);
}

} // namespace mote::geometry
