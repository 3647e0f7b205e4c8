// Where a loop sums its patches until it ends, if they cannot go straight to their grids. Patches
// overlap: in 3-D they take nearly three times the memory of the cells that they cover.
#pragma once

#include "runtime/cpu/tiles/Patches.h"

#include <deque>

namespace mote::runtime {

class PatchSums {
public:
  PatchSums(Grids targets, Team &team) : targets(targets), team(team) {}

  /// The same patch, aimed at `grids()`. With `wide`, those sum an f32 patch in f64.
  Patch redirect(const Patch &patch, bool wide);
  /// Sparse grids with the bounds and boundaries of those that they stand for.
  Grids grids() const { return sums; }

  /// Adds the sums to the grids that the patches were meant for, and forgets them.
  void deliver(PatchMerger &merger, bool shared);
  /// Gives back memory that has not been needed lately.
  void trim();
  /// Drops the sums, which have the bounds that their grids had.
  void forget();

private:
  /// What belongs to one of `sums`.
  struct Sum {
    abi::Tile toTarget;
    abi::Grid description;
    abi::GridView view{};
  };
  struct Route {
    std::vector<abi::GridColumn> columns;
    bool wide;
    abi::Tile toSums;
  };

  const abi::Tile &addRoute(const abi::Tile &tile, bool wide);
  void addSum(abi::Scalar type, std::span<abi::GridColumn> columns);

  Grids targets;
  Team &team;
  std::deque<Route> routes;
  std::deque<Sum> details;
  std::vector<std::unique_ptr<Grid>> sums;
  /// The sums that this loop has added to, in that order. Their numbers depend on the loops before it.
  std::vector<int> used;
};

} // namespace mote::runtime
