// The order of the passes, from the front end's output to the LLVM dialect.
#pragma once

#include "compiler/driver/GpuTarget.h"
#include "compiler/driver/Instrumentation.h"

#include "mlir/Pass/PassManager.h"

#include <string>
#include <vector>

namespace mote {

struct PipelineOptions {
  bool fold = true, bls = true, factor = true, fuse = true, vectorize = true;
  bool strictMath = false;
  /// The f32 lanes of the target's vectors: 4, 8 or 16.
  int lanes = 8;
  /// Whether x86's conversion instructions and glibc's vector math functions may be used.
  bool x86 = false;
  /// Whether the parallel loops become GPU kernels.
  bool gpu = false;
  GpuPlan gpuPlan;
  int64_t sharedBytes = abi::gpu::kMaxSharedBytes;
  bool forRanks = false;
  /// The kernels to compile, or empty for all.
  std::vector<std::string> entryPoints;
  bool checkFinite = false;
  Watch watch = Watch::None;
  AddedPasses added;
};

/// Leaves the module in the `mote` dialect, with every loop's plan and remarks. Throws
/// std::invalid_argument if the added passes cannot be parsed.
void addOptimizationPasses(mlir::OpPassManager &passes, const PipelineOptions &options);

/// Follows the optimization passes. Leaves only the LLVM dialect, and the program's abi::Description as JSON,
/// both in the global abi::kDescriptionSymbol and in the module's string attribute
/// codegen::kDescriptionAttribute.
void addLoweringPasses(mlir::OpPassManager &passes, const PipelineOptions &options);

/// Makes Mote's passes available by name, for `mote-opt` and for added passes.
void registerPasses();

/// Registers the passes of a shared library, which stays loaded.
void loadPassPlugin(const std::string &path);

} // namespace mote
