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

bool lacksIntrinsic(Operation *op) { return isa<math::CbrtOp, math::ErfOp, math::ErfcOp>(op); }

bool hasVectorFunction(Operation *op) {
  return (isa<math::ExpOp, math::LogOp, math::Log2Op, math::Log10Op, math::SinOp, math::CosOp, math::TanOp,
              math::AsinOp, math::AcosOp, math::AtanOp, math::Atan2Op, math::SinhOp, math::CoshOp,
              math::TanhOp, math::PowFOp>(op) ||
          lacksIntrinsic(op)) &&
         isa<VectorType>(op->getResult(0).getType());
}

std::string nameInC(Operation *op) {
  return (isa<math::PowFOp>(op) ? "pow" : op->getName().stripDialect().str()) +
         (getElementTypeOrSelf(op->getResult(0)).isF32() ? "f" : "");
}

/// Calls a function whose operands have the type of its result, and declares it in the module of `op`.
Value callLibrary(Emitter &emit, Operation *op, const std::string &name, ValueRange operands,
                  SymbolTableCollection &tables) {
  SymbolTable &symbols = tables.getSymbolTable(op->getParentOfType<ModuleOp>());
  auto function = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!function) {
    OpBuilder detached(op->getContext());
    function = LLVM::LLVMFuncOp::create(
        detached, op->getLoc(), name,
        LLVM::LLVMFunctionType::get(operands.front().getType(), llvm::to_vector(operands.getTypes())));
    symbols.insert(function);
  }
  return LLVM::CallOp::create(emit, function, operands).getResult();
}

void callForEachLane(Operation *op, SymbolTableCollection &tables) {
  Emitter emit(op->getLoc(), op);
  const Value operand = op->getOperand(0);
  Value result = operand;
  for (int64_t lane = 0; lane < lanesOf(operand); ++lane) {
    const Value computed = callLibrary(emit, op, nameInC(op), emit.lane(operand, lane), tables);
    result = lanesOf(operand) == 1 ? computed
                                   : LLVM::InsertElementOp::create(emit, result, computed, emit.i32(lane));
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

/// Calls the function of x86's vector ABI, once per register's worth of lanes.
void callVectorFunction(Operation *op, int64_t registerBytes, SymbolTableCollection &tables) {
  const Type type = op->getResult(0).getType(), element = getElementTypeOrSelf(type);
  const int64_t bytes = element.getIntOrFloatBitWidth() / 8,
                lanes = std::min(lanesOf(type), registerBytes / bytes);
  const Type part = withLanes(element, lanes);
  const std::string name = fmt::format("_ZGV{}N{}{}_{}", "bde"[llvm::Log2_64(lanes * bytes / 16)], lanes,
                                       std::string(op->getNumOperands(), 'v'), nameInC(op));
  Emitter emit(op->getLoc(), op);
  Value result = emit.zero(type);
  for (int64_t first = 0; first < lanesOf(type); first += lanes) {
    const auto slice = [&](Value operand) -> Value {
      return LLVM::vector_extract::create(emit, part, operand, first);
    };
    const Value computed = callLibrary(emit, op, name, llvm::map_to_vector(op->getOperands(), slice), tables);
    result = LLVM::vector_insert::create(emit, result, computed, first);
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

struct ConvertToLLVM : impl::ConvertToLLVMBase<ConvertToLLVM> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTableCollection tables;
    for (Operation *op : collect<Operation *>(getOperation()))
      if (vectorMathLanes > 0 && hasVectorFunction(op))
        callVectorFunction(op, int64_t{4} * vectorMathLanes, tables);
      else if (lacksIntrinsic(op))
        callForEachLane(op, tables);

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
