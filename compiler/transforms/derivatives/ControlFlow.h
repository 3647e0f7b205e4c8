// One view of branches and serial loops.
#pragma once

#include "compiler/transforms/derivatives/Code.h"

namespace mote::derivatives {

/// The operands that may become a result or a block argument of a branch or a serial loop.
SmallVector<mlir::OpOperand *, 2> sourcesOf(Value value);
inline bool isControlFlow(Operation *op) {
  return llvm::isa<mlir::scf::IfOp, mlir::scf::ForOp, mlir::scf::WhileOp, NearOp>(op);
}

/// The parts of an `scf.for`, a `mote.near` or a rotated `scf.while`.
inline Block &bodyOf(Operation *loop) { return loop->getRegions().back().front(); }
inline ValueRange carriedIn(Operation *loop) {
  return bodyOf(loop).getArguments().take_back(loop->getNumResults());
}
inline ValueRange initsOf(Operation *loop) {
  return llvm::isa<NearOp>(loop) ? llvm::cast<NearOp>(loop).getInits()
                                 : loop->getOperands().take_back(loop->getNumResults());
}

/// Replaces a loop with one whose first carried value says whether it goes on, and whose first region only
/// tests that.
mlir::scf::WhileOp rotate(mlir::scf::WhileOp loop);

} // namespace mote::derivatives
