#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_INLINEKERNELS
#include "compiler/transforms/Passes.h.inc"

namespace {

struct InlineKernels : impl::InlineKernelsBase<InlineKernels> {
  using Base::Base;

  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<func::FuncOp>())
      if (!entryPoints.empty() && !llvm::is_contained(entryPoints, kernel.getName()))
        kernel.setPrivate();
    dropUnreached();

    for (auto kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      SmallVector<func::CallOp> calls = collect<func::CallOp>(getOperation());
      llvm::erase_if(calls, [&](func::CallOp call) { return call.getCallee() != kernel.getName(); });
      if (calls.size() == 1)
        inlineCall(calls.front(), kernel);
    }
  }

  void dropUnreached() {
    const SymbolTable symbols(getOperation());
    llvm::SetVector<func::FuncOp> reached;
    for (auto kernel : getOperation().getOps<func::FuncOp>())
      if (kernel.isPublic())
        reached.insert(kernel);
    for (size_t next = 0; next < reached.size(); ++next)
      reached[next]->walk(
          [&](func::CallOp call) { reached.insert(symbols.lookup<func::FuncOp>(call.getCallee())); });
    for (auto kernel : llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>()))
      if (!reached.contains(kernel))
        kernel.erase();
  }

  static void inlineCall(func::CallOp call, func::FuncOp kernel) {
    func::FuncOp source = kernel.isPublic() ? kernel.clone() : kernel;
    for (auto [argument, value] : llvm::zip(source.getArguments(), call.getOperands()))
      argument.replaceAllUsesWith(value);
    call.replaceAllUsesWith(moveBodyBefore(source.front(), call));
    call.erase();
    source.erase();
  }
};

} // namespace
} // namespace mote::transforms
