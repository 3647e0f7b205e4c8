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
  /// Dense cells and boxes: lane 0's, as i64.
  Values firstIndices;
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
  RecordReader readCandidates(NearOp op, Value records, Value row) override;

  /// Where a member of a grid's abi::GridView lies, as a pointer and an offset from it.
  std::pair<Value, int64_t> placeInView(abi::OwnerId grid, int64_t member);
  /// One of the view's pointers, which stay the same throughout a function.
  Value gridPointer(abi::OwnerId grid, int64_t member);

  /// Empty in serial code.
  std::optional<Batch> batch;
  /// The blocks around a task's, by grid and steps along each axis.
  std::map<std::pair<int, llvm::SmallVector<int64_t>>, Value> nearbyBlocks;
  /// By set and id, for the particles that an inner loop counts through.
  llvm::DenseMap<std::pair<int, Value>, Value> knownSlots;
  /// The values of `accumulate`s that wait to be queued together with the next.
  Values heldTerms;
  /// By total, the task's own copy of its rows in abi::Worker::partials, which LLVM can keep in registers.
  Values partials;
  /// The picks among entries of one field, each with its first load and the step from one entry to the next.
  llvm::DenseMap<mlir::Operation *, std::pair<LoadOp, int64_t>> entryPicks;
  /// The entries of the records in hand, by block of code, field, and indices with their mask.
  llvm::DenseMap<std::tuple<mlir::Block *, mlir::Operation *, Values>, Values> loadedRecords;
  /// The columns whose rows a sweep has yet to prefetch.
  llvm::DenseSet<ColumnAttr> unfetched;
  /// Serial code's loops that are chained, and those that have fixed targets.
  llvm::DenseSet<mlir::Operation *> chained, withFixedTargets;
  /// Whether this is serial code for several ranks.
  bool isForRanks = false;

private:
  std::optional<Values> lowerOp(mlir::Operation *op) override;
};

// Addresses.cpp
/// Takes a set, in a parallel loop.
Values lowerNthParticle(CpuFunction &f, NthOp op);

// FixedTargets.cpp
void findFixedTargets(CpuFunction &f, mlir::func::FuncOp kernel);

// Chains.cpp
/// Finds the sweeps that the runtime may put off, and has the code after them wait.
void chainSweeps(CpuFunction &f, mlir::Block &block);

// Fields.cpp
/// Fills `entryPicks`, before a loop's body is lowered.
void findEntryPicks(CpuFunction &f, mlir::Block &body);
Values lower(CpuFunction &f, PickOp op);
Values lower(CpuFunction &f, LoadOp op);
Values lower(CpuFunction &f, StoreOp op);

// NearbyCells.cpp
/// Reads from a sparse grid, or gives null unless the cell is at a short, constant offset from the loop's
/// own.
Value loadNearbyCell(CpuFunction &f, LoadOp op, const ColumnPlace &place);
/// Whether a check may fail in any cell of the task's block; null if there is no quick way to tell.
Value blockMayFail(CpuFunction &f, CheckIndexOp op);

// Records.cpp
Value loadFromRecord(CpuFunction &f, LoadOp op);
void storeToRecord(CpuFunction &f, StoreOp op);

// Scatters.cpp
/// `terms` go to the access's column and those just before it.
void queueScatter(CpuFunction &f, FieldAccess access, abi::Combiner combiner, ValueRange terms, Value mask);
Values lower(CpuFunction &f, AccumulateOp op);

// Tiles.cpp
Values lower(CpuFunction &f, LocateOp op);
Values lower(CpuFunction &f, TileLoadOp op);
Values lower(CpuFunction &f, TileAddOp op);
Values lower(CpuFunction &f, GatherOp op);
Values lower(CpuFunction &f, ScatterOp op);
/// How many particles go through each stage of a loop's body together.
int64_t stripParticlesOf(mlir::Block &body);
/// Whether a search's lists of candidates may serve for several steps.
bool keepsLists(NearOp op);
/// Lays out a window's tiles after the loop's others.
void addWindow(const MemoryPlan &memory, WindowAttr attribute, abi::Loop &loop);

} // namespace mote::codegen
