// Reads a program in the `mote` dialect, in place of the front end.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

namespace mote {

/// Parses the main buffer. Gives null, after a diagnostic, unless it holds a program that can be compiled.
mlir::OwningOpRef<mlir::ModuleOp> parseIrFile(llvm::SourceMgr &sources, mlir::MLIRContext &context);

} // namespace mote
