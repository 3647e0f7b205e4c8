#include "compiler/analysis/Indices.h"
#include "compiler/dialect/Dialect.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_FOLDCONSTANTS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// Decides tests such as the range check of `w[o]` where `o` counts to 3.
LogicalResult decideComparison(arith::CmpIOp compare, PatternRewriter &rewriter) {
  if (!compare.getType().isInteger(1))
    return failure();
  const std::optional<APInt> outcome = Indices().rangeOf(compare).getConstantValue();
  if (!outcome)
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(compare, rewriter.getBoolAttr(outcome->isOne()));
  return success();
}

/// Analyses see through a select, but not through a branch.
LogicalResult flattenBranch(scf::IfOp branch, PatternRewriter &rewriter) {
  constexpr int64_t kMaxOps = 24;
  if (branch.getNumResults() == 0)
    return failure();
  int64_t count = 0;
  for (Region &region : branch->getRegions())
    for (Operation &op : region.front().without_terminator()) {
      const bool isCheap = !isa<math::MathDialect>(op.getDialect()) || isa<math::AbsFOp, math::FloorOp>(op);
      if (++count > kMaxOps || op.getNumRegions() > 0 || !isPure(&op) || !isCheap || isa<arith::RemFOp>(op))
        return failure();
    }
  for (Region &region : branch->getRegions())
    for (Operation &op : llvm::make_early_inc_range(region.front().without_terminator()))
      rewriter.moveOpBefore(&op, branch);
  SmallVector<Value> results;
  for (auto [first, second] : llvm::zip(branch.thenYield().getOperands(), branch.elseYield().getOperands()))
    results.push_back(
        arith::SelectOp::create(rewriter, branch.getLoc(), branch.getCondition(), first, second));
  rewriter.replaceOp(branch, results);
  return success();
}

/// The ops from which something that is rounded to a whole number is computed. There, one unit in the last
/// place can move a particle to another cell.
llvm::DenseSet<Operation *> findSourcesOfRounding(ModuleOp module) {
  llvm::DenseSet<Operation *> sources;
  SmallVector<Operation *> pending;
  const auto add = [&](Operation *op) {
    if (op && sources.insert(op).second)
      pending.push_back(op);
  };
  module.walk([&](Operation *op) {
    if (isa<ToIntOp, math::FloorOp, math::CeilOp, math::RoundEvenOp, arith::RemFOp>(op))
      add(op);
  });
  while (!pending.empty()) {
    Operation *op = pending.pop_back_val();
    if (isa<FieldAccess, ParallelLoop, NearOp>(op))
      continue;
    for (Value operand : op->getOperands())
      add(isa<OpResult>(operand) ? operand.getDefiningOp() : operand.getParentBlock()->getParentOp());
    for (Region &region : op->getRegions())
      if (!region.empty())
        add(region.front().getTerminator());
  }
  return sources;
}

void multiplyByReciprocals(ModuleOp module) {
  const llvm::DenseSet<Operation *> exact = findSourcesOfRounding(module);
  for (arith::DivFOp divide : collect<arith::DivFOp>(module)) {
    APFloat divisor(0.0);
    // Serial code gains nothing, and as written it takes the same branches in every build.
    if (!divide->getParentOfType<ParallelLoop>() || exact.contains(divide) ||
        !isa<FloatType>(divide.getType()) || !matchPattern(divide.getRhs(), m_ConstantFloat(&divisor)))
      continue;
    const APFloat reciprocal = APFloat::getOne(divisor.getSemantics()) / divisor;
    if (!reciprocal.isNormal())
      continue;
    IRRewriter rewriter(divide);
    const Value factor =
        arith::ConstantOp::create(rewriter, divide.getLoc(), FloatAttr::get(divide.getType(), reciprocal));
    rewriter.replaceOpWithNewOp<arith::MulFOp>(divide, divide.getLhs(), factor);
  }
}

struct FoldConstants : impl::FoldConstantsBase<FoldConstants> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet all(context);
    for (const RegisteredOperationName name : context->getRegisteredOperations())
      if (isa<arith::ArithDialect, math::MathDialect, scf::SCFDialect, MoteDialect>(name.getDialect()))
        name.getCanonicalizationPatterns(all, context);
    all.add(decideComparison).add(flattenBranch);
    patterns = std::move(all);
    return success();
  }

  void simplify() {
    // Stopping short of a fixed point loses only speed.
    (void)applyPatternsGreedily(getOperation(), patterns, GreedyRewriteConfig().setUseTopDownTraversal());
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, getOperation());
  }

  void runOnOperation() override {
    simplify();
    if (!strictMath)
      multiplyByReciprocals(getOperation());
    simplify();
  }

  FrozenRewritePatternSet patterns;
};

} // namespace
} // namespace mote::transforms
