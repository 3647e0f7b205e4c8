// The passes behind `--check-finite` and `--verify`. They add to what a program does, and optimize nothing.
include "mlir/Pass/PassBase.td"

class Mote_InstrumentationPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}

def CheckFinite : Mote_InstrumentationPass<"mote-check-finite"> {
  let summary = "Fail when a NaN or an infinity is stored to a field";
  let description = [{
    Runs before any optimization, which may drop a store but never a check. It checks each float that is stored,
    scattered, emitted or added to a global, and sweeps the fields that a scatter has summed or a file has filled.
    A field that the program itself sets to the constant `inf` is checked only for NaN.
  }];
}

def CountLoops : Mote_InstrumentationPass<"mote-count-loops"> {
  let summary = "Count the parallel loops that have started, as written";
  let description = [{
    Runs before any optimization. The count is a hidden global that serial code raises before each loop, so it
    still tells how far the program has come once loops have been fused, copied or removed.
  }];
}

def ReportLoops : Mote_InstrumentationPass<"mote-report-loops"> {
  let summary = "Hand control to the host after each parallel loop";
  let description = [{
    Needs `mote-count-loops`, and runs after all optimizations, so that it hinders none. After each loop it prints
    a marked line with the count and with what the loop reads and writes. Meanwhile the loop's totals lie in
    globals, where the host may read and replace them.
  }];
}

def DropSaves : Mote_InstrumentationPass<"mote-drop-saves"> {
  let summary = "Remove the ops that write files";
  let description = "A build that is only compared with another must not replace the files that the other writes.";
}

def PerturbFloats : Mote_InstrumentationPass<"mote-perturb-floats"> {
  let summary = "Give the float arithmetic of parallel loops and derivatives large, random rounding errors";
  let description = [{
    Runs on the front end's output. How far the results then move shows how far rounding can move them. The host
    sets the noise's seed and sign through two globals. Each field that is summed by a scatter gets a companion,
    with the number and the size of its terms. Checks are removed, since noise may trip them.
  }];
}
