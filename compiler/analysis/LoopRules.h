// The rules of a parallel loop, on IR that the front end did not make: a file's, or what an added pass
// leaves.
#pragma once

#include "compiler/dialect/Schema.h"

namespace mote {

/// Reports the first broken rule. It takes on trust that an `own` index which is computed from every axis of
/// the element differs in every iteration. With `hasCopies`, no read may still need mote-keep-copies.
mlir::LogicalResult verifyLoopRules(mlir::ModuleOp module, bool hasCopies, bool onGpu = false);

} // namespace mote
