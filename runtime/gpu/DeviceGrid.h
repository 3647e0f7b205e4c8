// A dense or sparse grid in device memory.
#pragma once

#include "runtime/core/Keeping.h"
#include "runtime/core/Storage.h"
#include "runtime/gpu/Device.h"
#include "runtime/grids/Grid.h"

namespace mote::runtime::gpu {

class DeviceGrid final : public StoredGrid {
public:
  /// See abi::gpu::GridView for the flags.
  DeviceGrid(const abi::Grid &description, Device &device, bool hasFlags);
  /// Starts again, all zero, from the description as it is now.
  void remake();

  bool isSparse() const { return info.isSparse(); }
  int rank() const { return int(info.origin.size()); }
  /// Whether a loop might activate more blocks than there is room for.
  bool mayOverflow() const { return isSparse() && current.capacity < possibleBlocks; }
  /// No fewer than a loop over it visits.
  int64_t mostCells() const { return current.capacity * info.planeCells; }

  /// Readies it for a loop. If `ordered`, the blocks are put in row-major order.
  GridView view(bool ordered, bool written);
  /// Sets the cells aside for `viewBefore`, and then clears the grid or leaves it as it is.
  void keepBefore(bool clears);
  GridView viewBefore() const { return before.view(); }
  /// For a loop that may have to be undone. It copies only the blocks in use.
  void backUp(bool ordered);
  void restore(bool grows);

  std::future<Snapshot> read(const Fields &fields) override;
  void write(const Incoming &values) override;
  /// A negative source gives zeros.
  void copyColumns(int source, int target, int count) override;
  /// Takes effect before the next call of anything else.
  void remove(const Index &index) override { deactivated.push_back(placeOf(index)); }
  bool mayHoldNan(std::span<const int> columns) override;
  void clear() override;
  void clearColumns(int first, int count) override { copyColumns(-1, first, count); }
  GridUsage usage() override;

  /// As in Backend. The copies are in the host's memory.
  KeptSize sizeToKeep(std::span<const int> columns);
  Note keep(std::span<const int> columns, std::byte *bytes);
  void bringBack(std::span<const int> columns, const Note &note, const std::byte *bytes, Return what);

  /// The slot of the block of a cell within the bounds, or -1 if it is inactive. With a `status`, it is
  /// activated.
  int32_t findBlock(const Index &index, Status *status = nullptr);
  /// Likewise the device address of an entry, or null.
  char *find(const Index &index, int column, Status *status);
  int64_t storedCells() { return blocksInUse() * cellsPerBlock(); }

  GridStorage storage() const;
  CellPlace placeOf(const Index &index) const;
  /// Leaves room to activate so many more.
  void makeRoom(int64_t blocks);
  /// The first cell of each of a sparse grid's blocks, by its number, or of each flagged block of a dense
  /// one.
  std::vector<Index> listBlocks();

private:
  struct Pool {
    DeviceBuffer data, table, keys, slots, places, counts;
    int64_t capacity = 0;

    GridView view() const;
    /// A third stays empty, which keeps searches short.
    int64_t slotCount() const { return capacity + capacity / 2 + 1; }
  };

  /// The blocks in use, then their places.
  struct Blocks {
    int64_t count;
    std::shared_ptr<Transfer> transfer;
  };

  /// A dense grid is one.
  int64_t storedBlocks();
  Blocks sendBlocks();
  /// Lets `work` at a copy in the host's memory, which then replaces the cells if it `changes` them.
  void onHost(bool changes, FunctionRef<void(Grid &)> work);
  Pool createPool(int64_t capacity);
  int64_t blockBytes() const { return info.planeCells * info.record.recordBytes; }
  int64_t cellsPerBlock() const { return Box::cube({}, rank(), info.levelSides.back()).volume(); }
  int64_t blocksInUse();
  void finishDeactivations();
  void sortBlocks();
  /// The layout of Blocks, somewhere on the device.
  GridView packedAt(char *start, int64_t blocks) const;
  size_t packedBytes(int64_t blocks) const;
  /// As GatherBlocks. A dense grid is copied.
  void gather(const GridView &source, const GridView &target, int64_t count, const int32_t *order = nullptr);
  /// Keeps just the listed blocks, and numbers them in that order.
  void repack(const std::vector<int32_t> &order);
  /// Replaces the cells with packed ones, in a pool of at least this capacity.
  void unpack(char *start, int64_t blocks, int64_t capacity);
  int64_t grownCapacity() const;
  void zero(const Pool &pool);
  /// The pool that is not in use, emptied, at the size of the one that is.
  Pool &emptySpare();

  const abi::Grid &info;
  Device &device;
  Purpose purpose;
  bool hasFlags;
  double possibleBlocks = 1;
  Pool current, before;
  DeviceBuffer columns, uploaded, answers, backup;
  int64_t backedUpBlocks = 0;
  std::vector<CellPlace> deactivated;
  bool isOrdered = true, wasOrdered = true, isSettled = true;
};

} // namespace mote::runtime::gpu
