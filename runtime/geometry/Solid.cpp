#include "runtime/geometry/Solid.h"

#include "runtime/formats/Text.h"
#include "runtime/geometry/Edges.h"

#include <map>
#include <numbers>

namespace mote::geometry {
namespace {

/// Lines are moved by about this share of the mesh's size, so that none runs through an edge just because the
/// mesh and the lattice have round numbers. Closer faces count as one.
constexpr double kNudge = 1e-6;
constexpr int kAttempts = 4, kObliqueLines = 16;
constexpr size_t kMaxOverlap = 64;

/// Spread evenly over half a sphere.
Point obliqueDirection(int number) {
  const double height = (number + 0.5) / kObliqueLines, radius = std::sqrt(1 - height * height);
  const double angle = 1 + 2 * std::numbers::pi * std::numbers::phi * number;
  return {{radius * std::cos(angle), radius * std::sin(angle), height}};
}

} // namespace

Solid::Solid(Mesh mesh)
    : shells(findShells(std::move(mesh))), scene(shells.mesh),
      hasOpenShell(std::ranges::count(shells.shellOf, Shells::kOpen) > 0), signs(shells.count, 1) {
  if (shells.count + hasOpenShell > 2)
    findCavities();
}

void Solid::forEachStretch(const Point &through, const Point &direction,
                           runtime::FunctionRef<void(const Stretch &)> visit) const {
  std::vector<Scene::Crossing> crossings;
  std::map<size_t, int> windings;
  // Where a shell passes through itself, it winds twice around a point.
  const auto pass = [&](const Scene::Crossing &crossing) {
    const size_t shell = shells.shellOf[crossing.triangle];
    int &winding = windings[shell];
    winding =
        shell == Shells::kOpen || shells.isWoundAlike[shell] ? winding + crossing.step : int(winding == 0);
    return std::pair(shell, winding);
  };
  // A line that does not leave all the closed shells again has met an edge.
  const auto isLeft = [](const auto &shell) { return shell.first == Shells::kOpen || shell.second == 0; };
  for (int attempt = 1; attempt <= kAttempts && (attempt == 1 || !std::ranges::all_of(windings, isLeft));
       ++attempt) {
    const Point nudge =
        Point{{std::numbers::inv_pi * attempt, std::numbers::ln2 / attempt, std::numbers::sqrt2}} *
        (kNudge * scene.bounds.longestSide());
    scene.findCrossings(through + nudge - direction * dot(nudge, direction), direction, crossings);
    windings.clear();
    std::ranges::for_each(crossings, pass);
  }

  const int whole = windings.contains(Shells::kOpen) ? windings[Shells::kOpen] : 0;
  windings.clear();
  std::vector<size_t> inside;
  int before = 0;
  Stretch stretch{.from = -INFINITY};
  const auto visitUpTo = [&](double end) {
    stretch.to = end;
    stretch.shells = inside;
    stretch.vote = int(before != 0) + int(before != whole) - 1;
    visit(stretch);
    stretch.from = end;
  };
  for (const Scene::Crossing &crossing : crossings) {

    visitUpTo(crossing.along);
    const auto [shell, winding] = pass(crossing);
    const auto place = std::ranges::lower_bound(inside, shell);
    if (shell == Shells::kOpen) {
      before = winding;
    } else if (place == inside.end() || *place != shell) {
      inside.insert(place, shell);
      stretch.layers += signs[shell];
    } else if (winding == 0) {
      inside.erase(place);
      stretch.layers -= signs[shell];
    }
    if (shell != Shells::kOpen && std::abs(winding) > 1)
      passesThroughItself.store(true, std::memory_order_relaxed);
  }
  inside.clear();
  stretch.layers = 0;
  visitUpTo(INFINITY);
}

/// A shell's *hosts* hold all of it, as far as lines past the corners of its triangles can tell. It is one of
/// them.
std::vector<size_t> Solid::findHosts(size_t shell, std::span<const size_t> triangles) const {
  constexpr size_t kMostTriangles = 2000;
  std::vector<size_t> hosts;
  const auto narrowDown = [&](const Stretch &stretch) {
    if (stretch.shells.size() > kMaxOverlap)
      io::refuse("more than {} shells overlap in one place", kMaxOverlap);
    const auto mayHold = [&](size_t host) {
      return host == Shells::kOpen ? stretch.vote >= 0 : std::ranges::binary_search(stretch.shells, host);
    };
    if (!mayHold(shell) || (shell == Shells::kOpen && stretch.vote == 0) ||
        stretch.to - stretch.from < kNudge * scene.bounds.longestSide())
      return;
    if (hosts.empty()) {
      hosts.assign(stretch.shells.begin(), stretch.shells.end());
      if (stretch.vote > 0)
        hosts.push_back(Shells::kOpen);
    }
    std::erase_if(hosts, std::not_fn(mayHold));
  };
  for (size_t number = 0; number < triangles.size() && hosts.size() != 1;
       number += 1 + triangles.size() / kMostTriangles) {
    const std::array<Point, 3> corners = shells.mesh.cornersOf(triangles[number]);
    const Point normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
    for (size_t corner = 0; corner < 3 && length(normal) > 0; ++corner)
      forEachStretch(corners[corner] * 0.98 + corners[(corner + 1) % 3] * 0.013 +
                         corners[(corner + 2) % 3] * 0.007,
                     normal * (1 / length(normal)), narrowDown);
  }
  return hosts;
}

/// Solids and cavities alternate from the outside in.
void Solid::findCavities() {
  std::vector<std::vector<size_t>> triangles(shells.count), hosts;
  for (size_t triangle = 0; triangle < shells.shellOf.size(); ++triangle)
    triangles[shells.shellOf[triangle]].push_back(triangle);
  for (size_t shell = 0; shell < shells.count; ++shell)
    hosts.push_back(findHosts(shell, triangles[shell]));
  std::vector<size_t> order = identity(shells.count), depths(shells.count);
  std::ranges::sort(order, {}, [&](size_t shell) { return hosts[shell].size(); });
  for (const size_t shell : order) {
    for (const size_t host : hosts[shell])
      if (hosts[host].size() < hosts[shell].size())
        depths[shell] = std::max(depths[shell], depths[host] + 1);
    signs[shell] = depths[shell] % 2 ? -1 : 1;
  }
}

bool Solid::isInside(const Point &point, int layers, int votes) const {
  const bool ifHeld = layers + signs[Shells::kOpen] > 0, ifNot = layers > 0;
  if (ifHeld != ifNot && std::abs(votes) < 2)
    for (int line = 0; line < kObliqueLines; ++line)
      forEachStretch(point, obliqueDirection(line), [&](const Stretch &stretch) {
        votes += stretch.from <= 0 && stretch.to > 0 ? stretch.vote : 0;
      });
  return votes > 0 ? ifHeld : ifNot;
}

bool Solid::contains(const Point &point) const {
  int layers = 0, votes = 0;
  for (size_t axis = hasOpenShell ? 0 : 2; axis < 3; ++axis)
    forEachStretch(point, unitAlong(axis), [&](const Stretch &stretch) {
      if (stretch.from <= 0 && stretch.to > 0) {
        layers = stretch.layers;
        votes += stretch.vote;
      }
    });
  return hasOpenShell ? isInside(point, layers, votes) : layers > 0;
}

template <class Visit>
void Solid::alongLattice(const Lattice &lattice, const Lattice::Index &start, size_t axis,
                         Visit visit) const {
  const auto indexAt = [&](double along) {
    return int64_t(std::clamp(std::ceil(along / lattice.spacing[axis]), 0.0, double(lattice.counts[axis])));
  };
  forEachStretch(lattice.at(start), unitAlong(axis), [&](const Stretch &stretch) {
    if (indexAt(stretch.from) < indexAt(stretch.to))
      visit(stretch, indexAt(stretch.from), indexAt(stretch.to));
  });
}

std::vector<Solid::Run> Solid::runsInside(const Lattice &lattice, const Work &work) const {
  const auto [slabs, rows, columns] = lattice.counts;
  std::vector<int8_t> votes;
  if (hasOpenShell) {
    io::checkFitsInMemory(double(lattice.size()));
    votes.resize(lattice.size());
    for (const size_t axis : {0, 1})
      work.forEach(lattice.counts[1 - axis], [&](int64_t across) {
        for (int64_t column = 0; column < columns; ++column) {
          Lattice::Index index{0, 0, column};
          index[1 - axis] = across;
          alongLattice(lattice, Lattice::Index(index), axis,
                       [&](const Stretch &stretch, int64_t first, int64_t end) {
                         for (index[axis] = first; index[axis] < end; ++index[axis])
                           votes[lattice.positionOf(index)] += int8_t(stretch.vote);
                       });
        }
      });
  }

  std::vector<std::vector<Run>> bySlab(slabs);
  work.forEach(slabs, [&](int64_t slab) {
    for (int64_t row = 0; row < rows; ++row)
      alongLattice(lattice, {slab, row, 0}, 2, [&](const Stretch &stretch, int64_t first, int64_t end) {
        std::vector<Run> &runs = bySlab[slab];
        const auto add = [&](int64_t from, int64_t to) {
          if (!runs.empty() && runs.back().first[1] == row && runs.back().end == from)
            runs.back().end = to;
          else
            runs.push_back({{slab, row, from}, to});
        };
        if (!hasOpenShell && stretch.layers > 0)
          add(first, end);
        for (Lattice::Index index{slab, row, first}; hasOpenShell && index[2] < end; ++index[2])
          if (isInside(lattice.at(index), stretch.layers, votes[lattice.positionOf(index)] + stretch.vote))
            add(index[2], index[2] + 1);
      });
  });
  std::vector<Run> runs;
  for (const std::vector<Run> &some : bySlab)
    runs.insert(runs.end(), some.begin(), some.end());
  return runs;
}

} // namespace mote::geometry
