#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Footprint.h"
#include "compiler/transforms/Fusion.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_FUSELOOPS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// LLVM's time grows faster than a function's size, so fusion stops here.
constexpr int64_t kMaxFusedOps = 6000;

/// Remarks on a refusal, unless `which` is empty.
bool mayFuse(ParallelLoop first, ArrayRef<Operation *> between, ParallelLoop second, const Schema &schema,
             StringRef which) {
  if (!visitSameElements(first, second))
    return false;
  const char *obstacle = countOps(first) + countOps(second) > kMaxFusedOps
                             ? "together they are too large"
                             : findFusionObstacle(first, between, second, schema);
  if (obstacle && !which.empty())
    addRemark(first, "not fused with " + which + " loop at " + lineOf(second) + ": " + obstacle);
  return !obstacle;
}

/// Blocking gives a loop one binning, so loops whose anchors differ must get theirs before they can be
/// compared.
bool willShareBins(ForParticlesOp first, ForParticlesOp second, const Schema &schema) {
  const LoopFootprint before = analyseFootprint(first, schema), after = analyseFootprint(second, schema);
  if (before.footprints.empty() || after.footprints.empty())
    return before.footprints.empty() && after.footprints.empty();
  // An anchor that is computed from a field that the first loop changes is no longer the same.
  return before.footprints.front().form == after.footprints.front().form && before.storedTo.empty() &&
         llvm::none_of(effectsOf(first, schema).ownWrites,
                       [&](ColumnAttr column) { return after.keyColumns.contains(column); });
}

void fuseNeighbours(Block &block, const Schema &schema, bool beforeBlocking) {
  ParallelLoop previous;
  for (const ParallelLoop next : llvm::to_vector(block.getOps<ParallelLoop>())) {
    bool fuses = visitSameElements(previous, next);
    if (fuses && beforeBlocking && isa<ForParticlesOp>(*next))
      fuses = willShareBins(cast<ForParticlesOp>(*previous), cast<ForParticlesOp>(*next), schema);
    fuses = fuses && mayFuse(previous, opsIn(std::next(previous->getIterator()), next->getIterator()), next,
                             schema, beforeBlocking ? "" : "the");
    previous = fuses ? fuse(previous, next, schema) : next;
  }
}

Block &bodyOf(Operation *steps) { return steps->getRegions().back().front(); }

/// Whether the particle loop that ends a serial loop's body can fuse with the one that starts it.
bool mayRotate(Operation *steps, const Schema &schema) {
  Block &body = bodyOf(steps);
  const auto loops = llvm::to_vector(body.getOps<ParallelLoop>());
  auto counted = dyn_cast<scf::ForOp>(steps);
  if (loops.size() < 2 || !isa<ForParticlesOp>(*loops.front()) ||
      (counted && (counted.getUnsignedCmp() || !isOneInteger(counted.getStep()))))
    return false;
  // The yield hands values to the next trip's head, so it counts as lying between the two loops.
  SmallVector<Operation *> between = opsIn(std::next(loops.back()->getIterator()), body.end());
  if (auto tested = dyn_cast<scf::WhileOp>(steps)) {
    llvm::append_range(between, llvm::make_pointer_range(*tested.getBeforeBody()));
    if (!tested.getBefore().getOps<ClearOp>().empty())
      return false;
  }
  llvm::append_range(between, opsIn(body.begin(), loops.front()->getIterator()));
  return mayFuse(loops.back(), between, loops.front(), schema, "the next trip's");
}

/// Makes `while test { head; middle; tail }` into
/// `if test { head; do { middle; more = test; if more { tail; head } else { tail } } while more }`.
/// The head ends with a particle loop, and the tail is one with the clears after it.
class Rotator {
public:
  explicit Rotator(scf::WhileOp steps) : steps(steps), loc(steps.getLoc()), builder(steps) {
    Block &body = *steps.getAfterBody();
    const auto loops = llvm::to_vector(body.getOps<ParallelLoop>());
    // What follows the closing loop is needed for the test, and so goes before it.
    hoistGlobalLoads(loops.back());
    head = opsIn(body.begin(), std::next(loops.front()->getIterator()));
    for (Operation *op : opsIn(std::next(loops.front()->getIterator()), std::prev(body.end())))
      (op == loops.back() || (!tail.empty() && isa<ClearOp>(op)) ? tail : middle).push_back(op);
    llvm::append_range(state, body.getArguments());
    for (Operation *op : head)
      llvm::append_range(state, op->getResults());
  }

  void run(const Schema &schema) {
    const SmallVector<Value> first = cloneTest(steps.getInits());
    const ValueRange carried = ValueRange(first).drop_front();
    auto guard = scf::IfOp::create(builder, loc, steps.getResultTypes(), first.front(), true, true);
    builder.setInsertionPointToEnd(guard.elseBlock());
    scf::YieldOp::create(builder, loc, carried);
    builder.setInsertionPointToEnd(guard.thenBlock());
    const SmallVector<Value> start = cloneHead(carried);
    auto rotated = scf::WhileOp::create(
        builder, loc, ValueRange(start).getTypes(), start, nullptr,
        [](OpBuilder &inside, Location at, ValueRange values) { scf::YieldOp::create(inside, at, values); });
    scf::YieldOp::create(builder, loc, rotated.getResults().take_front(steps.getNumResults()));

    const auto loops = llvm::to_vector(buildTrip(rotated, schema).getOps<ParallelLoop>());
    ParallelLoop fused = fuse(loops[0], loops[1], schema);
    addRemark(fused, "runs for all but the last trip of the loop at " + lineOf(steps));
    dropHandOvers(fused, schema);
    steps.replaceAllUsesWith(guard.getResults());
    steps.erase();
  }

private:
  SmallVector<Value> cloneAll(ArrayRef<Operation *> ops, IRMapping &mapping, ValueRange wanted) {
    for (Operation *op : ops)
      builder.clone(*op, mapping);
    return llvm::map_to_vector(wanted, [&](Value value) { return mapping.lookupOrDefault(value); });
  }

  /// Gives the condition, and then what the body is handed.
  SmallVector<Value> cloneTest(ValueRange carried) {
    Block &test = *steps.getBeforeBody();
    IRMapping mapping;
    mapping.map(test.getArguments(), carried);
    return cloneAll(opsIn(test.begin(), std::prev(test.end())), mapping, test.getTerminator()->getOperands());
  }

  SmallVector<Value> cloneHead(ValueRange carried) {
    IRMapping mapping;
    mapping.map(steps.getAfterArguments(), carried);
    return cloneAll(head, mapping, state);
  }

  /// Gives the block in which the tail and the next head follow each other.
  Block &buildTrip(scf::WhileOp rotated, const Schema &schema) {
    builder.setInsertionPointToEnd(rotated.getBeforeBody());
    IRMapping mapping;
    mapping.map(state, rotated.getBeforeArguments());
    const SmallVector<Value> next = cloneTest(cloneAll(middle, mapping, steps.getYieldOp().getResults()));
    auto choice = scf::IfOp::create(builder, loc, rotated.getResultTypes(), next.front(), true, true);
    scf::ConditionOp::create(builder, loc, next.front(), choice.getResults());

    builder.setInsertionPointToEnd(choice.elseBlock());
    IRMapping again = mapping;
    cloneAll(tail, again, {});
    const auto writes = [&](Operation &op) { return !effectsOf(&op, schema).writes().empty(); };
    const auto overtakes = [&](Operation *op) { return tail.front()->isBeforeInBlock(op) && writes(*op); };
    if (llvm::any_of(middle, overtakes) || llvm::any_of(*steps.getBeforeBody(), writes))
      again.lookup(tail.front())->setAttr(kUnreportedAttribute, builder.getUnitAttr());
    SmallVector<Value> last(llvm::drop_begin(next));
    llvm::append_range(last, rotated.getBeforeArguments().drop_front(last.size()));
    scf::YieldOp::create(builder, loc, last);

    builder.setInsertionPointToEnd(choice.thenBlock());
    cloneAll(tail, mapping, {});
    scf::YieldOp::create(builder, loc, cloneHead(ValueRange(next).drop_front()));
    return *choice.thenBlock();
  }

  /// Drops the fused loop's stores to columns that the next trip overwrites before anything reads them.
  void dropHandOvers(ParallelLoop fused, const Schema &schema) {
    std::vector<Effects> readers{effectsOf(fused, schema), effectsOf(tail.front(), schema)};
    for (Operation *op : middle)
      readers.push_back(effectsOf(op, schema));
    Columns overwritten;
    for (StoreOp store : tail.front()->getRegion(0).getOps<StoreOp>())
      if (store.getOwn() && isThroughElement(store, schema) &&
          llvm::none_of(readers, [&](const Effects &effects) { return effects.reads(columnOf(store)); }))
        overwritten.insert(columnOf(store));
    llvm::SetVector<StringRef> names;
    for (StoreOp store : collect<StoreOp>(fused))
      if (overwritten.contains(columnOf(store))) {
        names.insert(store.getField());
        store.erase();
      }
    if (!names.empty())
      addRemark(fused, "hands " + llvm::join(names, " ") + " over in registers, without storing");
  }

  scf::WhileOp steps;
  Location loc;
  OpBuilder builder;
  SmallVector<Operation *> head, middle, tail;
  /// What one trip's head hands to the rest of that trip.
  SmallVector<Value> state;
};

struct FuseLoops : impl::FuseLoopsBase<FuseLoops> {
  using Base::Base;

  void runOnOperation() override {
    const Schema schema(getOperation());
    llvm::SetVector<Block *> blocks;
    getOperation().walk([&](ParallelLoop loop) { blocks.insert(loop->getBlock()); });
    for (Block *block : blocks)
      fuseNeighbours(*block, schema, beforeBlocking);
    if (beforeBlocking)
      return;
    // Inner loops come first, because rotating a loop copies those inside it.
    for (Operation *steps : collect<LoopLikeOpInterface>(getOperation()))
      if (isa<scf::ForOp, scf::WhileOp>(steps) && mayRotate(steps, schema))
        Rotator(isa<scf::ForOp>(steps) ? convertToWhile(cast<scf::ForOp>(steps)) : cast<scf::WhileOp>(steps))
            .run(schema);
  }
};

} // namespace
} // namespace mote::transforms
