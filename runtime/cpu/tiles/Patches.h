// What the tasks of a loop add to grids waits as patches, and is merged in task order when all have run.
#pragma once

#include "runtime/cpu/tiles/Tiles.h"

namespace mote::runtime {

/// The patches that one thread has made in the current loop.
class PatchList {
public:
  /// Moves the region's values into a new patch, and leaves zeros.
  void drain(const abi::Tile &tile, const TileRegion &region);
  void clear();

  size_t size() const { return entries.size(); }
  size_t bytes() const { return planes.size(); }
  Patch operator[](size_t position) const;

private:
  struct Entry {
    const abi::Tile *tile;
    Box cells;
    size_t byteOffset;
  };

  Buffer<Entry> entries;
  Buffer<std::byte> planes;
};

/// Each thread owns a slab of the grids and adds its part of every patch. So there are no atomics, and a
/// cell's sum has one order however the slabs are cut.
class PatchMerger {
public:
  /// Takes patches in task order, with where their bin starts on the first axis.
  void add(const Patch &patch, int64_t binLow);

  /// Clears the listed grids, then adds and forgets the patches.
  void merge(Grids grids, std::span<const int> clears, Team &team, bool shared);

private:
  /// The bins that start at one place on the first axis.
  struct Layer {
    int64_t low, cells;
    size_t endPatch;
    Box around;
  };

  void cutSlabs(int count, int rank);
  void addSlab(const Slab &slab, Grids grids) const;

  Buffer<Patch> patches;
  std::vector<Layer> layers;
  std::vector<Slab> slabs;
  std::vector<DenseGrid *> clearedBySlab;
  /// No boundary takes what lands in here elsewhere.
  Box unfolded;
};

} // namespace mote::runtime
