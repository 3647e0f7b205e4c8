// A kernel's serial code for the CPU, or one task of a parallel loop. Both reach fields by their addresses.
#pragma once

#include "compiler/codegen/common/Lowerings.h"

namespace mote::codegen {

/// The elements in hand in a parallel loop.
struct Batch {
  int64_t lanes = 1;
  /// The lanes that hold an element; null in a scalar loop.
  Value mask;
  /// Particles: the first one's position in the task, and in the loop.
  Value first, position;
  /// Particles: either the chunk and first lane in it, or, in search order, each lane's slot.
  Value chunk, firstLane, slots;
  /// With `slots`, whether they fill an aligned run, as they do once a set is stored in its search's order.
  Value slotsAreRun;
  /// Sparse cells: the block, and `first` is the first cell's position in it.
  Value block;
  int64_t blockSide = 0;
  /// The block's first cell, and each lane's place from it.
  Values blockLow, inBlock;
  /// Cells and boxes.
  Values indices;
  /// The batch's place in a strip of `stripBatches`.
  Value inStrip;
  int64_t stripBatches = 1;
};

class CpuFunction final : public HostFunction {
public:
  using HostFunction::HostFunction;

  void outline(const OutlinedLoop &outlined) override;
  Value findSlots(abi::OwnerId set, Value ids, Value mask) override;
  Values elementRows() override;
  Value batchOfSearch(NearOp op) override;

  Value gridView(abi::OwnerId grid);

  /// Empty in serial code.
  std::optional<Batch> batch;
  /// The blocks around a task's, by grid and steps along each axis.
  std::map<std::pair<int, llvm::SmallVector<int64_t>>, Value> nearbyBlocks;
  /// By set and id, for the particles that an inner loop counts through.
  llvm::DenseMap<std::pair<int, Value>, Value> knownSlots;
  /// The values of `accumulate`s that wait to be queued together with the next.
  Values heldTerms;

private:
  std::optional<Values> lowerOp(mlir::Operation *op) override;
};

// Addresses.cpp
/// Takes a set, in a parallel loop.
Values lowerNthParticle(CpuFunction &f, NthOp op);

// Fields.cpp
Values lower(CpuFunction &f, LoadOp op);
Values lower(CpuFunction &f, StoreOp op);
Values lower(CpuFunction &f, AccumulateOp op);

// NearbyCells.cpp
/// Reads from a sparse grid, or gives null unless the cell is at a short, constant offset from the loop's
/// own.
Value loadNearbyCell(CpuFunction &f, LoadOp op, const ColumnPlace &place);

// Tiles.cpp
Values lower(CpuFunction &f, LocateOp op);
Values lower(CpuFunction &f, TileLoadOp op);
Values lower(CpuFunction &f, TileAddOp op);
Values lower(CpuFunction &f, GatherOp op);
Values lower(CpuFunction &f, ScatterOp op);
/// How many particles go through each stage of a loop's body together.
int64_t stripParticlesOf(mlir::Block &body);
/// Lays out a window's tiles after the loop's others.
void addWindow(const MemoryPlan &memory, WindowAttr attribute, abi::Loop &loop);

} // namespace mote::codegen
