#include "compiler/transforms/derivatives/SerialBackward.h"

#include "compiler/transforms/derivatives/AdjointLoop.h"
#include "compiler/transforms/derivatives/Rules.h"

using namespace mlir;

namespace mote::derivatives {

void SerialBackward::pairWith(Block &block) {
  const Attribute number = code.getI64IntegerAttr(pairs++);
  block.getTerminator()->setAttr(kPairAttribute, number);
  code.getInsertionBlock()->getTerminator()->setAttr(kPairAttribute, number);
}

void SerialBackward::undo(Block &block, ValueRange ofYielded) {
  pairWith(block);
  sweep(block, ofYielded);
}

void SerialBackward::addSite(Operation *statement, function_ref<void()> after, function_ref<void()> before) {
  const Schema &schema = code.context.schema;
  const ArrayAttr nothing = code.getArrayAttr({});
  Code forward(code.context, statement);
  Site site{PushOp::create(forward, nothing, ValueRange()), PopOp::create(code, TypeRange(), nothing)};
  const Effects effects = effectsOf(statement, schema);
  site.writes = effects.writes();
  statement->walk(
      [&](RemoveOp remove) { site.writes.insert_range(schema.columnsOf(remove.getOwnerAttr())); });
  for (const FlatSymbolRefAttr owner : effects.resized)
    if (!schema.grid(owner) || schema.grid(owner).getExtent())
      site.owners.insert(owner);
  if (after)
    after();
  site.pop = PopOp::create(code, TypeRange(), nothing);
  if (before)
    before();
  site.end = PopOp::create(code, TypeRange(), nothing);
  sites.statements[site.push] = site;
}

void SerialBackward::reverse(Operation *op) {
  Context &context = code.context;
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](LoadOp load) {
        if (const Value adjoint = adjointOf(load); adjoint && activity.isActive(columnOf(load)))
          code.addTo(context.adjointOf(columnOf(load)), load.getIndices(), adjoint, /*own=*/false);
      })
      .Case([&](StoreOp store) { reverseStore(store); })
      .Case([&](EmitOp emit) { reverseEmit(emit); })
      .Case([&](RemoveOp remove) {
        // A cell has been zeroed by stores.
        if (context.schema.set(remove.getOwnerAttr()))
          addSite(op);
      })
      .Case([&](ClearOp clear) {
        addSite(op, [&] {
          if (const Columns active = activity.columnsOf(clear.getTargetAttr());
              context.schema.grid(clear.getTargetAttr()))
            code.clone(*op);
          else if (!active.empty())
            ClearOp::create(code, context.adjointOf(active.front()).getField());
        });
      })
      .Case([&](ResizeOp resize) { addSite(op, [&] { ClearOp::create(code, resize.getGridAttr()); }); })
      .Case([&](RuledStepOp step) {
        addSite(op, [&] {
          if (activity.involves(op))
            placeStepRule(code, step, step.getAdjoint(), activity);
        });
      })
      .Case([&](ParallelLoop loop) { reverseParallelLoop(loop); })
      .Case([&](scf::IfOp branch) {
        const Values adjoints = adjointsOf(branch.getResults());
        auto back =
            scf::IfOp::create(code, branch.getCondition(), /*withElseRegion=*/branch.elseBlock() != nullptr);
        const OpBuilder::InsertionGuard guard(code);
        for (auto [side, undoing] : llvm::zip(branch->getRegions(), back->getRegions()))
          for (Block &block : side) {
            code.setInsertionPoint(undoing.front().getTerminator());
            undo(block, adjoints);
          }
      })
      .Case<scf::ForOp, scf::WhileOp, NearOp>([&](auto) { reverseLoop(op); })
      .Default([&](Operation *) { Backward::reverse(op); });
}

void SerialBackward::reverseStore(StoreOp store) {
  const ColumnAttr column = columnOf(store);
  if (activity.isActive(column))
    contribute(store.getValue(),
               code.take(code.context.adjointOf(column), store.getIndices(), /*own=*/false));
  sites.stores[store] =
      code.store(column, store.getIndices(), Code(code.context, store).load(column, store.getIndices()));
}

void SerialBackward::reverseEmit(EmitOp emit) {
  if (!emit.getId())
    throw Refusal{emit.getLoc(), "an `emit` in a gradient's serial code needs its id as a result"};
  for (const auto [value, column] : llvm::zip(emit.getValues(), emittedColumns(emit, code.context.schema)))
    if (activity.isActive(column))
      contribute(value, code.load(code.context.adjointOf(column), emit.getId()));
  RemoveOp::create(code, emit.getSetAttr(), emit.getId(), Value());
}

void SerialBackward::reverseLoop(Operation *loop) {
  // What has no derivative is undone at once, where that is cheaper than trip by trip.
  if (const Effects effects = effectsOf(loop, code.context.schema);
      !activity.involves(loop) &&
      (effects.writes().empty() || !effects.resized.empty() || !collect<ParallelLoop>(loop).empty()))
    return addSite(loop);
  Code forward(code.context, loop);
  const Local trips = forward.declare(forward.zero(forward.getI64Type()));
  forward.setInsertionPoint(bodyOf(loop).getTerminator());
  forward.count(trips);
  forward.setInsertionPointAfter(loop);
  reverseTrips(loop, forward.get(trips), [&](Value, Value, function_ref<void()> sweepBody) {
    pairWith(bodyOf(loop));
    sweepBody();
  });
}

void SerialBackward::reverseParallelLoop(ParallelLoop loop) {
  if (!activity.involves(loop))
    return addSite(loop);
  std::optional<AdjointLoop> adjoint;
  const auto goBack = [&] {
    for (const auto [value, amount] : adjoint->build(adjointsOf(loop->getResults())))
      contribute(value, amount);
  };
  addSite(loop, [&] { adjoint.emplace(code, loop, activity); }, goBack);
}

} // namespace mote::derivatives
