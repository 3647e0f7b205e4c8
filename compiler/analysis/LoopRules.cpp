#include "compiler/analysis/LoopRules.h"

#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Indices.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace mote {
namespace {

class LoopRules {
public:
  LoopRules(ParallelLoop loop, const Schema &schema, bool hasCopies, bool onGpu)
      : loop(loop), schema(schema), effects(effectsOf(loop, schema)), hasCopies(hasCopies), onGpu(onGpu) {}

  LogicalResult verify() {
    const auto visit = [&](FieldAccess access) { return WalkResult(check(access)); };
    return failure(loop.body().walk(visit).wasInterrupted() || failed(checkTiles()));
  }

private:
  LogicalResult check(FieldAccess access) {
    const ColumnAttr column = columnOf(access);
    const bool isOwn = access->hasAttr("own"), isLoad = isa<LoadOp>(*access);
    if (isLoad && hasCopies && !searchThatFinds(access, schema) && effects.changesUnder(column, isOwn, onGpu))
      return access->emitOpError("reads what the loop changes, and so needs a copy from before the loop");
    if (isLoad && (!isOwn || !effects.ownWrites.contains(column)))
      return success();
    if (!isOwn)
      return checkScatter(access);
    if (effects.queuedScatters.contains(column) || effects.tileAdds.contains(column))
      return access->emitOpError("owns an entry that the loop also scatters into");
    return checkOwnIndex(access);
  }

  LogicalResult checkScatter(FieldAccess scatter) {
    Attribute action;
    if (auto add = dyn_cast<AccumulateOp>(*scatter))
      action = add.getCombinerAttr();
    else if (scatter->hasAttr(kUniqueAttribute))
      action = UnitAttr::get(loop.getContext());
    else if (!matchPattern(cast<StoreOp>(*scatter).getValue(), m_Constant(&action)))
      return scatter->emitOpError("is not own, so iterations would overwrite each other's values");
    const ColumnAttr column = columnOf(scatter);
    const Attribute sum = CombinerAttr::get(loop.getContext(), Combiner::Add);
    if (actions.try_emplace(column, effects.tileAdds.contains(column) ? sum : action).first->second != action)
      return scatter->emitOpError(
          "scatters into an entry in a second way, so the result would depend on the order");
    if (effects.wiped.contains(column))
      return scatter->emitOpError("scatters into a grid before the loop clears it");
    return success();
  }

  LogicalResult checkOwnIndex(FieldAccess access) {
    if (effects.wiped.contains(columnOf(access)))
      return access->emitOpError("owns a cell of a grid that the loop clears");
    const llvm::DenseSet<Value> sources = sourcesOf(access.getIndices());
    for (const BlockArgument axis : loop.element())
      if (!sources.contains(axis) && !hasOneValue(axis.getArgNumber()))
        return access->emitOpError("is own, but its index is not computed from axis ")
               << axis.getArgNumber() << " of the loop's element";

    // Where the index is the element itself, moved by a constant, every own access must have that constant.
    SmallVector<int64_t> shift;
    for (const auto [axis, value] : llvm::zip(loop.element(), access.getIndices()))
      if (const SplitIndex index = indices.split(value);
          index.anchor == Terms{{axis}} && index.offset.empty())
        shift.push_back(index.constant);
    if (shift.size() == loop.element().size() &&
        !isBeyondReach(shifts.try_emplace(columnOf(access), shift).first->second, shift))
      return access->emitOpError("is own, but another iteration owns that element");
    return success();
  }

  /// How many values an axis of the element takes, if that is known.
  std::optional<int64_t> extentOf(size_t axis) {
    if (auto cells = dyn_cast<ForCellsOp>(*loop)) {
      const auto [first, last] = schema.grid(cells.getGridAttr()).getCellRange(axis);
      return last - first + 1;
    }
    auto box = dyn_cast<ForBoxOp>(*loop);
    const auto low = box ? getConstantIntValue(box.getLow()[axis]) : std::nullopt;
    const auto high = box ? getConstantIntValue(box.getHigh()[axis]) : std::nullopt;
    return low && high ? std::optional(*high - *low) : std::nullopt;
  }
  bool hasOneValue(size_t axis) { return extentOf(axis).value_or(2) <= 1; }

  /// Whether no two iterations meet, if one is shifted by `first` and the other by `second`.
  bool isBeyondReach(ArrayRef<int64_t> first, ArrayRef<int64_t> second) {
    return first == second || llvm::any_of(llvm::seq(first.size()), [&](size_t axis) {
             return std::abs(first[axis] - second[axis]) >= extentOf(axis).value_or(INT64_MAX);
           });
  }

  /// The values that some integers are computed from, short of going through memory or a float.
  llvm::DenseSet<Value> sourcesOf(ValueRange values) {
    llvm::DenseSet<Value> sources;
    for (SmallVector<Value> pending(values); !pending.empty();) {
      Value value = pending.pop_back_val();
      Operation *op = isa<OpResult>(value) ? value.getDefiningOp() : value.getParentBlock()->getParentOp();
      if (!sources.insert(value).second || !loop->isProperAncestor(op) ||
          isa<FieldAccess, ArrayLoadOp, ToIntOp, NearOp, NthOp>(op))
        continue;
      llvm::append_range(pending, op->getOperands());
      for (Region &region : op->getRegions())
        if (!region.empty())
          llvm::append_range(pending, region.front().getTerminator()->getOperands());
    }
    return sources;
  }

  LogicalResult checkTiles() {
    for (const ColumnAttr column : effects.tileReads)
      if (hasCopies && effects.changesUnder(column, /*isOwn=*/false, onGpu))
        return loop->emitOpError(
            "fills a tile with what it changes, and so needs a copy from before the loop");
    return success();
  }

  ParallelLoop loop;
  const Schema &schema;
  Effects effects;
  bool hasCopies, onGpu;
  Indices indices;
  /// Each scattered column's combiner or constant.
  llvm::DenseMap<ColumnAttr, Attribute> actions;
  llvm::DenseMap<ColumnAttr, SmallVector<int64_t>> shifts;
};

} // namespace

LogicalResult verifyLoopRules(ModuleOp module, bool hasCopies, bool onGpu) {
  const Schema schema(module);
  const auto visit = [&](ParallelLoop loop) {
    return WalkResult(LoopRules(loop, schema, hasCopies, onGpu).verify());
  };
  return failure(module.walk(visit).wasInterrupted());
}

} // namespace mote
