// Decides which rank gets which part of space. Grids that loops use at the same indices, and the sets that
// are binned on them, form a *territory* and share a partition. That follows the work, which is judged by the
// loops' costs.
#pragma once

#include "runtime/ranks/LoopNeeds.h"

namespace mote::runtime {

class Territories {
public:
  Territories(World &world, const SplitGrids &grids);

  Partition::Pointer &partitionOf(int grid) { return territories[territoryOfGrid[grid]].partition; }
  /// Gives a grid's territory the partition that divides that grid evenly.
  void divideEvenly(int grid);
  /// Goes back to an earlier partition, and stays with it for a while.
  void restore(abi::OwnerId owner, const Partition::Pointer &partition);
  /// Counts a loop's work, and now and then divides its territory anew.
  void beforeLoop(const abi::Loop &loop);

private:
  struct Territory {
    Partition::Pointer partition;
    /// How many loops have run since the last look, and how many may.
    int64_t loops = 0, patience = 1;
  };
  /// The cost per element of the loops since then.
  struct Effort {
    double onAll = 0, onTouched = 0;
  };

  std::vector<Partition::Load> takeLoads(int territory);
  void reconsider(int territory);

  World &world;
  const SplitGrids &grids;
  /// A territory has the number of its first grid.
  std::vector<Territory> territories;
  std::vector<int> territoryOfGrid, territoryOfSet;
  std::vector<Effort> gridEfforts;
  std::vector<double> setEfforts;
};

} // namespace mote::runtime
