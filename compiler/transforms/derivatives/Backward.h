// Reverse mode: goes through a block from its end, and hands each result's adjoint on to the operands.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"
#include "compiler/transforms/derivatives/Partials.h"

#include <deque>

namespace mote::derivatives {

/// What is the same in serial code and in an iteration. A null adjoint is zero.
class Backward {
public:
  virtual ~Backward() = default;

  /// Takes the adjoints of what the block yields, and gives those of its arguments.
  Values sweep(Block &block, ValueRange ofYielded = {});
  /// The adjoints that have been gathered for values from outside the first block. It ends the work.
  llvm::MapVector<Value, Value> takeOutside();

protected:
  Backward(Code &code, const Activity &activity, Operation *scope);

  /// Handles arithmetic and rules.
  virtual void reverse(Operation *op);

  /// It is complete once the sweep has come to the value's definition.
  Value adjointOf(Value value);
  Values adjointsOf(ValueRange values);
  void contribute(Value target, Value amount);
  Value valueOf(Value value) const { return primal.lookupOrDefault(value); }
  Values valuesOf(ValueRange values) const;

  /// Goes through a loop's trips from the last. `atTrip` must sweep the body by the function that it is
  /// given.
  void reverseTrips(Operation *loop, Value count,
                    function_ref<void(Value trip, Value done, function_ref<void()> sweepBody)> atTrip);

  Code &code;
  const Activity &activity;
  /// From the code that is differentiated to its values on the way back.
  mlir::IRMapping primal;

private:
  struct Frame {
    Block *block;
    /// Where the variables go.
    Operation *start;
    /// What the block itself contributes, and what those inside it do.
    llvm::DenseMap<Value, Value> direct;
    llvm::MapVector<Value, Local> gathered;
  };

  void open(Block *block);
  void reverseRule(RuledOp op);

  Partials partials;
  std::deque<Frame> frames;
  /// The values whose adjoint a choice may have made zero.
  llvm::DenseSet<Value> mayBeOff;
};

} // namespace mote::derivatives
