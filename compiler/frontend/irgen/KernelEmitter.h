// From a kernel's statements to structured SSA.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mote::frontend {

/// `function` has the kernel's signature and no body yet.
void emitKernelBody(const Kernel &kernel, mlir::func::FuncOp function);

} // namespace mote::frontend
