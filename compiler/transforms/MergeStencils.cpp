#include "compiler/analysis/Slices.h"
#include "compiler/dialect/Schema.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_MERGESTENCILS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// The distinct tables and terms of some stencils over one box.
class StencilUnion {
public:
  explicit StencilUnion(StencilAttr box) : box(box), tables(box.getRank()) {}

  /// Gives the number of each of the stencil's terms in the union.
  SmallVector<size_t> add(StencilAttr stencil, ValueRange weights) {
    SmallVector<size_t> numbers;
    for (unsigned term = 0; term < stencil.getTermCount(); ++term) {
      SmallVector<int64_t> choice;
      for (auto [axis, table] : llvm::enumerate(stencil.getTerm(term)))
        choice.push_back(
            numberIn(tables[axis], weights.slice(stencil.getTableStart(axis, table), box.getSize()[axis])));
      numbers.push_back(numberIn(terms, choice));
    }
    return numbers;
  }

  size_t termCount() const { return terms.size(); }

  StencilAttr build(SmallVectorImpl<Value> &weights) const {
    SmallVector<int64_t> counts, choices;
    for (const auto &axis : tables) {
      counts.push_back(std::ssize(axis));
      for (const auto &table : axis)
        llvm::append_range(weights, table);
    }
    for (const auto &term : terms)
      llvm::append_range(choices, term);
    return StencilAttr::get(box.getContext(), box.getStart(), box.getSize(), counts, choices);
  }

private:
  template <class List>
  static int64_t numberIn(std::vector<List> &lists, const std::type_identity_t<List> &list) {
    if (!llvm::is_contained(lists, list))
      lists.push_back(list);
    return llvm::find(lists, list) - lists.begin();
  }

  StencilAttr box;
  std::vector<std::vector<SmallVector<Value>>> tables;
  std::vector<SmallVector<int64_t>> terms;
};

/// Moves what `second`'s weights need in front of `first`, if all of it may move.
LogicalResult hoistWeights(GatherOp first, GatherOp second) {
  const auto isEarlier = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return op->getBlock() != first->getBlock() || op->isBeforeInBlock(first);
  };
  for (const Value weight : second.getWeights())
    for (Operation *op : sliceOf(weight, first->getParentOp(), isEarlier)) {
      if (op->getNumRegions() > 0 || !isPure(op))
        return failure();
      op->moveBefore(first);
    }
  return success();
}

GatherOp merge(GatherOp first, GatherOp second, const StencilUnion &both,
               ArrayRef<SmallVector<size_t>> numbers) {
  if (failed(hoistWeights(first, second)))
    return nullptr;
  const size_t columns = first.getNumResults() / numbers[0].size();
  SmallVector<Value> weights;
  const StencilAttr stencil = both.build(weights);
  OpBuilder builder(first);
  auto merged = GatherOp::create(builder, first.getLoc(),
                                 SmallVector<Type>(both.termCount() * columns, first.getType(0)),
                                 first.getTile(), first.getNode(), stencil, weights, Value());
  for (auto [part, terms] : llvm::zip(std::array{first, second}, numbers))
    for (auto [position, sum] : llvm::enumerate(part.getSums()))
      sum.replaceAllUsesWith(merged.getResult(terms[position / columns] * columns + position % columns));
  return merged;
}

ScatterOp merge(ScatterOp first, ScatterOp second, const StencilUnion &both,
                ArrayRef<SmallVector<size_t>> numbers) {
  const size_t columns = first.getValues().size() / numbers[0].size();
  OpBuilder builder(second);
  SmallVector<Value> weights, values(both.termCount() * columns);
  for (auto [part, terms] : llvm::zip(std::array{first, second}, numbers))
    for (auto [position, value] : llvm::enumerate(part.getValues())) {
      Value &sum = values[terms[position / columns] * columns + position % columns];
      if (!sum || sum.getDefiningOp<AbsentOp>())
        sum = value;
      else if (!isa_and_nonnull<AbsentOp>(value.getDefiningOp()))
        sum = arith::AddFOp::create(builder, second.getLoc(), sum, value);
    }
  const StencilAttr stencil = both.build(weights);
  return ScatterOp::create(builder, first.getLoc(), first.getTile(), first.getNode(), stencil, weights,
                           values, Value());
}

template <class StencilOp>
StencilOp tryMerge(StencilOp first, StencilOp second) {
  const StencilAttr box = first.getStencil();
  if (first->getBlock() != second->getBlock() || first.getNode() != second.getNode() || first.getMask() ||
      first.getTile() != second.getTile() || box.getStart() != second.getStencil().getStart() ||
      box.getSize() != second.getStencil().getSize() || !first->isBeforeInBlock(second))
    return nullptr;
  StencilUnion both(box);
  const std::array numbers{both.add(box, first.getWeights()),
                           both.add(second.getStencil(), second.getWeights())};
  StencilOp merged = both.termCount() <= kMaxTerms ? merge(first, second, both, numbers) : nullptr;
  if (merged) {
    addRemark(merged->template getParentOfType<ParallelLoop>(), "the stencils at " + lineOf(first) + " and " +
                                                                    lineOf(second) +
                                                                    " share one pass over their nodes");
    first.erase();
    second.erase();
  }
  return merged;
}

template <class StencilOp>
void mergeAll(ModuleOp module) {
  SmallVector<StencilOp> kept;
  for (StencilOp next : collect<StencilOp>(module)) {
    const auto absorbs = [&](StencilOp &earlier) {
      StencilOp merged = tryMerge(earlier, next);
      return merged ? (earlier = merged) : nullptr;
    };
    if (llvm::none_of(kept, absorbs))
      kept.push_back(next);
  }
}

struct MergeStencils : impl::MergeStencilsBase<MergeStencils> {
  void runOnOperation() override {
    mergeAll<GatherOp>(getOperation());
    mergeAll<ScatterOp>(getOperation());
  }
};

} // namespace
} // namespace mote::transforms
