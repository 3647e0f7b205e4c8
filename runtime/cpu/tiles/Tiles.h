// Moves values between grids, which keep a plane per column, and tiles, which keep a node's columns together.
#pragma once

#include "runtime/grids/Grid.h"

#include <bit>

namespace mote::runtime {

/// The nodes of a tile that stand for a box of cells.
struct TileRegion {
  std::byte *nodes; ///< At `cells.low`.
  Index strides;
  Box cells;
  int rank;
  int lineCells = 1; ///< See abi::Tile.
};

/// What one task adds to a box of cells: a row-major plane for each column of the tile.
struct Patch {
  const abi::Tile *tile;
  Box cells;
  const std::byte *planes;
};

inline int64_t nodeBytes(const abi::Tile &tile) {
  return int64_t{abi::kNodeColumns} * abi::sizeOf(tile.type);
}

inline size_t patchBytes(const abi::Tile &tile, const Box &cells) {
  return tile.columns.size() * cells.volume() * abi::sizeOf(tile.type);
}

/// Copies from the grids, with their boundaries applied.
void fillTile(const abi::Tile &tile, const TileRegion &region, Grids grids);

/// Moves the region's values to a patch's planes, and leaves zeros.
void drainTile(const abi::Tile &tile, const TileRegion &region, std::byte *planes);

/// Marks or activates the cells that a patch adds to.
void touchPatch(const Patch &patch, Grids grids);

/// Adds the part of a touched patch that lands in the slab. Floats may have the other width.
void addPatch(const Patch &patch, const Slab &slab, Grids grids);

} // namespace mote::runtime
