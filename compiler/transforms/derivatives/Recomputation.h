// Runs an iteration's code again, with no lasting effect.
//
// What the iteration reads back must be written all the same: its arrays, and the cells of a region of its
// own. Going back in time then means copying an array back, or undoing stores from a log in a hidden grid.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"

#include "mlir/IR/IRMapping.h"

namespace mote::derivatives {

/// On a store that keeps a value for the way back, which finds it in the column's adjoint.
inline constexpr llvm::StringLiteral kKeptValueAttribute = "mote.kept_value";

class Recomputation {
public:
  /// The arrays, and whether the logged columns too, that some code reads.
  struct Memory {
    llvm::SetVector<mlir::ArrayAttr> arrays;
    bool log = false;
  };

  /// Room for some states of a Memory.
  struct Shelf {
    int64_t slots = 1;
    llvm::MapVector<mlir::ArrayAttr, unsigned> copies;
    std::optional<unsigned> marks;
  };

  /// `scope` is a parallel loop, of which `code` is in a copy, or some other op whose code changes no field.
  Recomputation(Code &code, Operation *scope, mlir::IRMapping &primal);

  /// Copies one op, or all of a block but its terminator.
  void run(Operation *op);
  void run(Block &block);
  /// Copies a branch or loop, with what `fill` builds in place of each block's ops. It calls `run` for those.
  /// If the yielded values are built by then, `after` may add more.
  void repeat(Operation *op, function_ref<void(Block &)> fill, function_ref<void(Block &)> after = nullptr);
  /// Undoes all logged stores. The log must be cleared after the loop.
  void finish();

  Memory readBy(Operation *op) const;
  bool logsIn(Operation *op) const;
  Shelf makeShelf(const Memory &memory, int64_t mostSlots = 1);
  void save(const Shelf &shelf, Value slot);
  void restore(const Shelf &shelf, Value slot);

  /// Stores to anything else are left out.
  Memory wanted;
  /// It rises whenever code is built that changes memory.
  int64_t changes = 0;
  /// Told of each op with an effect that is left out.
  std::function<void(Operation *)> onEffect;

  /// What it stores only in order to read it back, and the grid among that. They may be empty.
  Columns scratch;
  FlatSymbolRefAttr log;

private:
  void startLog(ParallelLoop loop);
  Values placeInLog(Value position);
  ColumnAttr logColumn(const llvm::Twine &name, Type type);
  ColumnAttr indexColumn(size_t axis, Type type);
  void logStore(StoreOp store);
  void rewind(Value mark);
  void copyArray(mlir::ArrayAttr array, unsigned copy, int64_t slots, Value slot, bool back);

  Code &code;
  mlir::IRMapping &primal;
  llvm::SetVector<mlir::ArrayAttr> storedArrays;
  Columns logged;
  Values element;
  Local logLength;
};

} // namespace mote::derivatives
