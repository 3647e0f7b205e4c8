// How the CPU has laid out a program's state. That decides the order of sums, and so their last bits, but
// nothing else: a checkpoint whose arrangement does not fit is loaded without it.
#pragma once

#include "runtime/base/Box.h"

#include <stdexcept>
#include <vector>

namespace mote::runtime {

/// These mirror the members of ParticleSet, SearchTree, Neighbours and DenseGrid.
struct SetArrangement {
  struct Bin {
    Index low{};
    int64_t count = 0;
    Box seen;
    bool stale = false;
  };

  /// Bin by bin, and then the particles that have none.
  std::vector<int32_t> ids;
  std::vector<Bin> bins;
  int family = -1;
  std::vector<uint8_t> written;
  std::vector<uint64_t> writeStamps;
  uint64_t clock = 0, membershipStamp = 0, sampledWrite = 0;
};

struct TreeArrangement {
  int set = 0, positionColumn = 0, rank = 0;
  std::array<double, 3> period{};
  /// False if particles have come or gone since it was built. It then has nothing but its key.
  bool isCurrent = false;
  std::vector<int32_t> ids;
  std::vector<double> sortedLengths;
  uint64_t seenWrite = 0;
  double waste = 0;
};

struct SearchArrangement {
  std::vector<TreeArrangement> trees;
  /// Positions in `trees`, or -1.
  std::vector<int> treeOfSearch, treeOfLoop;
};

struct GridArrangement {
  std::vector<Box> touched;
  bool writtenAnywhere = false;
  int64_t singleTouches = 0;
};

struct Arrangement {
  /// Changes with anything in the compiled program that the rest depends on. Zero if there is no arrangement.
  uint64_t programHash = 0;
  std::vector<SetArrangement> sets;
  std::vector<GridArrangement> grids;
  SearchArrangement searches;
};

inline void requireArranged(bool fits) {
  if (!fits)
    throw std::invalid_argument("its arrangement is not that of its particles and cells");
}

} // namespace mote::runtime
