#include "compiler/transforms/derivatives/ControlFlow.h"

using namespace mlir;

namespace mote::derivatives {

SmallVector<OpOperand *, 2> sourcesOf(Value value) {
  const auto argument = dyn_cast<BlockArgument>(value);
  Operation *op = argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  if (!isControlFlow(op))
    return {};
  // Carried values come last in every list that has them.
  const size_t fromEnd = argument ? argument.getOwner()->getNumArguments() - argument.getArgNumber()
                                  : op->getNumResults() - cast<OpResult>(value).getResultNumber();
  const auto yielded = [&](unsigned region) {
    Operation *terminator = op->getRegion(region).front().getTerminator();
    return &terminator->getOpOperand(terminator->getNumOperands() - fromEnd);
  };
  if (isa<scf::IfOp>(op))
    return {yielded(0), yielded(1)};
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    if (argument && argument.getOwner() == loop.getBeforeBody())
      return {&op->getOpOperand(argument.getArgNumber()), yielded(1)};
    return {yielded(0)};
  }
  if (fromEnd > op->getNumResults())
    return {};
  const MutableOperandRange inits =
      isa<NearOp>(op) ? cast<NearOp>(op).getInitsMutable() : cast<scf::ForOp>(op).getInitArgsMutable();
  return {&inits[inits.size() - fromEnd], yielded(0)};
}

scf::WhileOp rotate(scf::WhileOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  const auto test = [&](ValueRange carried) {
    IRMapping mapping;
    mapping.map(loop.getBeforeArguments(), carried);
    for (Operation &op : loop.getBeforeBody()->without_terminator())
      builder.clone(op, mapping);
    return llvm::map_to_vector(loop.getConditionOp()->getOperands(),
                               [&](Value value) { return mapping.lookupOrDefault(value); });
  };
  const Values first = test(loop.getInits());
  auto rotated = scf::WhileOp::create(builder, ValueRange(first).getTypes(), first, nullptr, nullptr);
  rotated->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  builder.setInsertionPointToEnd(rotated.getBeforeBody());
  scf::ConditionOp::create(builder, rotated.getBeforeArguments().front(), rotated.getBeforeArguments());
  builder.setInsertionPointToEnd(rotated.getAfterBody());
  auto yield = scf::YieldOp::create(builder);
  for (auto [old, argument] : llvm::zip(loop.getAfterArguments(), rotated.getAfterArguments().drop_front()))
    old.replaceAllUsesWith(argument);
  const Values next = moveBodyBefore(*loop.getAfterBody(), yield);
  builder.setInsertionPoint(yield);
  yield->setOperands(test(next));
  loop.replaceAllUsesWith(rotated.getResults().drop_front());
  loop.erase();
  return rotated;
}

} // namespace mote::derivatives
