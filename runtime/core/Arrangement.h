// How the CPU has laid out a program's state. That decides the order of sums, and so their last bits, but
// nothing else: a checkpoint whose arrangement does not fit is loaded without it.
#pragma once

#include "runtime/base/Box.h"
#include "runtime/base/Scalars.h"

#include <stdexcept>
#include <vector>

namespace mote::runtime {

/// These mirror the members of ParticleSet, SearchTree and Neighbours. Of the lists of bins, ids and lengths,
/// each rank has a slice.
struct SetArrangement {
  struct Bin {
    Index low{};
    int64_t count = 0;
    Box seen;
    int64_t stale = 0;
  };
  /// In the order of Partition::precedes.
  std::vector<Bin> bins;
  std::vector<Id> binnedIds, looseIds;
  int family = -1;
  /// The key's columns, and whether the bins have been checked against them since they were written.
  std::vector<int> sampledColumns;
  bool isSampled = false;
};

struct TreeArrangement {
  int set = 0, positionColumn = 0, rank = 0;
  std::array<double, 3> period{};
  /// False if it would be built anew. It then has nothing but its key.
  bool isCurrent = false;
  /// Empty if its order is that of its set.
  std::vector<Id> ids;
  std::vector<double> sortedLengths;
  bool hasSeenPositions = false;
  double waste = 0;
};

struct SearchArrangement {
  std::vector<TreeArrangement> trees;
  /// Positions in `trees`, or -1.
  std::vector<int> treeOfSearch, treeOfLoop;
};

struct Arrangement {
  /// Changes with anything in the compiled program that the rest depends on. Zero if there is no arrangement.
  uint64_t programHash = 0;
  std::vector<SetArrangement> sets;
  SearchArrangement searches;
};

inline void requireArranged(bool fits) {
  if (!fits)
    throw std::invalid_argument("its arrangement is not that of its particles");
}

} // namespace mote::runtime
