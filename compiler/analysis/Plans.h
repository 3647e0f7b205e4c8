// Tells IR whose loops have been planned from IR whose loops are still as written.
#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace mote {

/// The first loop that has been blocked or vectorized, or null. Such a plan settles the order of accesses, so
/// the passes that move them must not run again.
mlir::Operation *findPlannedLoop(mlir::Operation *root);

} // namespace mote
