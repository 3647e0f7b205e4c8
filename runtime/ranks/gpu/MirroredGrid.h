// A split grid whose loops run on a GPU. Files, serial code, rebalancing and a gradient's tape work on a copy
// of this rank's cells in the host's memory, and each side is brought up to date only when it is next used.
#pragma once

#include "runtime/ranks/SplitGrid.h"
#include "runtime/ranks/gpu/DeviceCargo.h"

namespace mote::runtime::gpu {

class MirroredGrid final : public StoredGrid {
public:
  /// Takes grids that are all zero.
  MirroredGrid(DeviceWorld &world, int number, Grid &host, Ranks &ranks, Team &team,
               Partition::Pointer partition);

  /// Has the partition and the clock. Its cells are right only after `onHost`.
  SplitGrid split;

  SplitGrid &onHost(bool changes);
  DeviceGrid &onDevice(bool changes);
  void conform(const Partition::Pointer &partition);

  /// Of those on the device: all this rank's bricks or blocks, and the blocks of others that may not be zero.
  std::vector<Box> ownBoxes();
  std::vector<Box> foreignBlocks();
  /// Puts these columns of all blocks of a sparse grid on every rank's device.
  void fetchAllBlocks(const DeviceCargo &cargo);
  uint64_t readEntry(const Index &index, int column);

  bool isSplit() const override { return true; }
  void adoptSlices(const Incoming &slice, Id laterId) override {
    onHost(/*changes=*/true).adoptSlices(slice, laterId);
  }
  std::future<Snapshot> read(const Fields &fields) override { return onHost(/*changes=*/false).read(fields); }
  void write(const Incoming &values) override { onHost(/*changes=*/true).write(values); }
  void remove(const Index &index) override { onHost(/*changes=*/true).remove(index); }
  bool mayHoldNan(std::span<const int> columns) override {
    return split.ranks.any(onDevice(/*changes=*/false).mayHoldNan(columns));
  }
  GridUsage usage() override { return onHost(/*changes=*/false).usage(); }
  void copyColumns(int source, int target, int count) override;
  void clear() override;
  void clearColumns(int first, int count) override { copyColumns(-1, first, count); }

private:
  enum class Newer : uint8_t { Neither, Host, Device };

  std::vector<Box> blocksOnDevice(bool own);
  /// Copies all columns of some boxes, a few at a time.
  void copy(std::span<const Box> boxes, bool toHost);

  DeviceWorld &world;
  int number;
  DeviceGrid &device;
  Newer newer = Newer::Neither;
  /// Since the host's copy was last made.
  int64_t singleReads = 0;
};

} // namespace mote::runtime::gpu
