// Joins two loops over one particle set.
#pragma once

#include "compiler/dialect/Schema.h"

namespace mote::transforms {

/// Why `second` cannot run in the same pass as `first`, with `between` in between, or null if it can.
const char *findFusionObstacle(ForParticlesOp first, llvm::ArrayRef<mlir::Operation *> between,
                               ForParticlesOp second, const Schema &schema);

/// Replaces two loops of one block, with no obstacle between them, by one.
ForParticlesOp fuse(ForParticlesOp first, ForParticlesOp second, const Schema &schema);

/// The ops of one block from `begin` up to `end`.
llvm::SmallVector<mlir::Operation *> opsIn(mlir::Block::iterator begin, mlir::Block::iterator end);

} // namespace mote::transforms
