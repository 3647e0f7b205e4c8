// Decides which rank gets which part of space. Grids that loops use at the same indices, and the sets that
// are binned on them, form a *territory* and share a partition. That follows the work, which is judged by the
// loops' costs.
#pragma once

#include "runtime/grids/Grid.h"

namespace mote::runtime {

/// A part that has been set aside, with the partition that it had then.
using KeptUnder = std::pair<Note, Partition::Pointer>;

inline KeptSize largestOnAnyRank(Ranks &ranks, KeptSize own) {
  return ranks.reduce(own, [](KeptSize a, KeptSize b) {
    return KeptSize{std::max(a.bytes, b.bytes), std::max(a.noteBytes, b.noteBytes)};
  });
}

/// What this rank has of the work.
class Holdings {
public:
  virtual ~Holdings() = default;
  /// See SplitGrid::ownWrittenCells.
  virtual std::vector<Box> writtenCellsOf(int grid) = 0;
  /// Each bin's particles.
  virtual std::vector<Partition::Load> binsOf(int set, const Partition &partition) = 0;
};

class Territories {
public:
  Territories(const abi::Description &description, Ranks &ranks, Grids grids, Holdings &holdings);

  Partition::Pointer &partitionOf(int grid) { return territories[territoryOfGrid[grid]].partition; }
  /// Of a set that a loop has binned.
  const Partition::Pointer &partitionOfBins(int set) const {
    return territories[territoryOfSet[set]].partition;
  }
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

  Ranks &ranks;
  Grids grids;
  Holdings &holdings;
  /// A territory has the number of its first grid.
  std::vector<Territory> territories;
  std::vector<int> territoryOfGrid, territoryOfSet;
  std::vector<Effort> gridEfforts;
  std::vector<double> setEfforts;
};

} // namespace mote::runtime
