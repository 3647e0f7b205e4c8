// From a checked program to a module of the `mote` dialect.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mote::frontend {

/// `path` is the main file's, and becomes the module's location.
mlir::OwningOpRef<mlir::ModuleOp> emitModule(mlir::MLIRContext &context, const CheckedProgram &program,
                                             llvm::StringRef path);

} // namespace mote::frontend
