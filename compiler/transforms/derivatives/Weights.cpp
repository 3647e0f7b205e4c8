#include "compiler/transforms/derivatives/Weights.h"

#include "compiler/analysis/Slices.h"
#include "compiler/transforms/derivatives/InnerDerivatives.h"
#include "compiler/transforms/derivatives/Partials.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace mote::derivatives {
namespace {

/// How far the search for a weight's sources goes.
constexpr size_t kMostOps = 400;

bool isPlain(Operation *op) {
  return llvm::all_of(collect<Operation *>(op), [](Operation *inner) {
    return isPure(inner) && (inner->getNumRegions() == 0 || isa<scf::IfOp>(inner));
  });
}

llvm::SetVector<Value> inputsOf(Operation *op) {
  llvm::SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

class Weights {
public:
  Weights(scf::ForOp nest, const Activity &activity, Context &context)
      : nest(nest), loop(nest->getParentOfType<ParallelLoop>()), activity(activity), context(context) {
    loop->walk([&](Operation *op) { order[op] = order.size(); });
  }

  void run() {
    SmallVector<Value> weights;
    find(nest, weights);
    // A later one's slope is taken from the earlier ones as they were.
    for (const Value weight : llvm::reverse(weights))
      model(weight);
  }

private:
  /// Lists the active values that depend on one counter and on no load, and that factoring cannot multiply
  /// out.
  void find(scf::ForOp inner, SmallVectorImpl<Value> &weights) {
    counters[inner.getInductionVar()] = {inner.getInductionVar()};
    for (Operation &op : inner.getBody()->without_terminator()) {
      if (auto deeper = dyn_cast<scf::ForOp>(op))
        find(deeper, weights);
      llvm::SetVector<Value> on;
      for (const Value input : inputsOf(&op))
        if (isDefinedIn(input, nest))
          on.insert_range(counters.lookup_or(input, Values{input, nest.getInductionVar()}));
      if (!isPlain(&op))
        continue;
      const bool isPolynomial = isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp>(op) ||
                                (isa<arith::DivFOp>(op) && !isDefinedIn(op.getOperand(1), nest));
      for (const Value result : op.getResults()) {
        counters[result] = Values(on.getArrayRef());
        if (on.size() == 1 && !isPolynomial && activity.isActive(result))
          weights.push_back(result);
      }
    }
  }

  void model(Value weight) {
    // From the weight back, the latest op first. The fewest sources that all ways pass through are chosen.
    llvm::SetVector<Value> sources, best;
    sources.insert(weight);
    SmallVector<Operation *> passed;
    size_t bestLength = 0;
    while (passed.size() < kMostOps) {
      Operation *latest = nullptr;
      for (const Value source : sources)
        if (Operation *op = source.getDefiningOp();
            op && loop->isProperAncestor(op) && isPlain(op) && (!latest || order[op] > order[latest]))
          latest = op;
      if (!latest)
        break;
      passed.push_back(latest);
      sources.set_subtract(latest->getResults());
      for (const Value input : isa<FollowOp>(latest) ? Values(differentiableOperands(latest))
                                                     : Values(inputsOf(latest).takeVector()))
        if (activity.isActive(input))
          sources.insert(input);
      const bool isOutside = llvm::none_of(sources, [&](Value source) { return isDefinedIn(source, nest); });
      if (isOutside && (best.empty() || sources.size() < best.size()))
        std::tie(best, bestLength) = std::pair(sources, passed.size());
    }
    if (best.empty())
      return;
    Code code(context, weight.getDefiningOp());
    code.setInsertionPointAfterValue(weight);
    const SmallVector<OpOperand *> uses = llvm::to_vector(llvm::make_pointer_range(weight.getUses()));
    DerivativeOp slopes = buildDerivative(code, best.getArrayRef(), [&](Code &inside, ValueRange at) {
      IRMapping mapping;
      mapping.map(best, at);
      for (Operation *op : llvm::reverse(ArrayRef(passed).take_front(bestLength)))
        inside.clone(*op, mapping);
      return Values{mapping.lookup(weight)};
    });
    Value sum;
    for (const auto [slope, source] : llvm::zip(slopes.getResults(), best))
      sum = code.add(sum, code.multiply(code.follow(slope, nullptr), code.convert(source, weight.getType())));
    const Value modelled = code.follow(weight, sum);
    for (OpOperand *use : uses)
      use->set(modelled);
  }

  scf::ForOp nest;
  Operation *loop;
  const Activity &activity;
  Context &context;
  llvm::DenseMap<Operation *, size_t> order;
  /// For each value in the nest that is a plain function of counters, those counters.
  llvm::DenseMap<Value, Values> counters;
};

} // namespace

void modelWeights(scf::ForOp nest, const Activity &activity, Context &context) {
  Weights(nest, activity, context).run();
}

void sinkIntoInnerLoops(scf::ForOp nest) {
  for (scf::ForOp inner : llvm::to_vector(nest.getBody()->getOps<scf::ForOp>())) {
    llvm::SetVector<Value> used;
    getUsedValuesDefinedAbove(inner.getRegion(), used);
    llvm::SetVector<Operation *> sunk;
    for (size_t next = 0; next < used.size(); ++next)
      if (Operation *op = used[next].getDefiningOp();
          op && op->getBlock() == nest.getBody() && isFloat(used[next]) && isPlain(op) && sunk.insert(op))
        used.insert_range(inputsOf(op));
    SmallVector<Operation *> ops = llvm::to_vector(sunk);
    llvm::sort(ops, [](Operation *a, Operation *b) { return b->isBeforeInBlock(a); });
    for (Operation *op : ops) {
      Operation *copy = OpBuilder::atBlockBegin(inner.getBody()).clone(*op);
      op->replaceUsesWithIf(copy->getResults(),
                            [&](OpOperand &use) { return inner->isProperAncestor(use.getOwner()); });
    }
    sinkIntoInnerLoops(inner);
  }
}

} // namespace mote::derivatives
