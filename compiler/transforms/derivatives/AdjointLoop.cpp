#include "compiler/transforms/derivatives/AdjointLoop.h"

#include "compiler/transforms/Numbering.h"
#include "compiler/transforms/derivatives/DeadCode.h"
#include "compiler/transforms/derivatives/IterationBackward.h"
#include "compiler/transforms/derivatives/Locals.h"
#include "compiler/transforms/derivatives/Tangents.h"

using namespace mlir;

namespace mote::derivatives {
namespace {

/// What an emitted particle knows of its origin. The particles of one run of a loop have ids in the order of
/// their emitters, so their adjoints go into a table by id, in which each emitter finds its own.
struct Labels {
  Labels(Context &context, FlatSymbolRefAttr set) : context(context), set(set) {
    Builder &types = context.types;
    run = context.hiddenColumn(set, "run of emitter", types.getI64Type());
    emitter = context.hiddenColumn(set, "emitter", types.getI64Type());
    ordinal = context.hiddenColumn(set, "ordinal at emitter", types.getI32Type());
    table = context.schema.hiddenGrid("(emitted " + set.getValue() + ")", 1, 1, /*canResize=*/true);
  }

  ColumnAttr inTable(ColumnAttr column) const {
    return context.hiddenColumn(table, column.getField().getValue() + " " + Twine(column.getEntry()),
                                context.typeOf(column));
  }

  Value givenTo(EmitOp emit, ColumnAttr label) const {
    const SmallVector<ColumnAttr> columns = emittedColumns(emit, context.schema);
    return emit.getValues()[llvm::find(columns, label) - columns.begin()];
  }

  Context &context;
  FlatSymbolRefAttr set, table;
  ColumnAttr run, emitter, ordinal;
};

/// An `emit` for each set that gets a particle with a derivative.
llvm::MapVector<FlatSymbolRefAttr, EmitOp> findActiveEmits(ParallelLoop loop, const Activity &activity) {
  llvm::MapVector<FlatSymbolRefAttr, EmitOp> emits;
  loop.walk([&](EmitOp emit) {
    if (activity.involves(emit))
      emits.try_emplace(emit.getSetAttr(), emit);
  });
  return emits;
}

/// Fills the table, and gives its length.
Value tabulate(Code &code, const Labels &labels, Value run, const Columns &active) {
  const auto forEmitted = [&](function_ref<void(Value)> body) {
    return code.forElements(labels.set, [&](ValueRange particle) {
      code.ifThen(code.compare(IntTest::eq, code.load(labels.run, particle, /*own=*/true), run),
                  [&] { body(particle.front()); });
    });
  };
  ParallelLoop census = forEmitted([&](Value id) {
    ReduceOp::create(code, 0, Combiner::Add, code.i32(1), Value());
    ReduceOp::create(code, 1, Combiner::Min, id, Value());
  });
  census = appendTotals(census, {code.getI32Type(), census.element().front().getType()},
                        {Combiner::Add, Combiner::Min});
  const Value count = census->getResult(0), firstId = census->getResult(1);
  ResizeOp::create(code, labels.table, code.integer(code.getI64Type(), 0),
                   code.convert(code.make<arith::MaxSIOp>(count, code.i32(1)), code.getI64Type()));
  forEmitted([&](Value id) {
    const Value row = code.convert(code.subtract(id, firstId), code.getI32Type());
    code.store(labels.inTable(labels.emitter), row, code.load(labels.emitter, id, /*own=*/true),
               /*own=*/true);
    for (const ColumnAttr column : active)
      code.store(labels.inTable(column), row, code.load(code.context.adjointOf(column), id, /*own=*/true),
                 /*own=*/true);
  });
  return count;
}

class LoopBackward final : public IterationBackward {
public:
  LoopBackward(Code &code, const Activity &activity, ParallelLoop loop, ValueRange element,
               ValueRange ofTotals, const llvm::MapVector<FlatSymbolRefAttr, Value> &emitted)
      : IterationBackward(code, activity, loop, element), ofTotals(ofTotals), emitted(emitted) {}

private:
  void reverse(Operation *op) override {
    if (auto access = dyn_cast<FieldAccess>(op)) {
      if (activity.isActive(columnOf(access)))
        reverseAccess(access, code.context.adjointOf(columnOf(access)), valuesOf(access.getIndices()));
    } else if (auto reduce = dyn_cast<ReduceOp>(op)) {
      if (reduce.getCombiner() == Combiner::Add)
        contribute(reduce.getValue(), ofTotals[reduce.getTotal()]);
    } else if (auto emit = dyn_cast<EmitOp>(op); emit && activity.involves(op)) {
      reverseEmit(emit);
    } else {
      IterationBackward::reverse(op);
    }
  }

  void reverseAccess(FieldAccess access, ColumnAttr adjoint, ValueRange indices) {
    if (auto load = dyn_cast<LoadOp>(*access)) {
      if (const Value amount = adjointOf(load))
        load.getOwn() ? code.addTo(adjoint, indices, amount, /*own=*/true)
                      : code.accumulate(adjoint, indices, amount);
    } else if (auto store = dyn_cast<StoreOp>(*access)) {
      // No two iterations meet in a `unique` store, or the way out would have failed.
      if (store.getOwn() || store->hasAttr(kUniqueAttribute))
        contribute(store.getValue(), code.take(adjoint, indices, /*own=*/true));
      else
        code.store(adjoint, indices, code.zero(store.getValue().getType()));
    } else if (auto add = cast<AccumulateOp>(*access); add.getCombiner() == Combiner::Add) {
      contribute(add.getValue(), code.load(adjoint, indices));
    }
  }

  void reverseEmit(EmitOp emit) {
    const Labels labels(code.context, emit.getSetAttr());
    const Value emitter = valueOf(labels.givenTo(emit, labels.emitter)), one = code.i32(1);
    const Local low = code.declare(code.i32(0)), high = code.declare(emitted.lookup(labels.set));
    const auto halve = [&] {
      const Value middle = code.make<arith::ShRUIOp>(code.add(code.get(low), code.get(high)), one);
      const Value isBefore =
          code.compare(IntTest::slt, code.load(labels.inTable(labels.emitter), middle), emitter);
      code.set(low, code.select(isBefore, code.add(middle, one), code.get(low)));
      code.set(high, code.select(isBefore, code.get(high), middle));
    };
    code.whileTrue([&] { return code.compare(IntTest::slt, code.get(low), code.get(high)); }, halve);
    const Value row = code.add(code.get(low), valueOf(labels.givenTo(emit, labels.ordinal)));
    for (const auto [value, column] : llvm::zip(emit.getValues(), emittedColumns(emit, code.context.schema)))
      if (activity.isActive(column))
        contribute(value, code.load(labels.inTable(column), row));
  }

  ValueRange ofTotals;
  const llvm::MapVector<FlatSymbolRefAttr, Value> &emitted;
};

} // namespace

void labelEmitted(ParallelLoop loop, const Activity &activity, Context &context) {
  for (const auto &[set, first] : findActiveEmits(loop, activity)) {
    const Labels labels(context, set);
    const Numbering numbering(loop, context.schema);
    Code code(context, loop);
    const ColumnAttr runs = context.hiddenColumn(nullptr, "runs of emitters", code.getI64Type());
    const Value run = code.add(code.load(runs), code.integer(code.getI64Type(), 1));
    code.store(runs, {}, run);
    code.setInsertionPointToStart(&loop.body());
    const Local ordinal = code.declare(code.i32(0));
    for (EmitOp emit : collect<EmitOp>(loop)) {
      if (emit.getSetAttr() != set)
        continue;
      code.setInsertionPoint(emit);
      emitAlso(code, emit, labels.run, run);
      emitAlso(code, emit, labels.emitter,
               numbering.numberOf(code, loop.element(), "an `emit` in a gradient"));
      emitAlso(code, emit, labels.ordinal, code.count(ordinal));
    }
  }
}

void keepSearchResults(ParallelLoop loop, unsigned &searches, Context &context) {
  auto particles = dyn_cast<ForParticlesOp>(*loop);
  // A decomposition's limit at a tie is followed through the values that are recomputed.
  if (!particles || !effectsOf(loop, context.schema).resized.empty() || !collect<RuledOp>(loop).empty())
    return;
  for (const NearOp near : collect<NearOp>(loop)) {
    Operation *outer = near->getParentOp();
    while (isa<scf::IfOp>(outer))
      outer = outer->getParentOp();
    if (outer != loop)
      continue;
    Code code(context, near->getNextNode());
    const unsigned search = searches++;
    for (const OpResult sum : near->getResults())
      if (isFloat(sum)) {
        const ColumnAttr column = context.hiddenColumn(
            particles.getSetAttr(), "search " + Twine(search) + " sum " + Twine(sum.getResultNumber()),
            sum.getType());
        code.store(column, loop.element(), sum, /*own=*/true)
            ->setAttr(kKeptValueAttribute, code.getUnitAttr());
      }
  }
}

AdjointLoop::AdjointLoop(Code &code, ParallelLoop loop, const Activity &activity)
    : code(code), loop(loop), activity(activity) {
  // Going back to the state before the loop would take these along.
  SmallVector<StoreOp> kept = collect<StoreOp>(loop);
  llvm::erase_if(kept, [](StoreOp store) { return !store->hasAttr(kKeptValueAttribute); });
  if (!kept.empty())
    code.forSameElements(loop, [&](ValueRange particle) {
      for (const StoreOp store : kept)
        code.store(code.context.adjointOf(columnOf(store)), particle,
                   code.load(columnOf(store), particle, /*own=*/true),
                   /*own=*/true);
    });
  for (auto [set, emit] : findActiveEmits(loop, activity)) {
    const Labels labels(code.context, set);
    emitted[set] = tabulate(code, labels, labels.givenTo(emit, labels.run), activity.columnsOf(set));
  }
}

llvm::MapVector<Value, Value> AdjointLoop::build(ValueRange ofTotals) {
  Values outside;
  Columns scratch;
  FlatSymbolRefAttr log;
  ParallelLoop adjoint = code.forSameElements(loop, [&](ValueRange element) {
    LoopBackward backward(code, activity, loop, element, ofTotals, emitted);
    backward.run();
    for (const auto [value, amount] : backward.takeOutside()) {
      ReduceOp::create(code, outside.size(), Combiner::Add, amount, Value());
      outside.push_back(value);
    }
    scratch = backward.recomputation().scratch;
    log = backward.recomputation().log;
  });
  adjoint->setLoc(loop.getLoc());
  adjoint->setAttr(kAdjointAttribute, code.getUnitAttr());
  adjoint = appendTotals(adjoint, ValueRange(outside).getTypes());
  promoteLocals(adjoint);
  removeDeadCode(adjoint, scratch);
  if (log)
    ClearOp::create(code, log);
  llvm::MapVector<Value, Value> adjoints;
  for (const auto [value, total] : llvm::zip(outside, adjoint->getResults()))
    adjoints[value] = total;
  return adjoints;
}

} // namespace mote::derivatives
