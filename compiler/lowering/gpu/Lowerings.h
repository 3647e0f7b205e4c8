// How the `mote` ops in a parallel loop become GPU code. Those not listed are lowered as on the CPU.
#pragma once

#include "compiler/lowering/cpu/Lowerings.h"
#include "compiler/lowering/gpu/Kernel.h"

namespace mote::lowering {

// Events.cpp
Values lowerOnGpu(Kernel &k, AliveOp op);
void raiseOnGpu(Kernel &k, int event, ValueRange values);
/// Whether nothing that comes before this phase of the element in hand has been reported as failed.
Value precedesFailures(Kernel &k, int64_t phase);
/// Builds `body` for one element, and then reports its failure if it has one.
void watchForFailure(Kernel &k, llvm::function_ref<void()> body);

// Fields.cpp
Values lowerOnGpu(Kernel &k, LoadOp op);
Values lowerOnGpu(Kernel &k, StoreOp op);
Values lowerOnGpu(Kernel &k, AccumulateOp op);
Values lowerOnGpu(Kernel &k, ExistsOp op);
Values lowerOnGpu(Kernel &k, NthOp op);
Value findSlot(Kernel &k, Owner set, Value id);
Value ownId(Kernel &k);
/// The cell at an i64 position among a sparse grid's blocks, and its indices.
std::pair<StoredCell, Values> nthCell(Kernel &k, Owner grid, Value position);
/// Reads, or adds to, some columns at one index, with the boundaries applied.
Values readNode(Kernel &k, llvm::ArrayRef<ColumnAttr> columns, Type type, ValueRange indices);
void addToNode(Kernel &k, llvm::ArrayRef<ColumnAttr> columns, ValueRange values, ValueRange indices);

// Loops.cpp
/// Adds the loop's `gpu.func`s to the plan's module.
void buildKernels(Function &serial, KernelPlan &plan, llvm::ArrayRef<Value> captures);

// Near.cpp
Values lowerOnGpu(Kernel &k, NearOp op);

// Tiles.cpp
Values lowerOnGpu(Kernel &k, LocateOp op);
Values lowerOnGpu(Kernel &k, TileLoadOp op);
Values lowerOnGpu(Kernel &k, TileAddOp op);
Values lowerOnGpu(Kernel &k, GatherOp op);
Values lowerOnGpu(Kernel &k, ScatterOp op);
/// A thread fills and flushes the same nodes, so no barrier is needed between one bin's flush and the next
/// fill.
void fillTiles(Kernel &k);
void flushTiles(Kernel &k);

/// The row-major point at an unsigned position in a box of these sizes.
Values unflatten(Function &f, Value position, ValueRange sizes);

} // namespace mote::lowering
