// Decompositions where two of their values meet. `mote.ruled` says what is done there.
#pragma once

#include "compiler/transforms/derivatives/Code.h"

namespace mote::derivatives {

inline mlir::ResultRange turnsOf(RuledOp op) { return op.getResults().slice(op.getTied(), op.getTurns()); }
inline mlir::ResultRange vectorsOf(RuledOp op) {
  return op.getResults().drop_front(op.getTied() + op.getTurns());
}

/// Whether some of its vectors are stored or returned before they are multiplied by others. What is done with
/// them then cannot be seen, so at a tie their derivative is NaN.
bool vectorsEscape(RuledOp op);

/// NaN if any of the values is not zero, and otherwise zero.
Value poisonUnlessZero(Code &code, ValueRange values);

/// A placeholder for the derivative of a value along the moves of the decompositions' values.
Value slopeAlongMoves(Code &code, Value value);
/// Replaces those placeholders. The scope has no variables left, before or after.
void resolveSlopes(Operation *scope, Context &context);

} // namespace mote::derivatives
