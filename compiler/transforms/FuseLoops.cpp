#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Footprint.h"
#include "compiler/transforms/Fusion.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_FUSELOOPS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// LLVM's time grows faster than a function's size, so fusion stops here.
constexpr int64_t kMaxFusedOps = 6000;

/// A serial loop's body as `head; middle; tail`, where the head ends and the tail starts with a particle
/// loop.
struct Rotation {
  scf::ForOp steps;
  ForParticlesOp opening, closing;
  SmallVector<Operation *> head, middle, tail;
};

/// Remarks on a refusal, unless `which` is empty.
bool mayFuse(ForParticlesOp first, ArrayRef<Operation *> between, ForParticlesOp second, const Schema &schema,
             StringRef which) {
  if (!first || !second || first.getSet() != second.getSet())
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
  ForParticlesOp previous;
  for (const ParallelLoop loop : llvm::to_vector(block.getOps<ParallelLoop>())) {
    auto next = dyn_cast<ForParticlesOp>(*loop);
    bool fuses = previous && next && (!beforeBlocking || willShareBins(previous, next, schema));
    if (fuses)
      fuses = mayFuse(previous, opsIn(std::next(previous->getIterator()), loop->getIterator()), next, schema,
                      beforeBlocking ? "" : "the");
    previous = fuses ? fuse(previous, next, schema) : next;
  }
}

std::optional<Rotation> planRotation(scf::ForOp steps, const Schema &schema) {
  Block &body = *steps.getBody();
  const auto loops = llvm::to_vector(body.getOps<ParallelLoop>());
  if (loops.size() < 2 || steps.getUnsignedCmp())
    return std::nullopt;
  const auto afterHead = std::next(loops.front()->getIterator()), atTail = loops.back()->getIterator();
  Rotation plan{steps,
                dyn_cast<ForParticlesOp>(*loops.front()),
                dyn_cast<ForParticlesOp>(*loops.back()),
                opsIn(body.begin(), afterHead),
                opsIn(afterHead, atTail),
                opsIn(atTail, std::prev(body.end()))};
  // The yield hands values to the next trip's head, so it counts as lying between the two loops.
  SmallVector<Operation *> between = opsIn(std::next(atTail), body.end());
  llvm::append_range(between, ArrayRef(plan.head).drop_back());
  return mayFuse(plan.closing, between, plan.opening, schema, "the next trip's") ? std::optional(plan)
                                                                                 : std::nullopt;
}

/// Drops the fused loop's stores to columns that the next trip overwrites before anything reads them.
void dropHandOvers(ForParticlesOp fused, const Rotation &plan, const Schema &schema) {
  std::vector<Effects> readers{effectsOf(fused, schema), effectsOf(plan.closing, schema)};
  for (Operation *op : plan.middle)
    readers.push_back(effectsOf(op, schema));
  Columns overwritten;
  for (StoreOp store : ForParticlesOp(plan.closing).getRegion().getOps<StoreOp>())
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

/// Makes `for { head; middle; tail }` into `head; for { middle; if last { tail } else { tail; head } }`.
class Rotator {
public:
  explicit Rotator(const Rotation &plan)
      : plan(plan), steps(plan.steps), loc(steps.getLoc()), builder(steps) {
    llvm::append_range(state, steps.getRegionIterArgs());
    for (Operation *op : plan.head)
      llvm::append_range(state, op->getResults());
  }

  void run(const Schema &schema) {
    const Value runs = compare(arith::CmpIPredicate::slt, steps.getLowerBound(), steps.getUpperBound());
    auto guard = scf::IfOp::create(builder, loc, steps.getResultTypes(), runs, true, true);
    builder.setInsertionPointToEnd(guard.elseBlock());
    scf::YieldOp::create(builder, loc, steps.getInitArgs());
    builder.setInsertionPointToEnd(guard.thenBlock());
    const SmallVector<Value> first = cloneHead(steps.getLowerBound(), steps.getInitArgs());
    auto rotated =
        scf::ForOp::create(builder, loc, steps.getLowerBound(), steps.getUpperBound(), steps.getStep(), first,
                           [](OpBuilder &, Location, Value, ValueRange) {});
    scf::YieldOp::create(builder, loc, rotated.getResults().take_front(steps.getNumResults()));

    const auto loops = llvm::to_vector(buildTrip(rotated).getOps<ForParticlesOp>());
    ForParticlesOp fused = fuse(loops[0], loops[1], schema);
    addRemark(fused, "runs for all but the last trip of the loop at " + lineOf(steps));
    dropHandOvers(fused, plan, schema);
    steps.replaceAllUsesWith(guard.getResults());
    steps.erase();
  }

private:
  Value compare(arith::CmpIPredicate predicate, Value left, Value right) {
    return arith::CmpIOp::create(builder, loc, predicate, left, right);
  }

  SmallVector<Value> cloneAll(ArrayRef<Operation *> ops, IRMapping mapping, ValueRange wanted) {
    for (Operation *op : ops)
      builder.clone(*op, mapping);
    return llvm::map_to_vector(wanted, [&](Value value) { return mapping.lookupOrDefault(value); });
  }

  SmallVector<Value> cloneHead(Value variable, ValueRange carried) {
    IRMapping mapping;
    mapping.map(steps.getInductionVar(), variable);
    mapping.map(steps.getRegionIterArgs(), carried);
    return cloneAll(plan.head, mapping, state);
  }

  /// Gives the block in which the tail and the next head follow each other.
  Block &buildTrip(scf::ForOp rotated) {
    builder.setInsertionPointToEnd(rotated.getBody());
    const Value variable = rotated.getInductionVar();
    IRMapping mapping;
    mapping.map(steps.getInductionVar(), variable);
    mapping.map(state, rotated.getRegionIterArgs());
    for (Operation *op : plan.middle)
      builder.clone(*op, mapping);
    const Value left = arith::SubIOp::create(builder, loc, steps.getUpperBound(), variable);
    auto choice = scf::IfOp::create(builder, loc, rotated.getResultTypes(),
                                    compare(arith::CmpIPredicate::ugt, left, steps.getStep()), true, true);
    scf::YieldOp::create(builder, loc, choice.getResults());

    builder.setInsertionPointToEnd(choice.elseBlock());
    SmallVector<Value> last = cloneAll(plan.tail, mapping, steps.getYieldedValues());
    llvm::append_range(last, rotated.getRegionIterArgs().drop_front(last.size()));
    scf::YieldOp::create(builder, loc, last);

    builder.setInsertionPointToEnd(choice.thenBlock());
    const SmallVector<Value> carried = cloneAll(plan.tail, mapping, steps.getYieldedValues());
    const Value next = arith::AddIOp::create(builder, loc, variable, steps.getStep());
    scf::YieldOp::create(builder, loc, cloneHead(next, carried));
    return *choice.thenBlock();
  }

  const Rotation &plan;
  scf::ForOp steps;
  Location loc;
  OpBuilder builder;
  /// What one trip's head hands to the rest of that trip.
  SmallVector<Value> state;
};

struct FuseLoops : impl::FuseLoopsBase<FuseLoops> {
  using Base::Base;

  void runOnOperation() override {
    const Schema schema(getOperation());
    llvm::SetVector<Block *> blocks;
    getOperation().walk([&](ForParticlesOp loop) { blocks.insert(loop->getBlock()); });
    for (Block *block : blocks)
      fuseNeighbours(*block, schema, beforeBlocking);
    if (beforeBlocking)
      return;
    // Inner loops come first, because rotating a loop copies those inside it.
    for (const scf::ForOp steps : collect<scf::ForOp>(getOperation()))
      if (const auto plan = planRotation(steps, schema))
        Rotator(*plan).run(schema);
  }
};

} // namespace
} // namespace mote::transforms
