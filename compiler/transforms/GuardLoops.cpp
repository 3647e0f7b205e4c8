#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Slices.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_GUARDLOOPS
#include "compiler/transforms/Passes.h.inc"

namespace {

Value buildAlive(OpBuilder &builder, Operation *before) {
  builder.setInsertionPoint(before);
  return AliveOp::create(builder, before->getLoc(), builder.getI1Type());
}

/// Whether the bound is the same whatever failed before: it comes from outside, or from the element alone.
bool isTrusted(Value bound, ParallelLoop loop) {
  const auto isPlain = [](Operation *op) {
    return op->hasTrait<OpTrait::ConstantLike>() ||
           isa<arith::AddIOp, arith::SubIOp, arith::ExtSIOp, arith::TruncIOp, CountOp>(op) ||
           (isa<LoadOp>(op) && op->getNumOperands() == 0);
  };
  const auto slice = sliceOf(bound, loop, [](Value) { return false; });
  const auto isInnerArgument = [&](Value value) {
    return isa<BlockArgument>(value) && isDefinedIn(value, loop);
  };
  return !isInnerArgument(bound) && llvm::all_of(slice, [&](Operation *op) {
    return isPlain(op) && llvm::none_of(op->getOperands(), isInnerArgument);
  });
}

struct GuardLoops : impl::GuardLoopsBase<GuardLoops> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    OpBuilder builder(&getContext());
    for (ParallelLoop loop : collect<ParallelLoop>(getOperation())) {
      if (loop.lanes() > 1)
        continue;
      // A particle loop may yet be fused with an earlier one that fails.
      if (!isa<ForParticlesOp>(*loop) && !effectsOf(loop, schema).mayFail)
        continue;
      loop.walk([&](scf::ConditionOp test) {
        const Value alive = buildAlive(builder, test);
        test.getConditionMutable().assign(
            arith::AndIOp::create(builder, test.getLoc(), test.getCondition(), alive));
      });
      for (scf::ForOp inner : collect<scf::ForOp>(loop))
        if (!isTrusted(inner.getLowerBound(), loop) || !isTrusted(inner.getUpperBound(), loop))
          skipUnlessAlive(builder, inner);
    }
  }

  /// A branch, rather than a changed bound, keeps uniform bounds uniform.
  static void skipUnlessAlive(OpBuilder &builder, scf::ForOp inner) {
    const Location loc = inner.getLoc();
    const Value alive = buildAlive(builder, inner);
    auto branch = scf::IfOp::create(builder, loc, inner.getResultTypes(), alive, true, true);
    inner.replaceAllUsesWith(branch.getResults());
    builder.setInsertionPointToEnd(branch.thenBlock());
    inner->moveBefore(scf::YieldOp::create(builder, loc, inner.getResults()));
    builder.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(builder, loc, inner.getInitArgs());
  }
};

} // namespace
} // namespace mote::transforms
