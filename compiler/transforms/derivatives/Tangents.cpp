#include "compiler/transforms/derivatives/Tangents.h"

#include "compiler/transforms/derivatives/Locals.h"
#include "compiler/transforms/derivatives/Rules.h"
#include "compiler/transforms/derivatives/Ties.h"

using namespace mlir;

namespace mote::derivatives {

static SmallVector<Node> inputsOf(const Seeds &seeds, ArrayRef<Node> columns) {
  SmallVector<Node> inputs(columns);
  for (const Value value : llvm::make_first_range(seeds))
    inputs.push_back(nodeOf(value));
  return inputs;
}

Tangents::Tangents(Operation *scope, Context &context, unsigned paths, const Seeds &seeds,
                   ArrayRef<Node> inputColumns, ArrayRef<Node> outputs)
    : scope(scope), context(context),
      active(scope, context.schema, paths, inputsOf(seeds, inputColumns), outputs), partials(scope),
      tangents(seeds.begin(), seeds.end()) {
  SmallVector<Node> turned;
  if (active.takes(Activity::kDecompositions))
    scope->walk([&](RuledOp op) {
      for (const Value turn : turnsOf(op))
        if (active.isActive(turn))
          turned.push_back(nodeOf(turn));
    });
  if (!turned.empty())
    turning.emplace(scope, context.schema, /*paths=*/0, turned, ArrayRef<Node>());
  for (Block &block : scope->getRegion(0))
    visit(block);
}

Value Tangents::orZero(Code &code, Value value) const {
  return of(value) ? of(value) : code.zero(value.getType());
}

Value Tangents::ofOutput(Code &code, Value value) {
  if (!turning || !turning->isVaried(value))
    return orZero(code, value);
  Operation *byTurns =
      turnSlopes.emplace_back(UnrealizedConversionCastOp::create(code, value.getType(), value));
  return code.add(of(value), slopeAlongMoves(code, byTurns->getResult(0)));
}

void Tangents::finish() {
  if (!turnSlopes.empty()) {
    const auto outputs =
        llvm::map_to_vector(turnSlopes, [](Operation *slope) { return nodeOf(slope->getOperand(0)); });
    const Tangents byTurns(scope, context, /*paths=*/0, turns, {}, outputs);
    for (Operation *slope : turnSlopes) {
      Code code(context, slope);
      slope->getResult(0).replaceAllUsesWith(byTurns.orZero(code, slope->getOperand(0)));
      slope->erase();
    }
  }
  promoteLocals(scope);
  resolveSlopes(scope, context);
}

void Tangents::visit(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block.without_terminator())))
    visit(op);
}

unsigned Tangents::partnerOfArray(Operation *access) {
  const auto [found, isNew] = arrays.try_emplace(arrayOf(access), context.nextArray);
  context.nextArray += isNew;
  return found->second;
}

void Tangents::visit(Operation *op) {
  Code code(context, op);
  code.setInsertionPointAfter(op);
  if (isControlFlow(op))
    return visitControlFlow(op);
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](ParallelLoop loop) { visitParallelLoop(loop); })
      .Case([&](FieldAccess access) { visitAccess(code, access); })
      .Case([&](RuledOp ruled) { visitRule(code, ruled); })
      .Case([&](RuledStepOp step) { visitStep(code, step); })
      .Case([&](EmitOp emit) { visitEmit(code, emit); })
      .Case([&](ReduceOp reduce) {
        if (const auto *total = totals.find(reduce.getTotal());
            total != totals.end() && active.isActive(reduce.getValue()))
          ReduceOp::create(code, total->second, Combiner::Add, ofOutput(code, reduce.getValue()), Value());
      })
      .Case([&](ArrayLoadOp load) {
        if (active.isActive(Value(load)))
          tangents[load] = ArrayLoadOp::create(code, load.getType(), partnerOfArray(op), load.getSize(),
                                               load.getPosition(), Value());
      })
      .Case([&](ArrayStoreOp store) {
        if (active.isActive(arrayOf(op)))
          ArrayStoreOp::create(code, partnerOfArray(op), store.getSize(), store.getPosition(),
                               orZero(code, store.getValue()), Value());
      })
      .Case<ClearOp, LoadDistanceOp>([&](auto) {
        // Clearing a whole grid takes its hidden fields along.
        const auto target =
            isa<ClearOp>(op) ? cast<ClearOp>(op).getTargetAttr() : cast<LoadDistanceOp>(op).getFieldAttr();
        if (const Columns columns = active.columnsOf(target);
            context.schema.field(target) && !columns.empty())
          ClearOp::create(code, partnerOf(columns.front()).getField());
      })
      .Default([&](Operation *) { visitArithmetic(code, op); });
}

void Tangents::visitArithmetic(Code &code, Operation *op) {
  const OperandRange operands = differentiableOperands(op);
  if (llvm::none_of(operands, [&](Value operand) { return of(operand); }) ||
      !active.isActive(op->getResult(0)))
    return;
  Value sum;
  if (isa<arith::SelectOp, PickOp>(op)) {
    IRMapping choices;
    for (const Value operand : operands)
      choices.map(operand, orZero(code, operand));
    sum = code.clone(*op, choices)->getResult(0);
  } else {
    for (const auto [number, operand] : llvm::enumerate(operands))
      if (of(operand))
        sum = code.add(sum,
                       partials.scale(code, op, operands.getBeginOperandIndex() + number, of(operand), {}));
  }
  tangents[op->getResult(0)] = code.convert(sum, op->getResult(0).getType());
}

void Tangents::visitAccess(Code &code, FieldAccess access) {
  if (!active.takes(Activity::kState) || !active.isActive(columnOf(access)))
    return;
  const ColumnAttr partner = partnerOf(columnOf(access));
  const bool own = access->hasAttr("own");
  if (isa<LoadOp>(*access)) {
    if (active.isActive(access->getResult(0)))
      tangents[access->getResult(0)] = code.load(partner, access.getIndices(), own);
  } else if (auto store = dyn_cast<StoreOp>(*access)) {
    const Value tangent = ofOutput(code, store.getValue());
    if (of(store.getValue()))
      checkDerivative(code, tangent);
    code.store(partner, access.getIndices(), tangent, own)
        ->setDiscardableAttrs(store->getDiscardableAttrDictionary());
  } else if (auto add = cast<AccumulateOp>(*access);
             add.getCombiner() == Combiner::Add && active.isActive(add.getValue())) {
    const Value tangent = ofOutput(code, add.getValue());
    checkDerivative(code, tangent);
    code.accumulate(partner, access.getIndices(), tangent);
  }
}

void Tangents::visitControlFlow(Operation *op) {
  // A result and an argument that come from the same operands share a variable.
  llvm::MapVector<OpOperand *, std::pair<Local, Value>> variables;
  Code code(context, op);
  const auto carry = [&](Value value) {
    const auto sources = sourcesOf(value);
    if (sources.empty() || !active.isActive(value))
      return;
    auto &[local, carried] = variables[sources.front()];
    if (!local) {
      code.setInsertionPoint(op);
      local = code.declare(sources.front()->getOwner() == op ? orZero(code, sources.front()->get())
                                                             : code.zero(value.getType()));
    }
    carried = value;
    code.setInsertionPointAfterValue(value);
    tangents[value] = code.get(local);
  };
  SmallVector<SmallVector<Operation *>> bodies;
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      bodies.push_back(llvm::to_vector(llvm::make_pointer_range(block.without_terminator())));
      llvm::for_each(block.getArguments(), carry);
    }
  llvm::for_each(op->getResults(), carry);
  for (const auto &body : bodies)
    for (Operation *inner : body)
      visit(inner);
  for (const auto &[local, carried] : llvm::make_second_range(variables))
    for (OpOperand *source : sourcesOf(carried))
      if (source->getOwner() != op) {
        code.setInsertionPoint(source->getOwner());
        code.set(local, orZero(code, source->get()));
      }
}

void Tangents::visitParallelLoop(ParallelLoop loop) {
  if (loop->hasAttr(kPassiveAttribute))
    return;
  SmallVector<Type> types;
  for (const OpResult total : loop->getResults())
    if (active.isActive(total) && getCombiners(loop)[total.getResultNumber()] == int32_t(Combiner::Add)) {
      totals[total.getResultNumber()] = loop->getNumResults() + types.size();
      types.push_back(total.getType());
    }
  visit(loop.body());
  loop = appendTotals(loop, types);
  for (const auto [total, tangent] : totals.takeVector())
    tangents[loop->getResult(total)] = loop->getResult(tangent);
}

void Tangents::visitRule(Code &code, RuledOp op) {
  if ((op.getTied() > 0 && !active.takes(Activity::kDecompositions)) ||
      llvm::none_of(op.getResults(), [&](Value result) { return active.isActive(result); }))
    return;
  checkRuleCoversAll(op, active);
  // What an earlier decomposition adds goes no farther than into this one.
  const Values inputs = llvm::map_to_vector(op.getInputs(), [&](Value input) {
    return op.getTied() > 0 ? ofOutput(code, input) : orZero(code, input);
  });
  const Values results = inlineRule(code, op, op.getResults(), inputs);
  for (const auto [result, tangent] : llvm::zip(op.getResults(), results))
    (llvm::is_contained(turnsOf(op), result) ? turns[result] : tangents[result]) = tangent;
  if (op.getTied() == 0 || !vectorsEscape(op))
    return;
  const Value poison = poisonUnlessZero(code, ValueRange(results).slice(op.getTied(), op.getTurns()));
  for (const Value entry : vectorsOf(op))
    tangents[entry] = code.add(of(entry), poison);
}

void Tangents::visitStep(Code &code, RuledStepOp step) {
  if (active.takes(Activity::kState) && active.involves(step))
    placeStepRule(code, step, step.getTangent(), active);
}

void Tangents::visitEmit(Code &code, EmitOp emit) {
  code.setInsertionPoint(emit);
  const Values values = emit.getValues();
  for (const auto [value, column] : llvm::zip(values, emittedColumns(emit, context.schema)))
    if (active.takes(Activity::kState) && active.isActive(column) && active.isActive(value))
      emitAlso(code, emit, partnerOf(column), ofOutput(code, value));
}

void emitAlso(Code &code, EmitOp emit, ColumnAttr column, Value value) {
  const SmallVector<ColumnAttr> columns = code.context.schema.columnsOf(emit.getSetAttr());
  const size_t position = llvm::find(columns, column) - columns.begin();
  while (emit.getValues().size() <= position)
    emit.getValuesMutable().append(code.zero(code.context.typeOf(columns[emit.getValues().size()])));
  emit.getValuesMutable()[position].set(value);
}

} // namespace mote::derivatives
