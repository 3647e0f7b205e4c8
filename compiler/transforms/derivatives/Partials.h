// The derivatives of arithmetic. One scalar has one partial derivative by another, so both modes use these.
//
// A derivative of zero stays zero, even where the partial derivative is not finite: the value may lie on the
// side of a choice that was not taken. Only the products that may meet such a factor pay for the test.
#pragma once

#include "compiler/transforms/derivatives/Code.h"

#include "mlir/IR/IRMapping.h"

namespace mote::derivatives {

/// On the loops of a stencil. Their sums may be distributed, and a test per node would keep them from that.
inline constexpr llvm::StringLiteral kStencilAttribute = "mote.stencil";

/// The operands by which an arithmetic op's result has a derivative. Empty for any other op.
mlir::OperandRange differentiableOperands(Operation *op);

class Partials {
public:
  explicit Partials(Operation *scope);

  /// `factor` times the derivative by one of those operands, in the type of `factor`. `primal` maps the op's
  /// values to those at hand. `mayBeOff` says that a choice may have made `factor` zero.
  Value scale(Code &code, Operation *op, unsigned operand, Value factor, const mlir::IRMapping &primal,
              bool mayBeOff = false) const;

private:
  bool needsGuard(Operation *op, unsigned operand, bool mayBeOff) const;

  /// What follows from a division, a logarithm or the like, and so may be infinite or NaN.
  llvm::DenseSet<Value> risky;
};

/// Fails at run time, under `--check-finite`, unless the derivative is finite.
void checkDerivative(Code &code, Value derivative);

} // namespace mote::derivatives
