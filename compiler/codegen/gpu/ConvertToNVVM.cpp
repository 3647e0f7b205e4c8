#include "compiler/codegen/common/Passes.h"

#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace mote::codegen {

#define GEN_PASS_DEF_CONVERTTONVVM
#include "compiler/codegen/common/Passes.h.inc"

namespace {

struct ConvertToNVVM : impl::ConvertToNVVMBase<ConvertToNVVM> {
  void runOnOperation() override {
    // The conversion drops `llvm.byval`, without which a kernel would take a pointer to its argument.
    llvm::StringMap<DictionaryAttr> arguments;
    getOperation().walk(
        [&](gpu::GPUFuncOp kernel) { arguments[kernel.getName()] = kernel.getArgAttrDict(0); });

    LLVMTypeConverter converter(&getContext());
    RewritePatternSet patterns(&getContext());
    populateGpuToNVVMConversionPatterns(converter, patterns);
    ConversionTarget target(getContext());
    target.addIllegalDialect<gpu::GPUDialect>();
    target.addLegalOp<gpu::GPUModuleOp>();
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    if (failed(applyPartialConversion(getOperation(), target, std::move(patterns))))
      return signalPassFailure();

    for (gpu::GPUModuleOp kernels : llvm::make_early_inc_range(getOperation().getOps<gpu::GPUModuleOp>())) {
      for (LLVM::LLVMFuncOp function : kernels.getOps<LLVM::LLVMFuncOp>())
        if (const DictionaryAttr attributes = arguments.lookup(function.getName()))
          function.setArgAttrs(0, attributes);
      OpBuilder builder(kernels);
      ModuleOp::create(builder, kernels.getLoc(), kernels.getName())
          .getBodyRegion()
          .takeBody(kernels.getBodyRegion());
      kernels.erase();
    }
  }
};

} // namespace
} // namespace mote::codegen
