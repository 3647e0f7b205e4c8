// The passes that take derivatives.
include "mlir/Pass/PassBase.td"

class Mote_DerivativePass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def PrepareDerivatives : Mote_DerivativePass<"mote-prepare-derivatives"> {
  let summary = "Say what the derivatives of `min`, `max` and a neighbour's offset are, where any are taken";
  let description = [{
    Required. It runs before folding, which may swap the operands that decide a tie. Each of these gets a model, in
    a `mote.follow`. No value changes.
  }];
}

def Differentiate : Mote_DerivativePass<"mote-differentiate"> {
  let summary = "Replace `mote.derivative` and `mote.differentiate` with code, and drop all rules";
  let description = [{
    Required. Needs `mote-inline-kernels` and `mote-prepare-derivatives`, and loops that are not yet blocked. A tangent
    is computed beside its value. A gradient becomes one loop around a `mote.schedule`, which runs either a step of the
    kernel or that step's adjoint. Refuses an input on which no output depends, what a gradient cannot repeat, and a
    rule that leaves something out.
  }];
  let options = [Option<"checkFinite", "check-finite", "bool", "false", "Fail where a derivative is not finite">,
                 Option<"fold", "fold", "bool", "false", "Fold the new code">];
}
