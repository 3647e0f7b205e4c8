// From a source file to the `mote` dialect.
#pragma once

#include "compiler/frontend/sema/Sema.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/raw_ostream.h"

namespace mote {

/// Gives null, after writing every diagnostic, if the file cannot be read or has errors. `sourceNames`
/// receives the name of every source, also of those that are no file.
///
/// Each kernel becomes a public `func.func` of its name. Its attributes `mote.arguments` and `mote.results`
/// are arrays of `{name, shape}`, which say how its scalars group into tensors. The module's i64 attribute
/// `mote.frames` is the program's `param frames`, if it has one. An op's location is a FileLineColLoc, inside
/// one CallSiteLoc per `fn` call that leads to it.
mlir::OwningOpRef<mlir::ModuleOp> compileToDialect(mlir::MLIRContext &context, const std::string &path,
                                                   const frontend::Settings &settings,
                                                   llvm::raw_ostream &diagnostics,
                                                   std::vector<std::string> *sourceNames = nullptr);

/// Writes the file's syntax tree, or else its diagnostics.
mlir::LogicalResult printSyntaxTree(const std::string &path, llvm::raw_ostream &out,
                                    llvm::raw_ostream &diagnostics);

} // namespace mote
