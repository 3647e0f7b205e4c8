// A dense or sparse grid in device memory.
#pragma once

#include "runtime/cuda/Device.h"
#include "runtime/fields/Grid.h"
#include "runtime/program/Engine.h"

#include <future>

namespace mote::runtime::cuda {

class DeviceGrid {
public:
  DeviceGrid(const abi::Grid &description, Device &device);

  bool isSparse() const { return !info.levelSides.empty(); }
  int rank() const { return int(info.origin.size()); }
  /// Whether a loop might activate more blocks than there is room for.
  bool mayOverflow() const { return isSparse() && current.capacity < possibleBlocks; }
  /// No fewer than a loop over it visits.
  int64_t mostCells() const { return current.capacity * info.planeCells; }

  /// Readies it for a loop. If `ordered`, the blocks are put in row-major order.
  gpu::GridView view(bool ordered, bool written);
  /// Sets the cells aside for `viewBefore`, and then clears the grid or leaves it as it is.
  void keepBefore(bool clears);
  gpu::GridView viewBefore() const { return before.view(); }
  /// All that a loop can change.
  std::vector<std::span<char>> state() const;
  void grow();

  void clear();
  void clearColumns(int first, int count) { copyColumns(-1, first, count); }
  /// A negative source gives zeros.
  void copyColumns(int source, int target, int count);
  /// Takes effect before the next call of anything else.
  void deactivate(const Index &index) { deactivated.push_back(placeOf(index)); }

  /// The block of a cell within the bounds, or -1 if it is inactive. With a `status`, it is activated.
  int32_t findBlock(const Index &index, gpu::Status *status = nullptr);
  /// Likewise the device address of an entry, or null.
  char *find(const Index &index, int column, gpu::Status *status);
  int64_t storedCells() { return blocksInUse() * cellsPerBlock(); }
  GridUsage usage();
  /// The first of the blocks in use, and their number. A dense grid is one.
  std::pair<char *, int64_t> storedBlocks();
  std::future<Snapshot> snapshot(const Fields &fields);
  /// Brings the cells to the host, lets `change` write to them, and sends them back.
  void changeOnHost(FunctionRef<void(Grid &)> change);

private:
  struct Pool {
    Buffer data, table, places, counts;
    int64_t capacity = 0;

    gpu::GridView view() const;
    uint64_t tableEntries() const { return std::bit_ceil(uint64_t(2 * capacity)); }
  };

  /// The blocks in use, then their places.
  struct Blocks {
    int64_t count;
    std::shared_ptr<Transfer> transfer;
  };

  Blocks sendBlocks();
  Pool createPool(int64_t capacity);
  gpu::GridStorage storage() const;
  std::vector<std::span<char>> stateOf(const Pool &pool) const;
  int64_t blockBytes() const { return info.planeCells * info.record.recordBytes; }
  int64_t cellsPerBlock() const { return Box::cube({}, rank(), info.levelSides.back()).volume(); }
  gpu::CellPlace placeOf(const Index &index) const;
  int64_t blocksInUse();
  void finishDeactivations();
  void sortBlocks();
  /// Moves the listed blocks to the start of an empty pool, which takes over.
  void repack(const std::vector<int32_t> &order, Pool &target);
  void zero(const Pool &pool);
  /// The pool that is not in use, emptied, at the size of the one that is.
  Pool &emptySpare();

  const abi::Grid &info;
  Device &device;
  Purpose purpose;
  double possibleBlocks = 1;
  Pool current, before;
  Buffer columns, uploaded, answers;
  std::vector<gpu::CellPlace> deactivated;
  bool isOrdered = true;
};

} // namespace mote::runtime::cuda
