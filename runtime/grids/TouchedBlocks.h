// Which parts of a dense grid may be nonzero.
#pragma once

#include "runtime/base/Box.h"

#include <vector>

namespace mote::runtime {

/// A bit per block of abi::binSide cells on each axis.
class TouchedBlocks {
public:
  TouchedBlocks(int rank, const Box &shape);

  /// Threads may mark at once.
  void mark(const Box &cells);
  /// Marks what is marked in a grid of the same shape.
  void include(const TouchedBlocks &other);
  void reset();
  bool overlaps(const Box &cells) const;

  /// Disjoint boxes that cover the marked cells, in row-major order: runs of blocks along the last axis.
  std::span<const Box> runs();
  /// A running total of the runs' cells, from 0.
  std::span<const int64_t> cellsBefore();
  int64_t blockCount() const;

private:
  Box blocksUnder(const Box &cells) const;
  void listRuns();
  Box cellsOf(const Index &firstBlock, int64_t blockCount) const;

  int rank;
  int64_t side;
  Box shape, blocks;
  Index blockStrides;
  std::vector<uint64_t> words;
  size_t firstWord = 0, endWord = 0; ///< No other word has a bit set.
  Box marked = Box::nothing();       ///< Around all marked cells; it trims the outermost runs.

  bool listed = false;
  std::vector<Box> runList;
  std::vector<int64_t> runTotals;
};

} // namespace mote::runtime
