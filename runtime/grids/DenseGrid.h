// A grid that is one array per column.
#pragma once

#include "runtime/core/Arrangement.h"
#include "runtime/grids/Grid.h"
#include "runtime/grids/TouchedBlocks.h"

namespace mote::runtime {

class DenseGrid final : public Grid {
public:
  DenseGrid(const abi::Grid &description, abi::GridView &view, Team &team, Ranks &ranks);

  Cell find(const Index &index) const override {
    return {view.data, offsetOf(index, shape.low, cellStrides)};
  }
  void touch(const Box &cells) override { touched.mark(cells); }
  std::future<Snapshot> read(const Fields &fields) override;
  void remove(const Index &index) override { zeroCell(find(index)); }
  void clear() override;
  void clearColumns(int first, int count) override;
  void copyColumns(int source, int target, int count) override;
  void forEachWrittenRun(RunVisitor visit) override;
  GridUsage usage() override;

  /// Copies a field of some cells in a row, as a Snapshot holds it.
  void readRow(const abi::Field &field, int64_t position, int64_t length, std::byte *values) const;
  /// See abi::Services::swap.
  void swapColumns(int first, int second, int count);

  /// Announces a write to the cell at a position in the array.
  void touchCell(int64_t position);

  /// Whether every cell outside the touched blocks is zero.
  bool knowsTouched() const { return !view.writtenAnywhere; }
  TouchedBlocks &touchedBlocks() { return touched; }

  /// Counts as touched whatever is touched in a grid of the same shape.
  void touchLike(const DenseGrid &other) {
    view.writtenAnywhere |= other.view.writtenAnywhere;
    touched.include(other.touched);
  }

  /// A clear in two steps, for a grid that knows its touched blocks: this forgets them, so that new ones can
  /// be marked, and `finishClear` must then zero them for slabs that cover the grid.
  void beginClear();
  void finishClear(Slab slab) const;

  WrittenCells writtenCells() override;
  void include(const WrittenCells &cells) override;
  void setPartition(Partition::Pointer partition) override;
  /// Empty unless it is split.
  std::span<const Box> ownBricks() const { return owned; }

private:
  /// Calls `visit(column, first cell, count)` in parallel, for rows that cover the cells that may be nonzero.
  template <class Visit>
  void forEachWrittenRow(int firstColumn, int columnCount, Visit visit);
  template <class Visit>
  void forEachRowIn(const Box &cells, int firstColumn, int columnCount, Visit visit) const;
  void zeroRow(int column, int64_t position, int64_t count) const;
  void forgetWrites();

  Mapping memory;
  TouchedBlocks touched;
  int64_t singleTouches = 0;
  std::vector<Box> runsToClear, owned;
  std::vector<int64_t> ownedBefore;
};

} // namespace mote::runtime
