// The passes that leave the `mote` dialect. Passes.td describes them.
#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mote::codegen {

/// The module's string attribute in which lowering also leaves the abi::Description.
inline constexpr const char *kDescriptionAttribute = "mote.description";
/// The nested module in which lowering leaves the GPU kernels.
inline constexpr const char *kKernelsModule = "mote.kernels";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/codegen/common/Passes.h.inc"

} // namespace mote::codegen
