#include "compiler/transforms/derivatives/Locals.h"

using namespace mlir;

namespace mote::derivatives {
namespace {

using Current = llvm::DenseMap<int64_t, Value>;

std::optional<int64_t> localOf(Operation *op) {
  const auto number =
      isa<UnrealizedConversionCastOp>(op) ? op->getAttrOfType<IntegerAttr>(kLocalAttribute) : nullptr;
  return number ? std::optional(number.getInt()) : std::nullopt;
}

void promote(Block &block, Current &current);

void promoteThrough(Operation *op, Current &current) {
  llvm::SetVector<int64_t> carried;
  op->walk([&](Operation *inner) {
    if (const auto local = localOf(inner); local && inner->getNumResults() == 0 && current.contains(*local))
      carried.insert(*local);
  });
  const Values first = llvm::map_to_vector(carried, [&](int64_t local) { return current.at(local); });
  OpBuilder builder(op);
  if (auto branch = dyn_cast<scf::IfOp>(op); branch && !carried.empty())
    scf::IfOp::ensureTerminator(branch.getElseRegion(), builder, op->getLoc());
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      Current inside = current;
      for (const auto [local, value] : llvm::zip(carried, isa<scf::IfOp>(op) ? Values() : first))
        inside[local] = block.addArgument(value.getType(), op->getLoc());
      promote(block, inside);
      Operation *terminator = block.getTerminator();
      for (const int64_t local : carried)
        terminator->insertOperands(terminator->getNumOperands(), inside.at(local));
    }
  if (carried.empty())
    return;
  if (auto near = dyn_cast<NearOp>(op))
    near.getInitsMutable().append(first);
  else if (!isa<scf::IfOp>(op))
    op->insertOperands(op->getNumOperands(), first);
  const ResultRange results = appendResults(op, ValueRange(first).getTypes())->getResults();
  for (const auto [local, value] : llvm::zip(carried, results.take_back(carried.size())))
    current[local] = value;
}

void promote(Block &block, Current &current) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (const auto local = localOf(&op)) {
      if (op.getNumResults() > 0)
        op.getResult(0).replaceAllUsesWith(current.at(*local));
      else
        current[*local] = op.getOperand(0);
      op.erase();
    } else if (op.getNumRegions() > 0) {
      promoteThrough(&op, current);
    }
  }
}

/// Whether one load and one store, whatever ran between them, would do as these accesses do.
bool canPromote(ArrayRef<FieldAccess> accesses, Operation *first, const Schema &schema) {
  FieldAccess model = accesses.front();
  const auto isAlike = [&](FieldAccess access) {
    return llvm::equal(access.getIndices(), model.getIndices());
  };
  if (llvm::all_of(accesses, llvm::IsaPred<LoadOp>) || !llvm::all_of(accesses, isAlike))
    return false;
  if (isThroughElement(model, schema))
    return true;
  // A store would activate a cell, or be dropped and so not be read back.
  GridOp grid = schema.gridOf(model.getFieldAttr());
  if (grid && (grid.isSparse() || llvm::is_contained(grid.getBoundaries(), int32_t(Boundary::Zero))))
    return false;
  return llvm::none_of(model.getIndices(),
                       [&](Value index) { return first->isAncestor(index.getParentBlock()->getParentOp()); });
}

} // namespace

void promoteLocals(Operation *scope) {
  for (Region &region : scope->getRegions())
    for (Block &block : region) {
      Current none;
      promote(block, none);
    }
}

void promoteOwnColumns(ParallelLoop loop, Context &context) {
  llvm::MapVector<ColumnAttr, SmallVector<FieldAccess>> own;
  loop.walk<WalkOrder::PreOrder>([&](FieldAccess access) {
    if (access->hasAttr("own"))
      own[columnOf(access)].push_back(access);
  });
  for (auto &[column, accesses] : own) {
    Operation *first = loop.body().findAncestorOpInBlock(*accesses.front());
    if (!canPromote(accesses, first, context.schema))
      continue;
    Code code(context, first);
    const Values indices = accesses.front().getIndices();
    const Local local = code.declare(code.load(column, indices, /*own=*/true));
    code.setLoc(accesses.back().getLoc());
    for (const FieldAccess access : accesses) {
      code.setInsertionPoint(access);
      if (auto store = dyn_cast<StoreOp>(*access))
        code.set(local, store.getValue());
      else
        access->getResult(0).replaceAllUsesWith(code.get(local));
      access->erase();
    }
    code.setInsertionPoint(loop.body().getTerminator());
    code.store(column, indices, code.get(local), /*own=*/true);
  }
  promoteLocals(loop);
}

} // namespace mote::derivatives
