#include "runtime/geometry/Distances.h"

#include "runtime/formats/Text.h"

namespace mote::geometry {
namespace {

using Index = Lattice::Index;

constexpr int32_t kNoFoot = -1;
constexpr size_t kNoTriangle = SIZE_MAX;
constexpr int64_t kBlockSide = 4;

/// Gives each point the number of a foot on the surface.
class NearestFeet {
public:
  NearestFeet(const DistanceJob &job, const Work &work)
      : job(job), lattice(job.lattice), work(work), footOf(lattice.size(), kNoFoot) {}

  void searchBand() {
    const Bounds box = lattice.bounds(), &surface = job.surface.bounds;
    // What lies beyond the lattice can come in only through its faces.
    for (size_t axis = 0; axis < 3; ++axis) {
      const bool isFlat = lattice.counts[axis] == 1 && axis == 2;
      searchedFaces[axis] = {!isFlat && surface.low[axis] < box.low[axis] ? 0 : -1,
                             !isFlat && surface.high[axis] > box.high[axis] ? lattice.counts[axis] - 1 : -1};
    }
    std::vector<std::vector<std::pair<int64_t, Foot>>> found((lattice.counts[0] + kBlockSide - 1) /
                                                             kBlockSide);
    work.forEach(std::ssize(found), [&](int64_t slab) {
      for (int64_t row = 0; row < lattice.counts[1]; row += kBlockSide)
        for (int64_t column = 0; column < lattice.counts[2]; column += kBlockSide)
          searchBlock({slab * kBlockSide, row, column}, found[slab]);
    });
    for (auto &some : found)
      for (const auto &[position, foot] : std::exchange(some, {}))
        footOf[position] = add(foot);
  }

  /// Across a hole, the inside ends halfway between two points.
  void closeHoles() {
    lattice.forEachPoint([&](const Index &index) {
      for (size_t axis = 0; axis < 3; ++axis) {
        Index next = index;
        if (++next[axis] == lattice.counts[axis] || isInside(index) == isInside(next) ||
            distanceFrom(index) + distanceFrom(next) <= 1.01 * lattice.spacing[axis])
          continue;
        const int32_t middle = add({(lattice.at(index) + lattice.at(next)) * 0.5, kNoTriangle});
        for (const Index &end : {index, next})
          if (distanceFrom(end) > lattice.spacing[axis] / 2)
            footOf[lattice.positionOf(end)] = middle;
      }
    });
  }

  bool reach(const Bounds &box, double slack) const {
    return std::ranges::any_of(feet,
                               [&](const Foot &foot) { return box.reaches({foot.at, foot.at}, slack); });
  }

  void spreadAlong(size_t axis) {
    const size_t outer = axis == 0 ? 1 : 0, inner = axis == 2 ? 1 : 2;
    work.forEach(lattice.counts[axis] > 1 ? lattice.counts[outer] : 0, [&](int64_t slab) {
      std::vector<Parabola> parabolas;
      Index start{};
      for (start[outer] = slab; start[inner] < lattice.counts[inner]; ++start[inner])
        spreadOnLine(start, axis, parabolas);
    });
  }

  std::vector<double> signedDistances() const {
    // A point on the surface is neither inside nor outside by rounding.
    const double least = 1e-9 * std::ranges::max(lattice.spacing);
    std::vector<double> distances(lattice.size());
    work.forEach(lattice.counts[0], [&](int64_t slab) {
      for (Index index{slab, 0, 0}; index[1] < lattice.counts[1]; ++index[1])
        for (index[2] = 0; index[2] < lattice.counts[2]; ++index[2]) {
          const Point point = lattice.at(index);
          const Foot &foot = feet[footOf[lattice.positionOf(index)]];
          const bool isWholeTriangle = foot.triangle != kNoTriangle && !(job.contains && isInside(index));
          const double distance =
              length((isWholeTriangle ? nearestOnTriangle(point, job.surface.mesh.cornersOf(foot.triangle))
                                      : foot.at) -
                     point);
          distances[lattice.positionOf(index)] = distance < least  ? 0
                                                 : isInside(index) ? -distance
                                                                   : distance;
        }
    });
    return distances;
  }

private:
  /// A foot's squared distance from the points of a line: `(along - apex)^2 + height - apex^2`.
  struct Parabola {
    double apex, height;
    int32_t foot;
    double lowestFrom;
  };

  bool isInside(const Index &index) const {
    return !job.isInside.empty() && job.isInside[lattice.positionOf(index)];
  }

  double distanceFrom(const Index &index) const {
    const int32_t foot = footOf[lattice.positionOf(index)];
    return foot == kNoFoot ? INFINITY : length(feet[foot].at - lattice.at(index));
  }

  int32_t add(const Foot &foot) {
    if (feet.size() == INT32_MAX)
      io::refuse("more than {} cells are near the surface", INT32_MAX);
    feet.push_back(foot);
    return int32_t(feet.size() - 1);
  }

  /// Whether the inside ends at a foot, as seen from a point inside.
  bool isExposed(const Point &point, const Foot &foot) const {
    const double step = 1e-5 * job.surface.bounds.longestSide();
    const auto [a, b, c] = job.surface.mesh.cornersOf(foot.triangle);
    const bool isOnSurface = length(foot.at - point) < step;
    const Point away = isOnSurface ? cross(b - a, c - a) : foot.at - point;
    if (length(away) == 0)
      return false;
    const Point shift = away * (step / length(away));
    return !job.contains(foot.at + shift) || (isOnSurface && !job.contains(foot.at - shift));
  }

  void searchBlock(const Index &low, std::vector<std::pair<int64_t, Foot>> &found) const {
    Index last;
    for (size_t axis = 0; axis < 3; ++axis)
      last[axis] = std::min(low[axis] + kBlockSide, lattice.counts[axis]) - 1;
    const auto isOnFace = [&](const Index &index) {
      return std::ranges::any_of(std::array<size_t, 3>{0, 1, 2}, [&](size_t axis) {
        return index[axis] == searchedFaces[axis].first || index[axis] == searchedFaces[axis].second;
      });
    };
    const Point half = (lattice.at(last) - lattice.at(low)) * 0.5;
    const bool isNear = job.surface.mayBeWithin(lattice.at(low) + half, job.band + length(half));
    if (!isNear && !isOnFace(low) && !isOnFace(last))
      return;
    std::optional<Foot> guess;
    for (Index index = low; index[0] <= last[0]; ++index[0])
      for (index[1] = low[1]; index[1] <= last[1]; ++index[1])
        for (index[2] = low[2]; index[2] <= last[2]; ++index[2]) {
          if (!isNear && !isOnFace(index))
            continue;
          const Point point = lattice.at(index);
          const auto counts = [&](const Foot &foot) {
            return !job.contains || !isInside(index) || isExposed(point, foot);
          };
          if (const auto foot =
                  job.surface.findNearest(point, isOnFace(index) ? INFINITY : job.band, guess, counts))
            guess = found.emplace_back(lattice.positionOf(index), *foot).second;
        }
  }

  /// Each point gets the nearest of all the feet on its line, from their lower envelope (Felzenszwalb and
  /// Huttenlocher 2012).
  void spreadOnLine(Index index, size_t axis, std::vector<Parabola> &parabolas) {
    const Point start = lattice.at(index);
    parabolas.clear();
    for (index[axis] = 0; index[axis] < lattice.counts[axis]; ++index[axis])
      if (const int32_t foot = footOf[lattice.positionOf(index)];
          foot != kNoFoot && (parabolas.empty() || parabolas.back().foot != foot)) {
        const Point offset = feet[foot].at - start;
        parabolas.push_back({offset[axis], dot(offset, offset), foot});
      }
    const auto order = [](const Parabola &each) { return std::tie(each.apex, each.height, each.foot); };
    if (!std::ranges::is_sorted(parabolas, {}, order))
      std::ranges::sort(parabolas, {}, order);
    size_t kept = 0;
    for (Parabola next : parabolas) {
      if (kept > 0 && next.apex == parabolas[kept - 1].apex)
        continue;
      for (; kept > 0; --kept) {
        const Parabola &top = parabolas[kept - 1];
        next.lowestFrom = (next.height - top.height) / (2 * (next.apex - top.apex));
        if (next.lowestFrom > top.lowestFrom)
          break;
      }
      next.lowestFrom = kept > 0 ? next.lowestFrom : -INFINITY;
      parabolas[kept++] = next;
    }
    size_t lowest = 0;
    for (index[axis] = 0; kept > 0 && index[axis] < lattice.counts[axis]; ++index[axis]) {
      while (lowest + 1 < kept &&
             parabolas[lowest + 1].lowestFrom < double(index[axis]) * lattice.spacing[axis])
        ++lowest;
      footOf[lattice.positionOf(index)] = parabolas[lowest].foot;
    }
  }

  const DistanceJob &job;
  const Lattice &lattice;
  const Work &work;
  std::vector<Foot> feet;
  std::vector<int32_t> footOf;
  /// Per axis, the low and the high index at which every point is searched for, or -1.
  std::array<std::pair<int64_t, int64_t>, 3> searchedFaces;
};

} // namespace

std::vector<double> measureDistances(const DistanceJob &job, double reach, const Work &work) {
  NearestFeet feet(job, work);
  feet.searchBand();
  if (job.contains)
    feet.closeHoles();
  if (!feet.reach(job.lattice.bounds(), reach))
    return {};
  for (const size_t axis : {0, 1, 2})
    feet.spreadAlong(axis);
  return feet.signedDistances();
}

} // namespace mote::geometry
