// Where a large loop sums its patches until it ends. Patches overlap: in 3-D they take nearly three times the
// memory of the cells that they cover.
#pragma once

#include "runtime/fields/Patches.h"

namespace mote::runtime {

class PatchSums {
public:
  explicit PatchSums(Team &team) : team(team) {}

  /// The same patch, aimed at one of `grids()`.
  Patch redirect(const Patch &patch, int rank);
  /// An unbounded sparse grid for each list of columns that tiles add to.
  Grids grids() const { return sums; }

  /// Adds the sums to the grids that the patches were meant for, after clearing some, and forgets them.
  void deliver(PatchMerger &merger, Grids targets, std::span<const int> clears, bool shared);
  /// Gives back memory that has not been needed lately.
  void trim();

private:
  struct Route {
    abi::Tile toTarget, toSum;
    abi::Grid description;
    abi::GridView view{};
  };

  Team &team;
  std::vector<std::unique_ptr<Route>> routes;
  std::vector<std::unique_ptr<Grid>> sums;
};

} // namespace mote::runtime
