// The way back through serial code. It takes the values of the way out as they are; Keeping.h then puts them
// on the tape.
#pragma once

#include "compiler/transforms/derivatives/Backward.h"
#include "compiler/transforms/derivatives/Keeping.h"

namespace mote::derivatives {

class SerialBackward final : public Backward {
public:
  /// Every `scf.while` in the scope's serial code has been rotated.
  SerialBackward(Code &code, const Activity &activity, Operation *scope) : Backward(code, activity, scope) {}

  /// As `sweep`, into a block of its own.
  void undo(Block &block, ValueRange ofYielded = {});

  Sites sites;

private:
  void reverse(Operation *op) override;
  void pairWith(Block &block);
  void reverseStore(StoreOp store);
  void reverseEmit(EmitOp emit);
  void reverseLoop(Operation *loop);
  void reverseParallelLoop(ParallelLoop loop);
  /// `after` and `before` build what sees the state after and before the statement.
  void addSite(Operation *statement, function_ref<void()> after = nullptr,
               function_ref<void()> before = nullptr);

  int64_t pairs = 0;
};

} // namespace mote::derivatives
