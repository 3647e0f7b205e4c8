#include "compiler/analysis/Uniformity.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace mote {

Uniformity::Uniformity(ParallelLoop loop, const Schema &schema) {
  // A batch is part of one row, except in a sparse block, whose rows may be shorter than a batch.
  auto cells = dyn_cast<ForCellsOp>(*loop);
  const bool alongRow = isa<ForBoxOp>(*loop) || (cells && !schema.grid(cells.getGridAttr()).isSparse());
  for (Region &region : loop->getRegions())
    for (const Value argument : region.empty() ? Region::BlockArgListType() : region.getArguments())
      if (!alongRow || argument == loop.element().back())
        raise(argument, alongRow ? Spread::Consecutive : Spread::Varying);

  loop->walk([&](Operation *op) {
    if (isa<AliveOp, ArrayLoadOp, LocateOp, NearOp>(op))
      for (const Value result : op->getResults())
        raise(result, Spread::Varying);
    if (auto near = dyn_cast<NearOp>(op))
      for (const Value argument : near.getBody()->getArguments())
        raise(argument, Spread::Varying);
  });
  while (!pending.empty())
    visit(pending.pop_back_val());
}

bool Uniformity::diverges(Operation *op) const {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return varies(branch.getCondition());
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return varies(loop.getLowerBound()) || varies(loop.getUpperBound()) || varies(loop.getStep());
  auto loop = dyn_cast<scf::WhileOp>(op);
  return loop && varies(loop.getConditionOp().getCondition());
}

void Uniformity::raise(Value value, Spread spread) {
  if (spread <= of(value))
    return;
  spreads[value] = spread;
  for (Operation *user : value.getUsers())
    pending.push_back(user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user);
}

void Uniformity::flow(ValueRange from, ValueRange to, bool divergent) {
  for (auto [source, target] : llvm::zip_equal(from, to))
    if (divergent || varies(source))
      raise(target, Spread::Varying);
}

void Uniformity::visitControlFlow(Operation *op) {
  const bool divergent = diverges(op);
  if (auto branch = dyn_cast<scf::IfOp>(op); branch && op->getNumResults() > 0) {
    flow(branch.thenYield().getOperands(), op->getResults(), divergent);
    flow(branch.elseYield().getOperands(), op->getResults(), divergent);
  } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
    if (varies(loop.getLowerBound()) || varies(loop.getStep()))
      raise(loop.getInductionVar(), Spread::Varying);
    flow(loop.getInitArgs(), loop.getRegionIterArgs(), divergent);
    flow(loop.getYieldedValues(), loop.getRegionIterArgs(), divergent);
    flow(loop.getRegionIterArgs(), op->getResults(), divergent);
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    flow(loop.getInits(), loop.getBeforeArguments(), divergent);
    flow(loop.getYieldOp().getOperands(), loop.getBeforeArguments(), divergent);
    flow(loop.getConditionOp().getArgs(), loop.getAfterArguments(), divergent);
    flow(loop.getConditionOp().getArgs(), op->getResults(), divergent);
  }
}

void Uniformity::visit(Operation *op) {
  if (op->getNumRegions() > 0)
    return visitControlFlow(op);
  // Its position counts from zero, so the lanes that have not left the loop agree on it.
  if (isa<NthOp>(op))
    return;
  Spread spread = Spread::Varying;
  if (isa<arith::AddIOp, arith::SubIOp>(op)) {
    const Spread left = of(op->getOperand(0)), right = of(op->getOperand(1));
    if (right == Spread::Uniform)
      spread = left;
    else if (left == Spread::Uniform && isa<arith::AddIOp>(op))
      spread = right;
  }
  for (const Value result : op->getResults())
    raise(result, spread);
}

} // namespace mote
