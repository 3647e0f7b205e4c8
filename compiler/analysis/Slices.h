// Backward slices: the ops from which a value is computed.
#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

namespace mote {

/// Whether `value` is a result or block argument somewhere inside `op`.
bool isDefinedIn(mlir::Value value, mlir::Operation *op);

/// The ops inside `scope` that `value` is computed from, each after its operands. The walk stops at block
/// arguments, at ops with regions, and at values for which `isLeaf` holds.
llvm::SmallVector<mlir::Operation *> sliceOf(mlir::Value value, mlir::Operation *scope,
                                             llvm::function_ref<bool(mlir::Value)> isLeaf);

/// Computes `value` again at the builder's place, reusing whatever `mapping` already has.
mlir::Value cloneSlice(mlir::OpBuilder &builder, mlir::Value value, mlir::Operation *scope,
                       mlir::IRMapping &mapping);

} // namespace mote
