#include "compiler/codegen/common/Emitter.h"
#include "compiler/codegen/common/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/DialectConversion.h"

#include <fmt/format.h>

using namespace mlir;

namespace mote::codegen {

#define GEN_PASS_DEF_CONVERTTOLLVM
#include "compiler/codegen/common/Passes.h.inc"

namespace {

bool hasVectorFunction(Operation *op) {
  return isa<math::ExpOp, math::LogOp, math::SinOp, math::CosOp, math::TanOp, math::AsinOp, math::AcosOp,
             math::AtanOp, math::Atan2Op, math::TanhOp, math::PowFOp>(op) &&
         isa<VectorType>(op->getResult(0).getType());
}

/// Calls the function of x86's vector ABI, once per register's worth of lanes.
void callVectorFunction(Operation *op, int64_t registerBytes, SymbolTable &symbols) {
  const Type type = op->getResult(0).getType(), element = getElementTypeOrSelf(type);
  const int64_t bytes = element.getIntOrFloatBitWidth() / 8,
                lanes = std::min(lanesOf(type), registerBytes / bytes);
  const Type part = withLanes(element, lanes);
  const std::string name = fmt::format("_ZGV{}N{}{}_{}{}", "bde"[llvm::Log2_64(lanes * bytes / 16)], lanes,
                                       std::string(op->getNumOperands(), 'v'),
                                       isa<math::PowFOp>(op) ? "pow" : op->getName().stripDialect().str(),
                                       element.isF32() ? "f" : "");
  Emitter emit(op->getLoc(), op);
  auto function = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!function) {
    OpBuilder detached(op->getContext());
    function = LLVM::LLVMFuncOp::create(
        detached, op->getLoc(), name,
        LLVM::LLVMFunctionType::get(part, SmallVector<Type>(op->getNumOperands(), part)));
    symbols.insert(function);
  }
  Value result = emit.zero(type);
  for (int64_t first = 0; first < lanesOf(type); first += lanes) {
    const auto slice = [&](Value operand) -> Value {
      return LLVM::vector_extract::create(emit, part, operand, first);
    };
    const Value computed =
        LLVM::CallOp::create(emit, function, llvm::map_to_vector(op->getOperands(), slice)).getResult();
    result = LLVM::vector_insert::create(emit, result, computed, first);
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

struct ConvertToLLVM : impl::ConvertToLLVMBase<ConvertToLLVM> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (Operation *op : collect<Operation *>(getOperation()))
      if (vectorMathLanes > 0 && hasVectorFunction(op))
        callVectorFunction(op, int64_t{4} * vectorMathLanes, symbols);

    LLVMTypeConverter converter(&getContext());
    RewritePatternSet patterns(&getContext());
    populateSCFToControlFlowConversionPatterns(patterns);
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    populateFuncToLLVMConversionPatterns(converter, patterns);
    populateMathToLLVMConversionPatterns(converter, patterns);
    populateVectorToLLVMConversionPatterns(converter, patterns);
    ub::populateUBToLLVMConversionPatterns(converter, patterns);
    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp>();
    target.addLegalDialect("nvvm");
    if (failed(applyFullConversion(getOperation(), target, std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
} // namespace mote::codegen
