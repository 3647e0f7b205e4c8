#include "compiler/transforms/derivatives/Activity.h"

#include "compiler/transforms/derivatives/Partials.h"

using namespace mlir;

namespace mote::derivatives {

ArrayAttr arrayOf(Operation *access) {
  Builder builder(access);
  const auto describe = [&](auto op, Value value) {
    return builder.getArrayAttr({op.getArrayAttr(), op.getSizeAttr(), TypeAttr::get(value.getType())});
  };
  if (auto store = dyn_cast<ArrayStoreOp>(access))
    return describe(store, store.getValue());
  return describe(cast<ArrayLoadOp>(access), access->getResult(0));
}

SmallVector<ColumnAttr> emittedColumns(EmitOp emit, const Schema &schema) {
  SmallVector<ColumnAttr> columns = schema.columnsOf(emit.getSetAttr());
  columns.truncate(emit.getValues().size());
  return columns;
}

Columns columnsInRules(RuledStepOp step, const Schema &schema) {
  Columns columns;
  for (Region *rule : {&step.getTangent(), &step.getAdjoint()})
    for (Operation &op : rule->getOps())
      for (const ColumnAttr column : effectsOf(&op, schema).accesses())
        if (StringRef name = column.getField().getValue();
            name.consume_back(abi::kRunningGradSuffix) || name.consume_back(abi::kRunningTangentSuffix))
          columns.insert(ColumnAttr::get(step.getContext(), FlatSymbolRefAttr::get(step.getContext(), name),
                                         column.getEntry()));
  return columns;
}

namespace {

using Edges = llvm::DenseMap<Node, SmallVector<Node, 2>>;

class Graph {
public:
  Graph(const Schema &schema, unsigned paths) : schema(schema), paths(paths) {}

  void visit(Block &block) {
    for (const Value argument : block.getArguments())
      linkSources(argument);
    for (Operation &op : block) {
      visit(&op);
      if (!isa<RuledOp, RuledStepOp>(op) && !op.hasAttr(kPassiveAttribute))
        for (Region &region : op.getRegions())
          for (Block &inner : region)
            visit(inner);
    }
  }

  Edges forward, backward;

private:
  template <class From, class To>
  void link(From from, To to) {
    forward[nodeOf(from)].push_back(nodeOf(to));
    backward[nodeOf(to)].push_back(nodeOf(from));
  }

  void linkSources(Value value) {
    if (isFloat(value))
      for (OpOperand *source : sourcesOf(value))
        link(source->get(), value);
  }

  void visitState(Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](LoadOp load) {
          if (isFloat(load))
            link(columnOf(load), Value(load));
        })
        .Case<StoreOp, AccumulateOp>([&](auto write) { link(Value(write.getValue()), columnOf(write)); })
        .Case([&](EmitOp emit) {
          for (const auto [value, column] : llvm::zip(emit.getValues(), emittedColumns(emit, schema)))
            link(value, column);
        })
        .Case([&](LoadDistanceOp load) {
          for (const Value number : load.getPlacement())
            link(number, schema.columnsOf(load.getFieldAttr()).front());
        })
        .Case([&](RuledStepOp step) {
          const Columns mentioned = columnsInRules(step, schema);
          for (const ColumnAttr column : mentioned) {
            link(column, mentioned.front());
            link(mentioned.front(), column);
          }
        });
  }

  void visit(Operation *op) {
    if (paths & Activity::kState)
      visitState(op);
    if (auto ruled = dyn_cast<RuledOp>(op)) {
      if (ruled.getTied() > 0 && !(paths & Activity::kDecompositions))
        return;
      for (const Value result : op->getResults())
        for (const Value operand : op->getOperands())
          link(operand, result);
    } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
      if (paths & Activity::kTotals)
        link(Value(reduce.getValue()),
             Value(op->getParentOfType<ParallelLoop>()->getResult(reduce.getTotal())));
    } else if (auto store = dyn_cast<ArrayStoreOp>(op)) {
      link(Value(store.getValue()), arrayOf(op));
    } else if (isa<ArrayLoadOp>(op)) {
      link(arrayOf(op), Value(op->getResult(0)));
    } else if (isControlFlow(op)) {
      for (const Value result : op->getResults())
        linkSources(result);
    } else {
      for (const Value operand : differentiableOperands(op))
        link(operand, Value(op->getResult(0)));
    }
  }

  const Schema &schema;
  unsigned paths;
};

llvm::DenseSet<Node> reach(const Edges &edges, ArrayRef<Node> from) {
  llvm::DenseSet<Node> reached(from.begin(), from.end());
  for (SmallVector<Node> pending(from); !pending.empty();)
    if (const auto found = edges.find(pending.pop_back_val()); found != edges.end())
      for (const Node next : found->second)
        if (reached.insert(next).second)
          pending.push_back(next);
  return reached;
}

} // namespace

Activity::Activity(Operation *scope, const Schema &schema, unsigned paths, ArrayRef<Node> inputs,
                   ArrayRef<Node> outputs)
    : schema(&schema), paths(paths) {
  Graph graph(schema, paths);
  for (Region &region : scope->getRegions())
    for (Block &block : region)
      graph.visit(block);
  varied = reach(graph.forward, inputs);
  useful = reach(graph.backward, outputs);
  if (paths & kState)
    for (FieldOp field : scope->getParentOfType<ModuleOp>().getOps<FieldOp>())
      for (const ColumnAttr column : schema.columnsOf(FlatSymbolRefAttr::get(field)))
        if (isActive(column))
          activeColumns.insert(column);
}

Columns Activity::columnsOf(FlatSymbolRefAttr name) const {
  Columns columns;
  for (const ColumnAttr column : activeColumns)
    if (column.getField() == name || schema->ownerOf(column.getField()) == name)
      columns.insert(column);
  return columns;
}

bool Activity::involves(Operation *root) const {
  const auto isActiveValue = [&](Value value) { return isActive(value); };
  const auto involvesOp = [&](Operation *op) {
    if (llvm::any_of(op->getResults(), isActiveValue))
      return true;
    return llvm::TypeSwitch<Operation *, bool>(op)
        .Case([&](StoreOp store) { return isActive(columnOf(store)); })
        .Case([&](AccumulateOp add) { return isActive(columnOf(add)) && isActive(add.getValue()); })
        .Case([&](ArrayStoreOp) { return isActive(arrayOf(op)); })
        .Case<ReduceOp, EmitOp>([&](auto) { return llvm::any_of(op->getOperands(), isActiveValue); })
        .Case([&](RemoveOp remove) {
          return schema->grid(remove.getOwnerAttr()) && !columnsOf(remove.getOwnerAttr()).empty();
        })
        .Case<ClearOp, ResizeOp, LoadFileOp, LoadDistanceOp, RuledStepOp>([&](auto) {
          const Effects effects = effectsOf(op, *schema);
          Columns changed = effects.writes();
          if (auto step = dyn_cast<RuledStepOp>(op))
            changed.set_union(columnsInRules(step, *schema));
          return llvm::any_of(changed, [&](ColumnAttr column) { return isActive(column); });
        })
        .Default(false);
  };
  const auto visit = [&](Operation *op) {
    return op->hasAttr(kPassiveAttribute) ? WalkResult::skip()
           : involvesOp(op)               ? WalkResult::interrupt()
                                          : WalkResult::advance();
  };
  return root->walk<WalkOrder::PreOrder>(visit).wasInterrupted();
}

} // namespace mote::derivatives
