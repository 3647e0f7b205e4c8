// Joins two loops over one set or grid.
#pragma once

#include "compiler/dialect/Schema.h"

namespace mote::transforms {

/// Either may be null.
bool visitSameElements(ParallelLoop first, ParallelLoop second);

/// Why `second` cannot run in the same pass as `first`, with `between` in between, or null if it can.
const char *findFusionObstacle(ParallelLoop first, llvm::ArrayRef<mlir::Operation *> between,
                               ParallelLoop second, const Schema &schema);

/// Replaces two loops of one block, with no obstacle between them, by one.
ParallelLoop fuse(ParallelLoop first, ParallelLoop second, const Schema &schema);

/// The ops of one block from `begin` up to `end`.
llvm::SmallVector<mlir::Operation *> opsIn(mlir::Block::iterator begin, mlir::Block::iterator end);

} // namespace mote::transforms
