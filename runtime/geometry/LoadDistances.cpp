#include "runtime/geometry/LoadDistances.h"

#include "runtime/formats/Text.h"
#include "runtime/geometry/Distances.h"
#include "runtime/geometry/Edges.h"
#include "runtime/geometry/HeightMap.h"
#include "runtime/geometry/Solid.h"

#include <fmt/ranges.h>

namespace mote::geometry {
namespace {

using io::refuse;

/// In cells: enough for three layers of wall particles, and for the gradient at the third.
constexpr double kExactBand = 4;

/// From a file's coordinates to the grid's, and back.
class Transform {
public:
  /// `axes` says along which axis each of the file's coordinates runs.
  Transform(const abi::Placement &placement, std::array<size_t, 3> axes) : offset{placement.offset} {
    for (size_t from = 0; from < 3; ++from)
      for (size_t to = 0; to < 3; ++to)
        columns[from][to] = placement.rotation[to][axes[from]] * placement.scale[axes[from]];
    volume = dot(columns[0], cross(columns[1], columns[2]));
    if (!std::isnormal(volume) || !std::isfinite(length(offset)))
      refuse("`scale`, `rotation` and `offset` must be finite, and must not flatten the surface");
  }

  Point operator()(const Point &point) const {
    const Point moved = columns[0] * point[0] + columns[1] * point[1] + columns[2] * point[2] + offset;
    if (!(length(moved) <= 2 * kMaxCoordinate))
      refuse("`scale` and `offset` put a vertex beyond {:g}", kMaxCoordinate);
    return moved;
  }
  Mesh operator()(Mesh mesh) const {
    std::ranges::transform(mesh.vertices, mesh.vertices.begin(), *this);
    return mesh;
  }
  Point undo(const Point &point) const {
    const Point from = point - offset;
    return Point{{dot(from, cross(columns[1], columns[2])), dot(from, cross(columns[2], columns[0])),
                  dot(from, cross(columns[0], columns[1]))}} *
           (1 / volume);
  }

private:
  std::array<Point, 3> columns;
  Point offset;
  double volume;
};

Bounds mapCorners(const Bounds &box, auto map) {
  Bounds mapped;
  for (int corner = 0; corner < 8; ++corner)
    mapped.include(map(Point{{(corner & 1 ? box.high : box.low)[0], (corner & 2 ? box.high : box.low)[1],
                              (corner & 4 ? box.high : box.low)[2]}}));
  return mapped;
}

void addWall(Mesh &mesh, Point from, Point to, double halfHeight) {
  const size_t first = mesh.vertices.size();
  for (const Point &end : {from, to})
    for (const double height : {-halfHeight, halfHeight})
      mesh.vertices.push_back({{end[0], end[1], height}});
  mesh.triangles.push_back({first, first + 2, first + 3});
  mesh.triangles.push_back({first, first + 3, first + 1});
}

/// Upright walls through the lines along which the plane z = 0 cuts a mesh.
Mesh sectionOf(const Mesh &mesh, double halfHeight) {
  Mesh walls;
  for (size_t triangle = 0; triangle < mesh.triangles.size(); ++triangle) {
    const std::array<Point, 3> corners = mesh.cornersOf(triangle);
    std::vector<Point> ends;
    for (size_t side = 0; side < 3; ++side)
      if (const Point &a = corners[side], &b = corners[(side + 1) % 3]; (a[2] > 0) != (b[2] > 0))
        ends.push_back(a + (b - a) * (a[2] / (a[2] - b[2])));
    if (!ends.empty())
      addWall(walls, ends[0], ends[1], halfHeight);
  }
  return walls;
}

/// Makes sure that the plane z = 0 passes through a mesh that it only touches. A flat mesh becomes a prism.
Mesh centreOnPlane(Mesh mesh) {
  const Bounds box = mesh.bounds();
  const double margin = 1e-5 * box.longestSide();
  if (box.low[2] > margin || box.high[2] < -margin)
    return mesh;
  if (box.high[2] - box.low[2] > 2 * margin) {
    const double plane = std::clamp(0.0, box.low[2] + margin, box.high[2] - margin);
    for (Point &vertex : mesh.vertices)
      vertex[2] -= plane;
    return mesh;
  }
  const Mesh flat = findShells(std::move(mesh)).mesh;
  Mesh prism;
  for (const double height : {-box.longestSide(), box.longestSide()}) {
    const size_t first = prism.vertices.size();
    for (const Point &vertex : flat.vertices)
      prism.vertices.push_back({{vertex[0], vertex[1], height}});
    for (const auto &[a, b, c] : flat.triangles)
      prism.triangles.push_back({first + a, first + b, first + c});
  }
  forEachEdge(sortedSides(flat), [&](std::span<const Side> edge) {
    if (edge.size() % 2 != 0)
      addWall(prism, flat.vertices[edge[0].ends.first], flat.vertices[edge[0].ends.second],
              box.longestSide());
  });
  return prism;
}

class Loader {
public:
  Loader(const abi::Placement &placement, const abi::Grid &grid, const Work &work)
      : placement(placement), grid(grid), work(work), rank(grid.shape.size()) {
    for (size_t axis = 0; axis < 3; ++axis) {
      lattice.spacing[axis] = grid.spacingAlong(axis < rank ? axis : 0);
      lattice.first[axis] = axis < rank ? double(grid.origin[axis]) * lattice.spacing[axis] : 0;
      lattice.counts[axis] = axis < rank ? grid.shape[axis] : 1;
      if (!(lattice.spacing[axis] > 0 && lattice.spacing[axis] < kMaxCoordinate))
        refuse("the spacing of grid `{}` is {}, which is no length", grid.name, lattice.spacing[axis]);
    }
    if (!(placement.thickness >= 0 && placement.thickness < kMaxCoordinate))
      refuse("`thickness` is {}, which is no length", placement.thickness);
    if (!(placement.up >= 0 && placement.up < double(rank)))
      refuse("the grid has no axis {} to point up", placement.up);
    io::checkFitsInMemory(double(lattice.size()) * 2 * sizeof(double));
  }

  std::vector<double> fromMesh(Mesh given) const {
    Mesh mesh = Transform(placement, {0, 1, 2})(std::move(given));
    const Bounds box = mesh.bounds();
    if (!box.reaches(lattice.bounds(), reach()))
      refuseAsMissing(box);
    if (rank == 2)
      mesh = centreOnPlane(std::move(mesh));
    if (placement.thickness > 0)
      return measure(mesh, box, {}, nullptr);

    const Solid solid(std::move(mesh));
    std::vector<bool> isInside(lattice.size());
    const std::vector<Solid::Run> runs = solid.runsInside(lattice, work);
    for (const auto &[first, end] : runs)
      std::fill_n(isInside.begin() + lattice.positionOf(first), end - first[2], true);
    std::vector<double> distances = measure(solid.surface().mesh, box, std::move(isInside), &solid);
    if (runs.empty() && solid.isOpen())
      refuse("the mesh is open, and encloses no cell; `thickness` makes a solid sheet of it");
    return distances;
  }

  std::vector<double> fromHeights(const HeightMap &map) const {
    const auto up = size_t(placement.up);
    const Transform place(placement, {up == 0 ? 1U : 0U, up == 2 ? 1U : 2U, up});
    const Bounds box = mapCorners(map.bounds(), place),
                 needed =
                     mapCorners(lattice.bounds(), [&](const Point &corner) { return place.undo(corner); });
    if (!box.reaches(lattice.bounds(), reach()))
      refuseAsMissing(box);
    std::vector<bool> isInside;
    lattice.forEachPoint([&](const Lattice::Index &index) {
      const Point point = place.undo(lattice.at(index));
      const double height = map.heightAt(point[0], point[1]);
      if (std::isnan(height))
        refuse("the map has no height at ({:g}, {:g}), which grid `{}` covers; fill the gap, or move the "
               "grid",
               point[0], point[1], grid.name);
      isInside.push_back(point[2] < height);
    });
    const double margin = needed.longestSide() + std::max(map.spacing[0], map.spacing[1]);
    return measure(place(map.toMesh(margin)), box,
                   placement.thickness > 0 ? std::vector<bool>() : std::move(isInside), nullptr);
  }

private:
  double reach() const { return std::ranges::max(lattice.spacing) + placement.thickness / 2; }

  [[noreturn]] void refuseAsMissing(const Bounds &surface) const {
    const auto spell = [](const Bounds &box, size_t axes) {
      return fmt::format("from ({:g}) to ({:g})", fmt::join(std::span(box.low).first(axes), ", "),
                         fmt::join(std::span(box.high).first(axes), ", "));
    };
    refuse("the surface misses grid `{}`: it reaches {}, and the grid {}{}; check `scale`, `offset` and the "
           "grid's `spacing`",
           grid.name, spell(surface, 3), spell(lattice.bounds(), rank), rank == 2 ? " at z = 0" : "");
  }

  std::vector<double> measure(const Mesh &whole, const Bounds &box, std::vector<bool> isInside,
                              const Solid *solid) const {
    const Mesh section = rank == 2 ? sectionOf(whole, lattice.spacing[0]) : Mesh();
    const Mesh &mesh = rank == 2 ? section : whole;
    if (mesh.triangles.empty())
      refuseAsMissing(box);
    std::optional<Scene> ownScene;
    DistanceJob job{solid && rank == 3 ? solid->surface() : ownScene.emplace(mesh), lattice,
                    kExactBand * std::ranges::max(lattice.spacing) + placement.thickness / 2,
                    std::move(isInside)};
    if (solid && solid->mayHideFaces())
      job.contains = [&](const Point &point) { return solid->contains(point); };
    std::vector<double> distances = measureDistances(job, reach(), work);
    if (distances.empty())
      refuseAsMissing(box);
    for (double &distance : distances)
      distance -= placement.thickness / 2;
    return distances;
  }

  const abi::Placement &placement;
  const abi::Grid &grid;
  const Work &work;
  size_t rank;
  Lattice lattice{};
};

} // namespace

std::vector<double> decodeDistances(std::string_view bytes, std::string_view ending,
                                    const abi::Placement &placement, const abi::Grid &grid,
                                    const Work &work) {
  const Loader loader(placement, grid, work);
  return isMeshEnding(ending) ? loader.fromMesh(readMesh(bytes, ending))
                              : loader.fromHeights(readHeightMap(bytes, ending));
}

std::vector<double> loadDistances(const std::filesystem::path &path, const abi::Placement &placement,
                                  const abi::Grid &grid, const Work &work) {
  const std::string bytes = io::readWholeFile(path);
  try {
    return decodeDistances(bytes, io::lowercase(path.extension().string()), placement, grid, work);
  } catch (const io::FormatError &error) {
    refuse("cannot load distances from {}: {}", path.string(), error.what());
  }
}

} // namespace mote::geometry
