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
  const std::optional<APInt> outcome = Indices::rangeInLoops(compare).getConstantValue();
  if (!outcome)
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(compare, rewriter.getBoolAttr(outcome->isOne()));
  return success();
}

LogicalResult dropPassingCheck(CheckIndexOp check, PatternRewriter &rewriter) {
  auto grid = SymbolTable::lookupNearestSymbolFrom<GridOp>(check, check.getOwnerAttr());
  if (!grid)
    return failure();
  for (auto [axis, index] : llvm::enumerate(check.getIndices()))
    if (const auto legal = grid.getLegalRange(axis);
        legal ? !Indices::staysWithin(index, legal->first, legal->second)
              : !isOwnIndex(index, grid.getName(), axis))
      return failure();
  rewriter.eraseOp(check);
  return success();
}

/// Analyses see through a select, but not through a branch.
LogicalResult flattenBranch(scf::IfOp branch, PatternRewriter &rewriter) {
  constexpr int64_t kMaxOps = 24;
  if (branch.getNumResults() == 0 || branch->hasAttr(kColdAttribute))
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

/// Only a power of two has an exact reciprocal. Any other would give a quotient two values, and move some
/// floors.
LogicalResult multiplyByReciprocal(arith::DivFOp divide, PatternRewriter &rewriter) {
  APFloat divisor(0.0), reciprocal(0.0);
  if (!isa<FloatType>(divide.getType()) || !matchPattern(divide.getRhs(), m_ConstantFloat(&divisor)) ||
      !divisor.getExactInverse(&reciprocal))
    return failure();
  const Value factor =
      arith::ConstantOp::create(rewriter, divide.getLoc(), FloatAttr::get(divide.getType(), reciprocal));
  rewriter.replaceOpWithNewOp<arith::MulFOp>(divide, divide.getLhs(), factor);
  return success();
}

struct FoldConstants : impl::FoldConstantsBase<FoldConstants> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet all(context);
    for (const RegisteredOperationName name : context->getRegisteredOperations())
      if (isa<arith::ArithDialect, math::MathDialect, scf::SCFDialect, MoteDialect>(name.getDialect()))
        name.getCanonicalizationPatterns(all, context);
    all.add(decideComparison).add(dropPassingCheck).add(flattenBranch).add(multiplyByReciprocal);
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
    // Merging equal expressions shows the folders more, such as a select between two that are now one.
    simplify();
  }

  FrozenRewritePatternSet patterns;
};

} // namespace
} // namespace mote::transforms
