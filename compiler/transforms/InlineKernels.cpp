#include "compiler/dialect/Dialect.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_INLINEKERNELS
#include "compiler/transforms/Passes.h.inc"

namespace {

constexpr int64_t kLargestCopiedProgram = 20'000, kLargestDifferentiated = 500'000;

struct InlineKernels : impl::InlineKernelsBase<InlineKernels> {
  using Base::Base;

  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<func::FuncOp>())
      if (!entryPoints.empty() && !isGridFormula(kernel) &&
          !llvm::is_contained(entryPoints, kernel.getName()))
        kernel.setPrivate();
    dropUnreached();
    if (failed(inlineWhereDifferentiated()))
      return signalPassFailure();

    for (auto kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      SmallVector<func::CallOp> calls = collect<func::CallOp>(getOperation());
      llvm::erase_if(calls, [&](func::CallOp call) { return call.getCallee() != kernel.getName(); });
      // Each copy is compiled anew, which pays only where fusion can then join one step to the next.
      constexpr size_t kMostCopies = 3;
      if (calls.size() > 1)
        llvm::erase_if(calls, [&](func::CallOp call) {
          return !isa<scf::ForOp, scf::WhileOp>(call->getParentOp()) ||
                 collect<ForParticlesOp>(kernel).size() < 2 || !collect<DifferentiateOp>(kernel).empty() ||
                 countOps(getOperation()) > kLargestCopiedProgram;
        });
      for (const func::CallOp call : calls.size() <= kMostCopies ? ArrayRef(calls) : ArrayRef<func::CallOp>())
        inlineCall(call, kernel);
      if (kernel.isPrivate() && SymbolTable::symbolKnownUseEmpty(kernel, getOperation()))
        kernel.erase();
    }
  }

  LogicalResult inlineWhereDifferentiated() {
    const SymbolTable symbols(getOperation());
    for (DifferentiateOp op : collect<DifferentiateOp>(getOperation())) {
      int64_t size = 0;
      for (SmallVector<func::CallOp> calls; !(calls = collect<func::CallOp>(op)).empty();)
        for (func::CallOp call : calls) {
          auto kernel = symbols.lookup<func::FuncOp>(call.getCallee());
          if (!collect<DifferentiateOp>(kernel).empty())
            return emitError(call.getLoc())
                   << "`" << kernel.getName()
                   << "` takes a gradient or tangent, and so cannot be differentiated; "
                      "only `derivative` nests";
          if ((size += countOps(kernel)) > kLargestDifferentiated)
            return emitError(op.getLoc()) << "this has more than " << kLargestDifferentiated
                                          << " operations once every kernel is inlined";
          inlineCall(call, kernel);
        }
    }
    dropUnreached();
    return success();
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
    func::FuncOp source = kernel.clone();
    for (auto [argument, value] : llvm::zip(source.getArguments(), call.getOperands()))
      argument.replaceAllUsesWith(value);
    call.replaceAllUsesWith(moveBodyBefore(source.front(), call));
    call.erase();
    source.erase();
  }
};

} // namespace
} // namespace mote::transforms
