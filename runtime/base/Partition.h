// Divides space among the ranks, into stretches of a Morton curve. No result depends on it.
#pragma once

#include "runtime/base/Box.h"
#include "runtime/base/Ranks.h"

namespace mote::runtime {

/// Cells per axis of a *brick*, the piece of space that the curve takes in one go. Its rows are long, so that
/// sweeps stream through memory.
inline int64_t brickSide(int axes, int axis) {
  constexpr int64_t kBinsPerRow = 16;
  return abi::binSide(axes) * (axis + 1 == axes ? kBinsPerRow : 1);
}

class Partition {
public:
  using Pointer = std::shared_ptr<const Partition>;
  struct Load {
    Index place;
    double work;
  };

  /// Each rank brings the loads that it has. With `Ranks::alone()`, they are all.
  static Pointer balance(Ranks &ranks, int parts, int axes, std::vector<Load> loads);

  /// The curve's order. A place that is no lower on any axis does not come earlier.
  static bool precedes(int axes, const Index &first, const Index &second) {
    // A distance counts alike on all axes, so that large stretches are about cubic.
    constexpr int64_t kLift = int64_t{1} << 40;
    uint64_t highest = 0;
    int deciding = axes - 1;
    for (int axis = 0; axis < axes; ++axis) {
      const uint64_t differing = ((first[axis] + kLift) ^ (second[axis] + kLift)) & -brickSide(axes, axis);
      if (highest < differing && highest < (highest ^ differing)) {
        highest = differing;
        deciding = axis;
      }
    }
    return first[deciding] != second[deciding] ? first[deciding] < second[deciding] : first < second;
  }

  int rank() const { return axes; }
  int ownerOf(const Index &place) const {
    const auto isBefore = [&](const Index &a, const Index &b) { return precedes(axes, a, b); };
    return int(std::ranges::upper_bound(cuts, place, isBefore) - cuts.begin());
  }
  bool gives(int rank, const Index &place) const {
    return rank <= std::ssize(cuts) && (rank == 0 || !precedes(axes, place, cuts[rank - 1])) &&
           (rank == std::ssize(cuts) || precedes(axes, place, cuts[rank]));
  }

private:
  int axes = 0;
  /// Where the ranks from 1 on start. The last ones may have nothing.
  std::vector<Index> cuts;
};

} // namespace mote::runtime
