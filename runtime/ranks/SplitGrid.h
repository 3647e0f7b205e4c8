// A grid whose bricks lie on several ranks, as the core and serial code see it.
#pragma once

#include "runtime/ranks/Cargo.h"

#include <set>

namespace mote::runtime {

class SplitGrid final : public StoredGrid {
public:
  /// Takes an empty grid.
  SplitGrid(Grid &local, Ranks &ranks, Team &team, Partition::Pointer partition);

  Grid &local;
  Ranks &ranks;
  Team &team;

  bool isSplit() const override { return true; }
  void write(const Incoming &values) override;
  void copyColumns(int source, int target, int count) override;
  void remove(const Index &index) override;
  bool mayHoldNan(std::span<const int> columns) override { return ranks.any(local.mayHoldNan(columns)); }
  void clear() override;
  void clearColumns(int first, int count) override;
  GridUsage usage() override;
  // GridSlices.cpp
  std::future<Snapshot> read(const Fields &fields) override;
  void adoptSlices(const Incoming &slice, int64_t laterId) override;

  /// Sends the cells to their new owners, and drops all ghosts.
  void conform(const Partition::Pointer &partition);
  /// Boxes that cover those of this rank's cells that may be nonzero.
  std::vector<Box> ownWrittenCells() const;
  /// Gives every rank these columns of all blocks of a sparse grid.
  void fetchAllBlocks(const Cargo &cargo);

  // A clock that all ranks keep alike.
  uint64_t now() const { return clock; }
  void noteWrite(std::span<const int> columns);
  void noteWrite(int first, int count);
  /// That blocks may have come or gone.
  void noteActivity() { activityStamp = ++clock; }
  void noteAnyChange();
  /// Whatever one of a loop's accesses to it may have done.
  void noteAccess(const abi::Access &access);
  uint64_t lastWrite(std::span<const int> columns) const;
  uint64_t lastActivity() const { return activityStamp; }
  uint64_t lastConform() const { return conformStamp; }

  // For serial code, which every rank runs. An index is within the bounds.
  uint64_t readEntry(const Index &index, int column);
  void writeEntry(const Index &index, int column, uint64_t bits);
  /// Gives every rank the cells around one, unless it has them.
  void fetchAround(const Index &index);
  /// Likewise all blocks.
  void fetchAll();

private:
  Snapshot readDense(const Fields &fields);
  /// Carries out a change of serial code's, on the ranks that have the cell.
  void changeSerially(const Index &index, FunctionRef<void()> change, FunctionRef<void()> note);
  Box surroundingsOf(const Index &index) const;
  void forgetStaleCopies();

  std::vector<uint64_t> writeStamps;
  uint64_t clock = 1, activityStamp = 0, conformStamp = 1;
  /// The cells of which every rank has a copy, if the clock still reads `copiedAt`.
  std::set<Index> copied;
  bool hasCopiedAll = false;
  uint64_t copiedAt = 0;
};

} // namespace mote::runtime
