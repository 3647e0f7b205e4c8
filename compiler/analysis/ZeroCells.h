#pragma once

#include "compiler/dialect/Schema.h"

namespace mote {

/// On a `touched_only` loop, the other grids whose touched cells it must visit too.
inline constexpr llvm::StringLiteral kSweptWithAttribute = "swept_with";

/// Whether these are the loop's own indices, in its dense grid or another with the same cells.
bool isSameCell(ForCellsOp loop, mlir::FlatSymbolRefAttr owner, mlir::ValueRange indices,
                const Schema &schema);

/// The first op of the loop that may have an effect when all fields of the cell are zero, there and in the
/// `others`, or null if the loop leaves such cells alone.
mlir::Operation *findEffectOnZeroCell(ForCellsOp loop, llvm::ArrayRef<mlir::Attribute> others,
                                      const Schema &schema);

} // namespace mote
