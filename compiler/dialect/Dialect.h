// The `mote` dialect. Ops.td describes the ops.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "compiler/dialect/Dialect.h.inc"
#include "compiler/dialect/Enums.h.inc"
#include "compiler/dialect/Interfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "compiler/dialect/Attributes.h.inc"

#define GET_OP_CLASSES
#include "compiler/dialect/Ops.h.inc"

namespace mote {

/// Indices beyond this size are errors on every grid, so that adding an offset to one never wraps.
inline constexpr int64_t kIndexLimit = int64_t{1} << 30;

/// Marks an `scf.if` whose first side hardly ever runs, so that passes spend no code on it.
inline constexpr llvm::StringLiteral kColdAttribute = "mote.cold";
/// On an op that can fail, which part of a fused loop it came from.
inline constexpr llvm::StringLiteral kPhaseAttribute = "phase";
/// On a parallel loop, the Combiner of each total.
inline constexpr llvm::StringLiteral kCombinersAttribute = "combiners";
/// On a vectorized access: its last index counts up by one per lane, and the others are the same in all.
inline constexpr llvm::StringLiteral kConsecutiveAttribute = "consecutive";
/// On a sparse grid, the hidden field that is nonzero in its active cells.
inline constexpr llvm::StringLiteral kActiveAttribute = "active";
/// On an `scf.for` from 0 with `mote.stage` ops in its body, the most iterations that it runs.
inline constexpr llvm::StringLiteral kStripAttribute = "mote.strip";

/// On a store that scatters values: two iterations must not reach one entry. `mote-check-unique` adds the
/// check, and changes the attribute's value from a unit to `true`.
inline constexpr llvm::StringLiteral kUniqueAttribute = "unique";
/// On a grid of the compiler's own, which no host sees.
inline constexpr llvm::StringLiteral kHiddenAttribute = "hidden";
/// On a kernel: the grid whose first origin and shape it gives, or whose spacing.
inline constexpr llvm::StringLiteral kShapeOfAttribute = "mote.shape_of",
                                     kSpacingOfAttribute = "mote.spacing_of";

/// Whether the runtime calls this kernel for the sake of a grid.
inline bool isGridFormula(mlir::Operation *kernel) {
  return kernel->hasAttr(kShapeOfAttribute) || kernel->hasAttr(kSpacingOfAttribute);
}

bool isCold(mlir::Operation *op);

/// Registers `mote` and the upstream dialects that programs use at any stage.
void registerDialects(mlir::DialectRegistry &registry);

/// The Combiner of each of a loop's totals, which outlives the `mote.reduce` ops that folding may remove.
llvm::ArrayRef<int32_t> getCombiners(ParallelLoop loop);

/// Adds a line to what `mote explain` says about a parallel loop.
void addRemark(ParallelLoop loop, const llvm::Twine &text);
llvm::SmallVector<llvm::StringRef> getRemarks(ParallelLoop loop);

} // namespace mote
