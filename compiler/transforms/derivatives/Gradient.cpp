#include "compiler/transforms/derivatives/Gradient.h"

#include "compiler/transforms/derivatives/AdjointLoop.h"
#include "compiler/transforms/derivatives/DeadCode.h"
#include "compiler/transforms/derivatives/Gathers.h"
#include "compiler/transforms/derivatives/InnerDerivatives.h"
#include "compiler/transforms/derivatives/Locals.h"
#include "compiler/transforms/derivatives/SerialBackward.h"
#include "compiler/transforms/derivatives/Structure.h"
#include "compiler/transforms/derivatives/Ties.h"
#include "compiler/transforms/derivatives/Weights.h"

using namespace mlir;

namespace mote::derivatives {

Columns columnsOf(ArrayAttr fields, const Schema &schema) {
  Columns columns;
  for (const auto field : fields.getAsRange<FlatSymbolRefAttr>())
    columns.insert_range(schema.columnsOf(field));
  return columns;
}

Activity analyse(DifferentiateOp op, Context &context, ArrayRef<Node> results) {
  SmallVector<Node> inputs, outputs(results);
  for (const ColumnAttr column : columnsOf(op.getWrt(), context.schema))
    inputs.push_back(nodeOf(column));
  for (const ColumnAttr column : columnsOf(op.getOf(), context.schema))
    outputs.push_back(nodeOf(column));
  return {op, context.schema, Activity::kAllPaths, inputs, outputs};
}

Activity analyse(DifferentiateOp op, Context &context) {
  const OperandRange yielded = op.getBody()->getTerminator()->getOperands();
  return analyse(
      op, context,
      llvm::map_to_vector(yielded.take_front(op.getReverse() && yielded.size() > 1 ? 0 : yielded.size()),
                          [](Value value) { return nodeOf(value); }));
}

void forColumns(Code &code, const Columns &columns, function_ref<void(ColumnAttr, ValueRange, bool)> body) {
  llvm::MapVector<FlatSymbolRefAttr, SmallVector<ColumnAttr>> byOwner;
  for (const ColumnAttr column : columns)
    byOwner[code.context.ownerOf(column)].push_back(column);
  for (const auto &[owner, owned] : byOwner)
    code.forOwner(owner, [&](ValueRange element, bool own) {
      for (const ColumnAttr column : owned)
        body(column, element, own);
    });
}

namespace {

using Move = abi::Reversal::Move;

class Gradient {
public:
  Gradient(DifferentiateOp op, Context &context) : op(op), context(context), schema(context.schema) {}

  void run() {
    prepareLoops();
    markTimeLoops(*op.getBody(), analyse(op, context));
    buildDriver();
    const bool hasLoss = cut.results.size() == 1 && isa<FloatType>(context.typeOf(cut.results.front()));
    const Activity activity =
        analyse(op, context, hasLoss ? ArrayRef(nodeOf(cut.results.front())) : ArrayRef<Node>());
    buildWayBack(activity);
    buildTurn(activity, hasLoss);
    describeState(activity, hasLoss);
    finish(activity);
  }

private:
  ColumnAttr gradOf(ColumnAttr column) {
    return ColumnAttr::get(op.getContext(), op.getPartner(column.getField()), column.getEntry());
  }

  SmallVector<scf::ForOp> stencilNests() {
    SmallVector<scf::ForOp> nests = collect<scf::ForOp>(op);
    llvm::erase_if(nests, [](scf::ForOp loop) {
      return !loop->hasAttr(kStencilAttribute) || loop->getParentOp()->hasAttr(kStencilAttribute);
    });
    return nests;
  }

  void prepareLoops() {
    zeroDeactivatedCells(op, analyse(op, context), context);
    moveArraysToGrids(op, context);
    llvm::for_each(collect<ParallelLoop>(op), hoistGlobalLoads);
    const Activity before = analyse(op, context);
    SmallVector<scf::WhileOp> loops = collect<scf::WhileOp>(op);
    llvm::erase_if(loops, [&](scf::WhileOp loop) {
      return loop->getParentOfType<ParallelLoop>() && !before.involves(loop);
    });
    for (const scf::ForOp nest : stencilNests())
      modelWeights(nest, before, context);
    for (const ParallelLoop loop : collect<ParallelLoop>(op))
      labelEmitted(loop, before, context);
    llvm::for_each(
        loops, [](scf::WhileOp loop) { loop->setAttr(kRotateAttribute, UnitAttr::get(loop.getContext())); });
    promoteLocals(op);
    for (scf::WhileOp loop : collect<scf::WhileOp>(op))
      if (loop->removeAttr(kRotateAttribute))
        rotate(loop);
    expandDerivatives(op, context);
    llvm::for_each(stencilNests(), sinkIntoInnerLoops);

    const Activity after = analyse(op, context);
    unsigned searches = 0;
    for (const ParallelLoop loop : collect<ParallelLoop>(op))
      if (after.involves(loop) && !loop->getParentOfType<RuledStepOp>())
        keepSearchResults(loop, searches, context);
  }

  /// `while move = schedule(next) { if move is forward { segments } ... }`
  void buildDriver() {
    Block source;
    source.getOperations().splice(source.end(), op.getBody()->getOperations());
    Code code(context, op);
    code.setInsertionPointToEnd(op.getBody());
    code.setInsertionPoint(YieldOp::create(code));
    code.store(nextSegment(context), {}, code.i32(0));
    auto driver = scf::WhileOp::create(code, code.getI32Type(), ValueRange(), nullptr, nullptr);
    code.setInsertionPointToEnd(driver.getBeforeBody());
    const ArrayAttr nothing = code.getArrayAttr({});
    schedule = ScheduleOp::create(code, code.getI32Type(), code.load(nextSegment(context)), nothing, nothing,
                                  nothing, 0, op.getMemoryAttr(), nothing, nothing);
    scf::ConditionOp::create(code, code.compare(IntTest::ne, schedule, code.i32(int(Move::Done))),
                             schedule.getMove());
    code.setInsertionPointToEnd(driver.getAfterBody());
    code.setInsertionPoint(scf::YieldOp::create(code));
    const auto on = [&](Move move) {
      return code.ifThen(code.compare(IntTest::eq, driver.getAfterArguments()[0], code.i32(int(move))),
                         [] {});
    };
    wayOut = on(Move::Advance);
    turn = on(Move::Turn);
    wayBack = on(Move::Retreat);

    code.setInsertionPoint(wayOut.thenYield());
    const Value number = code.load(nextSegment(context));
    cut = cutIntoSegments(source, code, number);
    PushOp::create(code, nothing, number);
  }

  void buildWayBack(const Activity &activity) {
    Code code(context, wayBack.thenYield());
    const Value number = PopOp::create(code, code.getI32Type(), code.getArrayAttr({})).getResult(0);
    SerialBackward backward(code, activity, op);
    for (const auto [own, segment] : llvm::enumerate(cut.segments))
      code.ifThen(code.compare(IntTest::eq, number, code.i32(int64_t(own))),
                  [&] { backward.undo(*segment.block); });
    backward.takeOutside();
    promoteLocals(op);
    resolveSlopes(op, context);
    dropRules(op);
    removeDeadCode(wayBack);
    chooseWhatToKeep(cut.segments, backward.sites, context);
    removeDeadCode(wayBack);
    tapeValues(wayOut, wayBack, context);
    for (ParallelLoop loop : collect<ParallelLoop>(wayBack))
      if (loop->removeAttr(kAdjointAttribute))
        turnScattersIntoGathers(loop, context);
    wayBack.walk([&](ForCellsOp loop) { letSkipZeros(loop); });
  }

  /// The notes of active cells decide which a loop visits. A dense grid's can skip those that it leaves at
  /// +0.
  void letSkipZeros(ForCellsOp loop) {
    if (schema.grid(loop.getGridAttr()).isSparse())
      return loop->setAttr(kAllCellsAttribute, context.types.getUnitAttr());
    loop.walk([&](Operation *inner) {
      OpOperand *value = nullptr;
      if (auto store = dyn_cast<StoreOp>(inner); store && store.getOwn() && belongsToWayBack(columnOf(store)))
        value = &store.getValueMutable();
      else if (auto reduce = dyn_cast<ReduceOp>(inner); reduce && reduce.getCombiner() == Combiner::Add)
        value = &reduce.getValueMutable();
      if (Code code(context, inner); value)
        value->set(code.add(value->get(), code.zero(value->get().getType())));
    });
  }

  Columns adjointsOf(const Activity &activity) {
    Columns adjoints;
    for (const ColumnAttr column : activity.columns())
      adjoints.insert(context.adjointOf(column));
    return adjoints;
  }

  void buildTurn(const Activity &activity, bool hasLoss) {
    Code code(context, turn.thenYield());
    code.clearFields(adjointsOf(activity));
    if (const ColumnAttr loss = hasLoss ? cut.results.front() : nullptr; loss && activity.isActive(loss))
      code.store(context.adjointOf(loss), {}, code.real(context.typeOf(loss), 1));
    Columns seeded = columnsOf(op.getOf(), schema);
    seeded.remove_if([&](ColumnAttr column) { return !activity.isActive(column); });
    forColumns(code, seeded, [&](ColumnAttr column, ValueRange element, bool own) {
      code.store(context.adjointOf(column), element, code.load(gradOf(column), element, own), own);
    });
  }

  bool isScratch(ColumnAttr column) const {
    const auto isExtent = [&](GridOp grid) { return grid.getExtentAttr() == column.getField(); };
    return belongsToWayBack(column) ||
           llvm::any_of(op->getParentOfType<ModuleOp>().getOps<GridOp>(), isExtent);
  }

  /// What a segment, or any that may follow it, changes.
  Columns changedFrom(size_t first) {
    llvm::SetVector<size_t> reached;
    reached.insert(first);
    Columns changed;
    for (size_t next = 0; next < reached.size(); ++next) {
      const Segment &segment = cut.segments[reached[next]];
      reached.insert_range(segment.successors);
      const Effects effects = effectsOf(segment.block->getParentOp(), schema);
      changed.set_union(effects.writes());
      for (const FlatSymbolRefAttr owner : effects.resized)
        changed.insert_range(schema.columnsOf(owner));
    }
    changed.remove_if([&](ColumnAttr column) { return isScratch(column); });
    return changed;
  }

  void describeState(const Activity &activity, bool hasLoss) {
    // Reading a set may sort it, and an adjoint may touch more of a grid.
    llvm::SetVector<Attribute> owners;
    const Effects effects = effectsOf(wayOut, schema);
    for (const ColumnAttr column : effects.accesses())
      owners.insert(context.ownerOf(column));
    for (const ColumnAttr column : activity.columns())
      owners.insert(context.ownerOf(column));
    owners.insert_range(effects.resized);
    owners.remove(nullptr);
    const auto list = [&](const Columns &columns, bool withOwners = true) {
      SmallVector<Attribute> kept(withOwners ? owners.getArrayRef() : ArrayRef<Attribute>());
      llvm::append_range(kept, columns);
      return context.types.getArrayAttr(kept);
    };
    SmallVector<Attribute> states;
    for (size_t segment = 0; segment < cut.segments.size(); ++segment)
      states.push_back(list(changedFrom(segment)));
    // Clearing a grid takes its `.grad` along.
    Columns seeds;
    for (const ColumnAttr column : columnsOf(op.getOf(), schema))
      if (schema.gridOf(column.getField()))
        seeds.insert(gradOf(column));
    schedule.setStatesAttr(context.types.getArrayAttr(states));
    schedule.setAdjointsAttr(list(adjointsOf(activity)));
    schedule.setSeedsAttr(list(seeds, /*withOwners=*/false));
    schedule.setSteps(cut.steps);

    Columns outputs = columnsOf(op.getOf(), schema);
    if (hasLoss)
      outputs.insert(cut.results.front());
    schedule.setInputsAttr(list(columnsOf(op.getWrt(), schema), /*withOwners=*/false));
    schedule.setOutputsAttr(list(outputs, /*withOwners=*/false));
  }

  void finish(const Activity &activity) {
    Operation *yield = op.getBody()->getTerminator();
    Code code(context, yield);
    forColumns(code, columnsOf(op.getWrt(), schema), [&](ColumnAttr column, ValueRange element, bool own) {
      const Value adjoint =
          activity.isActive(column) ? code.load(context.adjointOf(column), element, own) : nullptr;
      code.store(gradOf(column), element, code.add(adjoint, code.zero(context.typeOf(column))), own);
    });
    yield->setOperands(
        llvm::map_to_vector(cut.results, [&](ColumnAttr result) { return code.load(result); }));
  }

  static constexpr StringLiteral kRotateAttribute = "mote.rotate";

  DifferentiateOp op;
  Context &context;
  const Schema &schema;
  ScheduleOp schedule;
  scf::IfOp wayOut, turn, wayBack;
  Segmentation cut;
};

} // namespace

void buildGradient(DifferentiateOp op, Context &context) { Gradient(op, context).run(); }

} // namespace mote::derivatives
