// The `mote` dialect. Ops.td describes the ops.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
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

/// Registers `mote` and the upstream dialects that programs use at any stage.
void registerDialects(mlir::DialectRegistry &registry);

/// Adds a line to what `mote explain` says about a parallel loop.
void addRemark(ParallelLoop loop, const llvm::Twine &text);
llvm::SmallVector<llvm::StringRef> getRemarks(ParallelLoop loop);

} // namespace mote
