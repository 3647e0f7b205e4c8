// Lays out a loop's tiles in shared memory, with a plane of nodes per column.
#pragma once

#include "compiler/codegen/common/MemoryPlan.h"
#include "runtime/abi/Gpu.h"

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

/// The slots of the blocks of a sparse grid that a window touches, as i32: first of the grid, and then of the
/// grid as it was before the loop.
struct SharedBlocks {
  mlir::Attribute grid;
  size_t window;
  llvm::SmallVector<int64_t, 4> size;
  int64_t count, byteOffset;
};

struct TilePlan {
  int binSide = 0, threads = abi::gpu::kBlockThreads;
  /// Tiles that are added to then take no memory.
  bool sumsInWarps = false;
  int64_t sharedBytes = 0;
  llvm::SmallVector<SharedWindow, 2> windows;
  llvm::SmallVector<SharedBlocks, 1> blocks;

  bool isStored(const SharedTile &shared) const { return !sumsInWarps || !shared.tile.getAdds(); }
};

/// As the options of the pass.
struct TileOptions {
  int64_t sharedBytes;
  bool sumsInWarps;
  int threads, binDoublings;
};

/// Loops of one family share their bins, which are made smaller until all their tiles fit.
llvm::DenseMap<mlir::Operation *, TilePlan> planTiles(mlir::ModuleOp module, const Schema &schema,
                                                      const TileOptions &options);

/// Adds the `blocks`, but not those that are too many for each to get a thread, or go past the limit.
void planBlocks(TilePlan &plan, const Schema &schema, const MemoryPlan &memory, int64_t limit);

/// Lines for `mote explain`.
std::vector<std::string> describe(const TilePlan &plan);

} // namespace mote::codegen
