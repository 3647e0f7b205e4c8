// Small helpers that several passes share.
#pragma once

#include "compiler/dialect/Dialect.h"
#include "runtime/abi/Description.h"

#include "compiler/dialect/Schema.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"

namespace mote {

/// Past this many terms a stencil's factored form no longer fits in registers.
inline constexpr size_t kMaxTerms = 16;

/// On a hidden field: its memory holds each element's entries side by side, so only loads and stores reach
/// it.
inline constexpr llvm::StringLiteral kRecordsAttribute = "records";

/// On a parallel loop: the state after it is not one that the program as written ever has. It is the
/// compiler's own, or runs after serial writes that follow it in the source.
inline constexpr llvm::StringLiteral kUnreportedAttribute = "mote.unreported";

/// On a loop over a sparse grid: it also visits the inactive cells of each block.
inline constexpr llvm::StringLiteral kAllCellsAttribute = "mote.all_cells";
/// On a loop over particles, the field in whose spatial order it runs.
inline constexpr llvm::StringLiteral kOrderAttribute = "order";

/// The ops of one type under `root`, inner ones first, listed before any is changed.
template <class Op>
llvm::SmallVector<Op> collect(mlir::Operation *root) {
  llvm::SmallVector<Op> ops;
  root->walk([&](Op op) { ops.push_back(op); });
  return ops;
}

int64_t countOps(mlir::Operation *root);

/// Which part of a fused loop an op that can fail came from.
int phaseOf(mlir::Operation *op);

abi::Trace traceOf(mlir::Location loc);

/// Such as "line 12", for remarks.
std::string lineOf(mlir::Operation *op);

/// A format that prints just this text.
std::string escapeBraces(std::string_view text);

bool isGlobalAccess(mlir::Operation *op);
/// Makes a parallel loop read its globals just before it starts.
void hoistGlobalLoads(mlir::Operation *loop);

/// Builds an empty loop over a set or grid, and moves the builder into it.
ParallelLoop buildElementLoop(mlir::ImplicitLocOpBuilder &builder, mlir::FlatSymbolRefAttr owner,
                              const Schema &schema);

/// The origin and the size of one axis of a bounded grid, as `i64`.
std::pair<mlir::Value, mlir::Value> buildAxis(mlir::OpBuilder &builder, mlir::Location loc, GridOp grid,
                                              size_t axis);

/// The loops whose variables are offsets from a particle's anchor.
llvm::DenseSet<mlir::Operation *> findStencilLoops(mlir::ModuleOp module);

/// Replaces a loop with a signed counter, which becomes the first carried value.
mlir::scf::WhileOp convertToWhile(mlir::scf::ForOp loop);

mlir::Value buildZero(mlir::OpBuilder &builder, mlir::Location loc, mlir::Type type);

/// Moves all of `block` but its terminator in front of `before`, and gives the terminator's operands.
llvm::SmallVector<mlir::Value> moveBodyBefore(mlir::Block &block, mlir::Operation *before);

} // namespace mote
