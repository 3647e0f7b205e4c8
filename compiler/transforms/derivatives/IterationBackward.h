// The way back through code that keeps no tape: an iteration of a parallel loop, or a function's body.
//
// Each block is first run again. A loop that only sums goes back in its own order, so a stencil stays a
// stencil. Any other goes from its last trip, with a few states on the stack from which the others are
// recomputed.
#pragma once

#include "compiler/transforms/derivatives/Backward.h"
#include "compiler/transforms/derivatives/Recomputation.h"

namespace mote::derivatives {

class IterationBackward : public Backward {
public:
  /// Every active `scf.while` in the scope has been rotated. `arguments` stand for those of its block.
  IterationBackward(Code &code, const Activity &activity, Operation *scope, ValueRange arguments);

  /// As `sweep`, for the scope's block.
  Values run(ValueRange ofYielded = {});
  const Recomputation &recomputation() const { return again; }

protected:
  void reverse(Operation *op) override;

private:
  /// Runs a block again, and notes what the sweep will need of its branches and loops.
  void recompute(Block &block);
  void reverseControlFlow(Operation *op);
  void reverseInOrder(Operation *op);
  void reverseFromLastTrip(Operation *loop);
  void mapCarried(Operation *loop, ArrayRef<Local> carried);
  /// Runs one trip again.
  void advance(Operation *loop, ArrayRef<Local> carried);
  bool onlySums(Operation *loop) const;
  Value countTrips(Operation *loop);
  /// Runs `body` in the setting of some trips, but for their carried values. Without an `end` it is one trip.
  void inTrips(Operation *loop, Value first, Value end, function_ref<void()> body);
  unsigned adjointArray(Operation *access) const { return adjointArrays.lookup(arrayOf(access)); }

  Block &top;
  Recomputation again;
  llvm::DenseMap<Operation *, Recomputation::Shelf> atStart;
  llvm::DenseMap<Operation *, Value> tripCounts;
  llvm::DenseMap<mlir::Attribute, unsigned> adjointArrays;
};

} // namespace mote::derivatives
