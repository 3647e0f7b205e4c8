// The function being lowered, on any target: a kernel's serial code, or the code of a parallel loop.
#pragma once

#include "compiler/codegen/common/Emitter.h"
#include "compiler/codegen/common/MemoryPlan.h"
#include "runtime/abi/Abi.h"

namespace mote::codegen {

#define MOTE_MEMBER(type, name) static_cast<int64_t>(offsetof(::mote::abi::type, name))

/// What all functions of a module share.
struct ProgramState {
  const Schema &schema;
  MemoryPlan &memory;
  /// The f32 lanes of a hardware vector.
  int64_t vectorLanes;
  bool strictMath;
  /// Each `near`'s abi::Search, and the byte offset of each column in its records.
  struct SearchRecords {
    int number = 0;
    llvm::DenseMap<ColumnAttr, int64_t> offsets;
    std::optional<int64_t> idOffset;
  };
  llvm::DenseMap<mlir::Operation *, SearchRecords> searches{};
};

/// A parallel loop whose code is being built, with its place in the description.
struct OutlinedLoop {
  ParallelLoop op;
  int number = -1;
  /// What it uses of the serial code's values. Each takes a slot.
  llvm::ArrayRef<Value> captures;
};

/// Gives the value, of this scalar type, at a byte offset in each lane's record.
using RecordReader = std::function<Value(int64_t offset, Type)>;

class Function : public Emitter {
public:
  Function(mlir::Block &entry, ProgramState &program, const OutlinedLoop &loop = {});
  virtual ~Function() = default;

  /// Replaces each `mote` op of a block, and of those inside it.
  void lowerBlock(mlir::Block &block);
  /// Makes a region of the loop take its captures from `slots`, and have constants of its own.
  void bindCaptures(mlir::Block &body, Value slots);
  /// Lowers a region of the loop and moves it here, with `arguments` for its own. Gives what it yields.
  Values placeBody(mlir::Block &body, llvm::function_ref<Values()> arguments);

  virtual Value seed() = 0;
  /// An i64 of a grid's abi::Extent.
  virtual Value loadExtent(const abi::Grid &grid, int64_t offset) = 0;
  /// Hands an abi::Event to the runtime. Gives the id of a particle that serial code emits.
  virtual Value raise(int event, Value mask, ValueRange values) = 0;
  /// Each id's slot, or -1.
  virtual Value findSlots(abi::OwnerId set, Value ids, Value mask) = 0;

  /// Builds something once, at the function's start.
  Value atEntry(llvm::function_ref<Value()> build);
  Value allocate(int64_t bytes);
  Value slotAt(Value slots, size_t number) {
    return at(slots, abi::kSlotBytes * static_cast<int64_t>(number));
  }

  enum class LookUp : uint8_t { Slot, Block, BlockBeforeLoop, ActivatedBlock };
  /// In a parallel loop, builds a look-up once per block of code and list of operands.
  Value remember(LookUp kind, int owner, ValueRange operands, Value mask, llvm::function_ref<Value()> build);

  const abi::Search &searchDescription(NearOp op) {
    return memory.description.searches[program.searches[op].number];
  }
  abi::Loop &loopDescription() { return memory.description.loops[loop.number]; }

  ProgramState &program;
  const Schema &schema;
  MemoryPlan &memory;
  /// Its `op` is null in serial code.
  OutlinedLoop loop;
  /// For each enclosing `near`'s current neighbour.
  llvm::DenseMap<mlir::Operation *, RecordReader> neighbourRecords;
  /// By number, size and type.
  llvm::DenseMap<std::tuple<unsigned, unsigned, Type>, Value> arrays;

protected:
  /// Builds in front of the op, and gives the values of its results, or nothing for an op that stays. A
  /// target takes the ops that it has its own way for, and leaves the rest to this.
  virtual std::optional<Values> lowerOp(mlir::Operation *op);
  /// Told of each `scf.for` and `scf.while`, once its body is lowered.
  virtual void finishSerialLoop(mlir::Operation *) {}

private:
  /// Code built at the entry goes in front of this.
  mlir::Operation *entryEnd;
  /// By kind, owner, block of code and operands.
  std::map<std::tuple<LookUp, int, mlir::Block *, std::vector<const void *>>, Value> lookUps;
};

} // namespace mote::codegen
