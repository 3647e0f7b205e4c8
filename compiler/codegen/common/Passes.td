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
           "Let the runtime take consecutive sweeps of dense grids through the cache together">,
    Option<"forRanks", "for-ranks", "bool", "false",
           "Have serial code reach elements through the runtime, and give loops inspectors; loops stay the same">];
}

def LowerToGpu : Mote_LoweringPass<"mote-lower-to-gpu", ["::mlir::gpu::GPUDialect"]> {
  let summary = "Turn parallel loops into the kernels of a `gpu.module`, and lower the serial code around them";
  let description = [{
    Needs the passes that are marked as required, and loops that are not vectorized. Windows become tiles in
    shared memory, and other scatters global atomics, so the order of a sum differs from run to run. Refuses a
    loop whose captures exceed a kernel's argument. Totals stay on the device until serial code needs them.
  }];
  let options = [
    Option<"strictMath", "strict-math", "bool", "false", "Round after every multiplication">,
    Option<"forRanks", "for-ranks", "bool", "false",
           "Have kernels visit a share of the elements and flag the blocks that they write, and give loops inspectors">,
    Option<"sharedBytes", "shared-bytes", "int64_t", "49152", "The shared memory that a block may take">,
    Option<"sumsInWarps", "sums-in-warps", "bool", "false",
           "Sum a window's scatters within warps and add them to global memory, and not to tiles">,
    Option<"threads", "threads", "int", "256", "The threads of a block that takes a bin">,
    Option<"binDoublings", "bin-doublings", "int", "0", "How often a bin's usual side is doubled, or halved">];
}

def RollRepeats : Mote_LoweringPass<"mote-roll-repeats"> {
  let summary = "Turn long runs of lowered code that differ only in their integer constants into loops";
  let description = [{
    The entries of a wide tensor are drawn, copied or computed by the same ops, and machine code for each would be
    slow to make. Needs a block of thousands of ops, and 16 repeats that pass no value on, with constants that
    rise by a fixed step. It must come before equal ops are merged. Rounding is unchanged.
  }];
}

def FuseProducts : Mote_LoweringPass<"mote-fuse-products"> {
  let summary = "Decide which products are fused with an addition";
  let description = [{
    Both must have the `contract` flag, and the product no other use. The flags are then removed, since LLVM's own
    choice depends on the code around them, and so would change the bits with a set's layout.
  }];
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
