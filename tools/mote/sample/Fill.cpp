// A ray runs along z through each column of the lattice. Whether it meets a triangle is decided in integers,
// as if the ray were moved by a tiny step, so one through an edge or a vertex is never counted twice or
// missed.
#include "tools/mote/sample/Fill.h"

#include "runtime/formats/Text.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace mote::tool {
namespace {

using io::refuse;
using Wide = __int128;
using Snapped = std::array<int64_t, 2>;

constexpr int64_t kMaxPoints = 100'000'000, kMaxPointsPerAxis = 1'000'000, kMaxCrossings = 4 * kMaxPoints;
constexpr int64_t kStepsPerSpacing = 1 << 24;
constexpr double kCoarseRaysPerAxis = 128;

/// A triangle in the lattice's units, in which point (i, j, k) lies at (i, j, k). It runs anticlockwise in x,
/// y.
struct Facet {
  std::array<Snapped, 3> corners;
  std::array<double, 3> heights;
  size_t shell = 0;
  int step = 1; ///< Or -1, if it had to be turned over.
  int64_t firstRow = 0, lastRow = 0;
};

struct Crossing {
  int64_t column = 0;
  double height = 0;
  size_t shell = 0;
  int step = 0;
};

/// A stretch of a ray, and the shells that it is inside, in ascending order.
struct Stretch {
  int64_t column = 0, row = 0;
  double from = 0, to = 0;
  const std::vector<size_t> &shells;
};

Wide twiceArea(Snapped a, Snapped b, Snapped c) {
  return static_cast<Wide>(b[0] - a[0]) * (c[1] - a[1]) - static_cast<Wide>(b[1] - a[1]) * (c[0] - a[0]);
}

double inSpacings(int64_t steps) { return static_cast<double>(steps) / kStepsPerSpacing; }
int64_t ceiling(double value) { return static_cast<int64_t>(std::ceil(value)); }

std::optional<double> heightAt(const Facet &facet, Snapped ray) {
  std::array<double, 3> weights{};
  for (size_t corner = 0; corner < 3; ++corner) {
    const Snapped a = facet.corners[(corner + 1) % 3], b = facet.corners[(corner + 2) % 3];
    const Wide area = twiceArea(a, b, ray);
    // A ray on an edge is moved in x, and far less in y.
    if (area < 0 || (area == 0 && (a[1] != b[1] ? a[1] < b[1] : a[0] > b[0])))
      return std::nullopt;
    weights[corner] = static_cast<double>(area);
  }
  const auto &[z0, z1, z2] = facet.heights;
  return z0 + (weights[1] * (z1 - z0) + weights[2] * (z2 - z0)) / (weights[0] + weights[1] + weights[2]);
}

void addCrossings(const Facet &facet, int64_t row, std::vector<Crossing> &crossings) {
  const int64_t y = row * kStepsPerSpacing;
  double left = INFINITY, right = -INFINITY;
  for (size_t corner = 0; corner < 3; ++corner) {
    const Snapped a = facet.corners[corner], b = facet.corners[(corner + 1) % 3];
    if (a[1] == b[1] || y < std::min(a[1], b[1]) || y > std::max(a[1], b[1]))
      continue;
    const double x =
        inSpacings(a[0]) + inSpacings(b[0] - a[0]) * inSpacings(y - a[1]) / inSpacings(b[1] - a[1]);
    left = std::min(left, x);
    right = std::max(right, x);
  }
  for (int64_t column = ceiling(left) - 1; column <= ceiling(right); ++column)
    if (const auto height = heightAt(facet, {column * kStepsPerSpacing, y}))
      crossings.push_back({column, *height, facet.shell, facet.step});
}

/// The rays of one lattice through a mesh.
class Rays {
public:
  Rays(const Shells &shells, const Point &low, double spacing)
      : isWoundAlike(shells.isWoundAlike), signs(shells.count, 1) {
    for (size_t triangle = 0; triangle < shells.mesh.triangles.size(); ++triangle) {
      Facet facet{.shell = shells.shellOf[triangle]};
      for (size_t corner = 0; corner < 3; ++corner) {
        const Point &vertex = shells.mesh.vertices[shells.mesh.triangles[triangle][corner]];
        const auto along = [&](size_t axis) { return (vertex[axis] - low[axis]) / spacing - 0.5; };
        facet.corners[corner] = {std::llround(along(0) * kStepsPerSpacing),
                                 std::llround(along(1) * kStepsPerSpacing)};
        facet.heights[corner] = std::round(along(2) * kStepsPerSpacing) / kStepsPerSpacing;
      }
      add(facet);
    }
    std::ranges::sort(facets, {}, &Facet::firstRow);
    if (shells.count > 1)
      findCavities();
  }

  void forEachInside(const std::function<void(const Stretch &)> &visit) const {
    forEachStretch([&](const Stretch &stretch) {
      int layers = 0;
      for (const size_t shell : stretch.shells)
        layers += signs[shell];
      if (layers > 0)
        visit(stretch);
    });
  }

  size_t cavities() const { return std::ranges::count(signs, -1); }

private:
  void add(Facet facet) {
    auto &[a, b, c] = facet.corners;
    const Wide area = twiceArea(a, b, c);
    if (area < 0) {
      facet.step = -1;
      std::swap(b, c);
      std::swap(facet.heights[1], facet.heights[2]);
    }
    facet.firstRow = ceiling(inSpacings(std::min({a[1], b[1], c[1]})));
    facet.lastRow = ceiling(inSpacings(std::max({a[1], b[1], c[1]}))) - 1;
    if (area == 0 || facet.lastRow < facet.firstRow)
      return;
    work += std::abs(static_cast<double>(area)) / (2.0 * kStepsPerSpacing * kStepsPerSpacing) +
            static_cast<double>(facet.lastRow - facet.firstRow);
    if (work > kMaxCrossings)
      refuse("the lattice's lines would cross the surface more than {} times; raise --spacing",
             kMaxCrossings);
    facets.push_back(facet);
  }

  /// One row at a time, so that memory does not grow with the number of rays.
  void forEachStretch(const std::function<void(const Stretch &)> &visit) const {
    std::vector<const Facet *> active;
    std::vector<Crossing> crossings;
    std::vector<size_t> inside;
    // Where a shell passes through itself, it winds twice around a point.
    std::vector<int> windings(signs.size());
    auto next = facets.begin();
    for (int64_t row = 0; next != facets.end() || !active.empty(); ++row) {
      for (; next != facets.end() && next->firstRow <= row; ++next)
        active.push_back(&*next);
      crossings.clear();
      for (const Facet *facet : active)
        addCrossings(*facet, row, crossings);
      std::erase_if(active, [&](const Facet *facet) { return facet->lastRow == row; });
      std::ranges::sort(crossings, {}, [](const Crossing &c) { return std::pair(c.column, c.height); });
      double from = 0;
      for (const auto &[column, height, shell, step] : crossings) {
        if (!inside.empty() && height > from)
          visit({column, row, from, height, inside});
        int &winding = windings[shell];
        const bool wasInside = winding != 0;
        winding = isWoundAlike[shell] ? winding + step : !wasInside;
        if (!wasInside)
          inside.insert(std::ranges::lower_bound(inside, shell), shell);
        else if (winding == 0)
          inside.erase(std::ranges::lower_bound(inside, shell));
        from = height;
      }
    }
  }

  /// A shell's *hosts* hold every stretch that it holds. Solids and cavities alternate from the outside in.
  void findCavities() {
    constexpr size_t kMaxOverlap = 64;
    std::vector<std::vector<size_t>> hosts(signs.size());
    forEachStretch([&](const Stretch &stretch) {
      if (stretch.shells.size() > kMaxOverlap)
        refuse("more than {} shells overlap in one place", kMaxOverlap);
      // Faces that coincide leave slivers, by rounding.
      if (stretch.to - stretch.from < 1e-4)
        return;
      for (const size_t shell : stretch.shells) {
        if (hosts[shell].empty())
          hosts[shell] = stretch.shells;
        std::erase_if(hosts[shell],
                      [&](size_t host) { return !std::ranges::binary_search(stretch.shells, host); });
      }
    });
    std::vector<size_t> order(signs.size()), depths(signs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t shell) { return hosts[shell].size(); });
    for (const size_t shell : order) {
      for (const size_t host : hosts[shell])
        if (hosts[host].size() < hosts[shell].size())
          depths[shell] = std::max(depths[shell], depths[host] + 1);
      signs[shell] = depths[shell] % 2 ? -1 : 1;
    }
  }

  std::vector<Facet> facets;
  const std::vector<bool> &isWoundAlike;
  std::vector<int> signs; ///< Per shell: 1 for a solid and -1 for a cavity.
  double work = 0;
};

/// From a few rays, so that a spacing that is far too fine is refused at once.
double estimateVolume(const Shells &shells, const Bounds &bounds) {
  const double spacing = bounds.longestSide() / kCoarseRaysPerAxis;
  double length = 0;
  Rays(shells, bounds.low, spacing).forEachInside([&](const Stretch &inside) {
    length += inside.to - inside.from;
  });
  return length * std::pow(spacing, 3);
}

[[noreturn]] void refuseAsTooFine(double spacing, double volume) {
  refuse("a spacing of {:g} gives about {:.2g} particles, and the limit is {}; raise --spacing", spacing,
         volume / std::pow(spacing, 3), kMaxPoints);
}

} // namespace

Filling fill(const Shells &shells, double spacing) {
  const Bounds bounds(shells.mesh);
  const double side = bounds.longestSide();
  const double volume = std::pow(side / spacing, 3) > kMaxPoints ? estimateVolume(shells, bounds) : 0;
  if (volume > 2 * kMaxPoints * std::pow(spacing, 3))
    refuseAsTooFine(spacing, volume);
  if (side / spacing > kMaxPointsPerAxis)
    refuse("the mesh is {:g} long, more than {} spacings; raise --spacing", side, kMaxPointsPerAxis);

  const Rays rays(shells, bounds.low, spacing);
  int64_t count = 0;
  rays.forEachInside([&](const Stretch &inside) {
    if ((count += ceiling(inside.to) - ceiling(inside.from)) > kMaxPoints)
      refuseAsTooFine(spacing, std::max(volume, static_cast<double>(count) * std::pow(spacing, 3)));
  });
  if (count == 0)
    refuse("no point of a lattice with spacing {:g} is inside the mesh, which is {:g} by {:g} by {:g}; lower "
           "--spacing",
           spacing, bounds.high[0] - bounds.low[0], bounds.high[1] - bounds.low[1],
           bounds.high[2] - bounds.low[2]);
  // The points, and their copy on the way to a file.
  io::checkFitsInMemory(2.0 * sizeof(Point) * static_cast<double>(count));

  Filling filling{.cavities = rays.cavities()};
  filling.points.reserve(count);
  const auto at = [&](size_t axis, int64_t index) {
    return bounds.low[axis] + (static_cast<double>(index) + 0.5) * spacing;
  };
  rays.forEachInside([&](const Stretch &inside) {
    for (int64_t layer = ceiling(inside.from); layer < ceiling(inside.to); ++layer)
      filling.points.push_back({at(0, inside.column), at(1, inside.row), at(2, layer)});
  });
  return filling;
}

} // namespace mote::tool
