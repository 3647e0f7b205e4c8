#pragma once

#include "compiler/dialect/Schema.h"

namespace mote {

/// The first op of the loop that may have an effect when all fields of the cell are zero, or null if the loop
/// leaves such cells alone.
mlir::Operation *findEffectOnZeroCell(ForCellsOp loop, const Schema &schema);

} // namespace mote
