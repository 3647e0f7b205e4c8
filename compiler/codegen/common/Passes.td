include "mlir/Pass/PassBase.td"

class Mote_LoweringPass<string name, list<string> more = []> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::cf::ControlFlowDialect"] # more;
}

def LowerToCpu : Mote_LoweringPass<"mote-lower-to-cpu"> {
  let summary = "Turn fields into addresses, and parallel loops into functions that the runtime calls";
  let description = [{
    Needs the passes that are marked as required. Leaves no `mote` op but `mote.stage`, and describes the
    program for the runtime. Unless math is strict, multiplies and adds may then fuse.
  }];
  let options = [
    Option<"lanes", "lanes", "int", "8", "The f32 lanes of a vector">,
    Option<"strictMath", "strict-math", "bool", "false", "Round after every multiplication">,
    Option<"chainSweeps", "chain-sweeps", "bool", "false",
           "Let the runtime take consecutive sweeps of dense grids through the cache together">];
}

def LowerToGpu : Mote_LoweringPass<"mote-lower-to-gpu", ["::mlir::gpu::GPUDialect"]> {
  let summary = "Turn parallel loops into the kernels of a `gpu.module`, and lower the serial code around them";
  let description = [{
    Needs the passes that are marked as required, and loops that are not vectorized. Windows become tiles in
    shared memory, and other scatters global atomics, so the order of a sum differs from run to run. Refuses a
    loop whose captures exceed a kernel's argument.
  }];
  let options = [Option<"strictMath", "strict-math", "bool", "false", "Round after every multiplication">];
}

def ConvertToNVVM : Mote_LoweringPass<"mote-convert-to-nvvm", ["::mlir::NVVM::NVVMDialect"]> {
  let summary = "Convert `gpu` ops to NVVM, and make the `gpu.module` a plain module";
  let description = "Follows `mote-lower-to-gpu`. The other dialects are left to `mote-convert-to-llvm`.";
}

def ConvertToLLVM : Mote_LoweringPass<"mote-convert-to-llvm"> {
  let summary = "Convert the upstream dialects to the LLVM dialect";
  let description = "With `vector-math-lanes`, functions such as `exp` on vectors call glibc's, within 4 ULP.";
  let options = [Option<"vectorMathLanes", "vector-math-lanes", "int", "0",
                        "The f32 lanes of the widest x86 vector math functions to call, or 0 for none">];
}
