// The function being lowered: a kernel's serial code, or one task of a parallel loop.
#pragma once

#include "compiler/lowering/Layout.h"
#include "compiler/lowering/cpu/Emitter.h"
#include "runtime/abi/Abi.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mote::lowering {

class Offloader;

/// What all functions of a module share.
struct Target {
  const Schema &schema;
  Layout &layout;
  /// The f32 lanes of a hardware vector.
  int64_t vectorLanes;
  bool strictMath;
  /// Each `near`'s abi::Search, and the byte offset of each column in its records.
  struct Search {
    int number = 0;
    int64_t recordBytes = 0;
    llvm::DenseMap<ColumnAttr, int64_t> offsets;
  };
  llvm::DenseMap<mlir::Operation *, Search> searches;
  /// Null if the loops run on the CPU.
  Offloader *offloader = nullptr;
};

/// The elements in hand in a parallel loop.
struct Batch {
  ParallelLoop loop;
  int loopNumber = 0;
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

#define MOTE_SERVICE(name) static_cast<int64_t>(offsetof(::mote::abi::Services, name))
#define MOTE_MEMBER(type, name) static_cast<int64_t>(offsetof(::mote::abi::type, name))

class Function : public Emitter {
public:
  /// The function's first argument is the abi::Worker.
  Function(mlir::func::FuncOp function, Target &target);

  /// Builds something once, at the function's start.
  Value atEntry(llvm::function_ref<Value()> build);
  /// For what changes only between loops: built at the start of a task, or here in serial code.
  Value steady(llvm::function_ref<Value()> build) { return batch ? atEntry(build) : build(); }
  Value allocate(int64_t bytes);

  Value workerMember(Type type, int64_t offset);
  Value setMember(Owner set, Type type, int64_t offset);
  Value gridView(Owner grid);

  /// Passes the worker and `arguments`. Gives null if `result` is.
  Value callService(int64_t service, ValueRange arguments, Type result = nullptr);
  /// Writes each value as an abi::Row of a buffer that the next call reuses, with room for `spare` more.
  Value packRows(ValueRange values, int64_t lanes, int64_t spare = 0);
  Value row(Value rows, int64_t number) { return at(rows, number * static_cast<int64_t>(sizeof(abi::Row))); }

  abi::Loop &loopDescription() { return layout.description.loops[batch->loopNumber]; }

  Target &target;
  const Schema &schema;
  Layout &layout;
  Value worker;
  /// Empty in serial code.
  std::optional<Batch> batch;
  /// Where it counts down the trips of its long loops, once it has one.
  Value tripsUntilPoll;
  /// The record of each enclosing `near`'s current neighbour.
  llvm::DenseMap<mlir::Operation *, Value> neighbourRecords;
  /// Slots and blocks that have been looked up, by block of code, owner and indices.
  std::map<std::vector<const void *>, Value> lookUps;
  /// The blocks around a task's, by grid and steps along each axis.
  std::map<std::pair<int, llvm::SmallVector<int64_t>>, Value> nearbyBlocks;

private:
  /// Code built at the entry goes in front of this.
  mlir::Operation *entryEnd;
  mlir::LLVM::AllocaOp rowBuffer;
  int64_t rowCount = 0;
};

} // namespace mote::lowering
