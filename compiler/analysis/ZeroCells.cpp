// Runs a cell loop's body on constants, with the cell's fields zero and all else unknown.
#include "compiler/analysis/ZeroCells.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace mote {
namespace {

class ZeroCellRun {
public:
  ZeroCellRun(ForCellsOp loop, ArrayRef<Attribute> others, const Schema &schema)
      : loop(loop), others(others), schema(schema) {}

  Operation *findEffect(Region &region) {
    for (Operation &op : region.getOps())
      if (Operation *effect = step(&op))
        return effect;
    return nullptr;
  }

private:
  Attribute valueOf(Value value) const {
    Attribute constant;
    return matchPattern(value, m_Constant(&constant)) ? constant : known.lookup(value);
  }
  Attribute common(Value first, Value second) const {
    return valueOf(first) == valueOf(second) ? valueOf(first) : Attribute();
  }
  static Attribute zeroOf(Value value) { return Builder(value.getContext()).getZeroAttr(value.getType()); }
  bool isZero(Value value) const { return valueOf(value) == zeroOf(value); }

  bool isZeroCell(FieldAccess access) {
    const FlatSymbolRefAttr owner = schema.ownerOf(access.getFieldAttr());
    return isSameCell(loop, owner, access.getIndices(), schema) &&
           (owner == loop.getGridAttr() || llvm::is_contained(others, owner));
  }

  Operation *stepBranch(scf::IfOp branch) {
    const auto condition = dyn_cast_or_null<BoolAttr>(valueOf(branch.getCondition()));
    Region &first = condition && !condition.getValue() ? branch.getElseRegion() : branch.getThenRegion();
    Region &second = condition ? first : branch.getElseRegion();
    if (Operation *effect = findEffect(first))
      return effect;
    if (Operation *effect = condition ? nullptr : findEffect(second))
      return effect;
    for (const OpResult result : branch.getResults())
      known[result] = common(first.front().getTerminator()->getOperand(result.getResultNumber()),
                             second.front().getTerminator()->getOperand(result.getResultNumber()));
    return nullptr;
  }

  void fold(Operation *op) {
    if (auto select = dyn_cast<arith::SelectOp>(op); select && !valueOf(select.getCondition())) {
      known[select] = common(select.getTrueValue(), select.getFalseValue());
      return;
    }
    // Folders expect a constant on the right.
    const auto isDecisive = [&](Value operand) {
      const auto truth = dyn_cast_or_null<BoolAttr>(valueOf(operand));
      return truth && truth.getValue() == isa<arith::OrIOp>(op);
    };
    if (isa<arith::AndIOp, arith::OrIOp>(op) && isDecisive(op->getOperand(0))) {
      known[op->getResult(0)] = valueOf(op->getOperand(0));
      return;
    }
    // A folder may rewrite its op in place, which must not happen on the strength of assumed values.
    OwningOpRef<Operation *> copy = op->clone();
    const auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value operand) { return valueOf(operand); });
    SmallVector<OpFoldResult> folded;
    if (failed((*copy)->fold(operands, folded)))
      return;
    for (auto [result, value] : llvm::zip(op->getResults(), folded))
      known[result] = isa<Attribute>(value) ? cast<Attribute>(value) : valueOf(cast<Value>(value));
  }

  Operation *step(Operation *op) {
    if (auto branch = dyn_cast<scf::IfOp>(op))
      return stepBranch(branch);
    if (isa<scf::ForOp, scf::WhileOp>(op)) {
      Operation *effect = findEffect(op->getRegions().front());
      return effect || op->getNumRegions() == 1 ? effect : findEffect(op->getRegions().back());
    }
    if (auto load = dyn_cast<LoadOp>(op)) {
      if (isZeroCell(load))
        known[load] = zeroOf(load);
      return nullptr;
    }
    if (auto store = dyn_cast<StoreOp>(op))
      return store.getOwn() && isZeroCell(store) && isZero(store.getValue()) ? nullptr : op;
    if (auto reduce = dyn_cast<ReduceOp>(op))
      return reduce.getCombiner() == Combiner::Add && isZero(reduce.getValue()) ? nullptr : op;
    if (auto check = dyn_cast<CheckOp>(op))
      return valueOf(check.getCondition()) && !isZero(check.getCondition()) ? nullptr : op;
    if (auto check = dyn_cast<CheckIndexOp>(op))
      return isSameCell(loop, check.getOwnerAttr(), check.getIndices(), schema) ? nullptr : op;
    if (!isMemoryEffectFree(op))
      return hasSingleEffect<MemoryEffects::Read>(op) ? nullptr : op;
    if (op->getNumResults() > 0)
      fold(op);
    return nullptr;
  }

  ForCellsOp loop;
  ArrayRef<Attribute> others;
  const Schema &schema;
  llvm::DenseMap<Value, Attribute> known;
};

} // namespace

bool isSameCell(ForCellsOp loop, FlatSymbolRefAttr owner, ValueRange indices, const Schema &schema) {
  GridOp own = schema.grid(loop.getGridAttr()), other = schema.grid(owner);
  return other && !other.isSparse() && other.hasSameCells(own) &&
         llvm::equal(indices, ParallelLoop(loop).element());
}

Operation *findEffectOnZeroCell(ForCellsOp loop, ArrayRef<Attribute> others, const Schema &schema) {
  return ZeroCellRun(loop, others, schema).findEffect(loop.getRegion());
}

} // namespace mote
