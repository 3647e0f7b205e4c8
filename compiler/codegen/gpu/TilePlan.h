// Lays out a loop's tiles in shared memory, with a plane of nodes per column.
#pragma once

#include "compiler/dialect/Schema.h"

namespace mote::codegen {

/// How many cells a key may drift out of its bin and still fit the bin's tiles.
inline constexpr int64_t kTileMarginCells = 1;

struct SharedTile {
  TileAttr tile;
  mlir::Type type;
  int64_t byteOffset = 0;
};

/// With bins of 8 cells, the margin makes 10 corners per axis, and offsets 0..2 from those touch 12 nodes.
struct SharedWindow {
  WindowAttr window;
  llvm::SmallVector<int64_t, 4> corners, size, strides;
  int64_t nodes = 1;
  llvm::SmallVector<SharedTile, 2> tiles;
  /// Why its accesses go to global memory, or null.
  const char *refusal = nullptr;
};

struct TilePlan {
  int binSide = 0;
  int64_t sharedBytes = 0;
  llvm::SmallVector<SharedWindow, 2> windows;
};

/// Loops of one family share their bins, which are made smaller until all their tiles fit.
llvm::DenseMap<mlir::Operation *, TilePlan> planTiles(mlir::ModuleOp module, const Schema &schema);

/// Lines for `mote explain`.
std::vector<std::string> describe(const TilePlan &plan);

} // namespace mote::codegen
