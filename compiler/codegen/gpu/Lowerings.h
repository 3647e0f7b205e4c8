// How the `mote` ops in a parallel loop become GPU code. The others are the same on every target.
#pragma once

#include "compiler/codegen/gpu/DeviceFunction.h"

namespace mote::codegen {

// Events.cpp
Values lower(DeviceFunction &k, AliveOp op);
/// Whether nothing that comes before this phase of the element in hand has been reported as failed.
Value precedesFailures(DeviceFunction &k, int64_t phase);
/// Builds `body` for one element, and then reports its failure if it has one.
void watchForFailure(DeviceFunction &k, llvm::function_ref<void()> body);

// Fields.cpp
Values lower(DeviceFunction &k, LoadOp op);
Values lower(DeviceFunction &k, StoreOp op);
Values lower(DeviceFunction &k, AccumulateOp op);
/// Takes a sparse grid.
Values lower(DeviceFunction &k, ExistsOp op);
Values lower(DeviceFunction &k, NthOp op);
Value ownId(DeviceFunction &k);
/// Has the block's threads look up the blocks from a cell on, for later accesses to find in shared memory.
void findBlocksAround(DeviceFunction &k, const SharedBlocks &blocks, ValueRange lowCell, Value mask);
/// The cell at an i64 position among a sparse grid's blocks, and its indices.
std::pair<StoredCell, Values> nthCell(DeviceFunction &k, abi::OwnerId grid, Value position);
/// Reads, or adds to, some columns at one index, with the boundaries applied.
Values readNode(DeviceFunction &k, llvm::ArrayRef<ColumnAttr> columns, Type type, ValueRange indices);
void addToNode(DeviceFunction &k, llvm::ArrayRef<ColumnAttr> columns, ValueRange values, ValueRange indices);
/// Takes a cell that lies in a dense grid, at some offsets from another.
void addWithin(DeviceFunction &k, ColumnAttr column, Value value, ValueRange corner, ValueRange offsets);

// Loops.cpp
/// Adds the loop's `gpu.func`s to the plan's module.
void buildKernels(Function &serial, KernelPlan &plan);

// Near.cpp
Values lower(DeviceFunction &k, NearOp op);

// Tiles.cpp
Values lower(DeviceFunction &k, LocateOp op);
Values lower(DeviceFunction &k, TileLoadOp op);
Values lower(DeviceFunction &k, TileAddOp op);
Values lower(DeviceFunction &k, GatherOp op);
Values lower(DeviceFunction &k, ScatterOp op);
/// If the piece `exists`, fills its tiles, builds `body` and flushes them. The barriers are passed either
/// way.
void withTiles(DeviceFunction &k, Value exists, llvm::function_ref<void()> body);

/// The row-major point at an unsigned position in a box of these sizes.
Values unflatten(Function &f, Value position, ValueRange sizes);

} // namespace mote::codegen
