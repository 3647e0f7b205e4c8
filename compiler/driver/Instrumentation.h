// What a build may have besides the program and its optimizations: checks, observers, and a pass writer's
// passes.
#pragma once

#include <cstdint>
#include <string>

namespace mote {

/// The part that a build plays in `mote run --verify`. Each includes the changes of those before it.
enum class Watch : uint8_t {
  None,
  Loops,        ///< Hands the host a LoopReport after each parallel loop.
  WithoutSaves, ///< Writes no files.
  Perturbed     ///< Has noise in its floats, and no checks.
};

/// Where in the pipeline added passes run.
enum class PassPoint : uint8_t {
  Folded,    ///< After inlining and folding. Loops are as written, with plain loads and stores.
  Fused,     ///< After blocking, factoring and fusion. Values are still scalars.
  Vectorized ///< Last before lowering.
};

struct AddedPasses {
  /// In the syntax of MLIR's `--pass-pipeline`, without the outer `builtin.module(...)`.
  std::string pipeline;
  PassPoint point = PassPoint::Folded;
};

} // namespace mote
