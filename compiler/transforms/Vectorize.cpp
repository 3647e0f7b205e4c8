#include "compiler/analysis/Uniformity.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_VECTORIZE
#include "compiler/transforms/Passes.h.inc"

namespace {

/// A divergent branch of more ops than this is skipped when no lane takes it.
constexpr int64_t kMaxUnguardedOps = 40;
/// Some lane nearly always has a neighbour, so a branch on it is seldom skipped.
constexpr int64_t kMaxUnguardedOpsPerNeighbour = 200;
constexpr int64_t kMinLanes = 4;

/// Compares scalar operations per element. A gather takes two for each lane, and in a loop of uneven length
/// half the lanes are idle.
bool isFasterScalar(ParallelLoop loop, ArrayRef<scf::ForOp> uneven, const Uniformity &uniformity,
                    int64_t lanes) {
  constexpr int64_t kGuessedTrips = 10;
  double scalar = 0, vector = 0;
  loop.body().walk([&](Operation *op) {
    const bool isInner = llvm::any_of(uneven, [&](scf::ForOp inner) { return inner->isProperAncestor(op); });
    auto load = dyn_cast<LoadOp>(op);
    const bool gathers =
        isInner && load && uniformity.varies(load) && !llvm::equal(load.getIndices(), loop.element());
    scalar += isInner ? kGuessedTrips : 1;
    vector += (isInner ? 2 * kGuessedTrips : 1) * (gathers ? 2 : 1 / double(lanes));
  });
  // Searches, tiles and queues all work best on whole batches.
  return scalar < vector && collect<AccumulateOp>(loop).empty() && collect<NearOp>(loop).empty() &&
         collect<LocateOp>(loop).empty();
}

/// Rewrites one loop in place. A value's type tells whether it has been widened.
class Widener {
public:
  Widener(ParallelLoop loop, const Uniformity &uniformity, int64_t lanes)
      : uniformity(uniformity), lanes(lanes), builder(loop.getContext()) {}

  void widenEntry(Block &block) {
    widenVarying(block.getArguments());
    visit(block, block.addArgument(wide(builder.getI1Type()), block.getParentOp()->getLoc()));
    matchYield(block, /*widenAll=*/true);
  }

private:
  VectorType wide(Type type) const { return VectorType::get(lanes, getElementTypeOrSelf(type)); }
  static bool isWide(Value value) { return isa<VectorType>(value.getType()); }

  void widenVarying(ValueRange values) {
    for (Value value : values)
      if (uniformity.varies(value))
        value.setType(wide(value.getType()));
  }

  Value spread(Value value) {
    return isWide(value)
               ? value
               : builder.createOrFold<vector::BroadcastOp>(value.getLoc(), wide(value.getType()), value);
  }
  Value blend(Value mask, Value chosen, Value other) {
    return arith::SelectOp::create(builder, chosen.getLoc(), mask, spread(chosen), spread(other));
  }
  Value both(Value left, Value right) {
    return arith::AndIOp::create(builder, left.getLoc(), left, spread(right));
  }
  Value any(Value mask) {
    return vector::ReductionOp::create(builder, mask.getLoc(), vector::CombiningKind::OR, mask);
  }
  Value splat(Location loc, Type type, int64_t value) {
    return spread(arith::ConstantIntOp::create(builder, loc, getElementTypeOrSelf(type), value));
  }

  /// Spreads each operand whose target has been widened.
  void match(MutableOperandRange operands, ValueRange targets) {
    builder.setInsertionPoint(operands.getOwner());
    for (auto [operand, target] : llvm::zip(operands, targets))
      if (isWide(target))
        operand.set(spread(operand.get()));
  }
  void matchYield(Block &block, bool widenAll = false) {
    Operation *yield = block.getTerminator();
    if (!widenAll)
      return match(MutableOperandRange(yield), block.getParentOp()->getResults());
    builder.setInsertionPoint(yield);
    for (OpOperand &operand : yield->getOpOperands())
      operand.set(spread(operand.get()));
  }

  void visit(Block &block, Value mask, Operation *first = nullptr) {
    const auto ops = llvm::make_range(first ? first->getIterator() : block.begin(), std::prev(block.end()));
    for (Operation &op : llvm::make_early_inc_range(ops)) {
      builder.setInsertionPoint(&op);
      widenVarying(op.getResults());
      llvm::TypeSwitch<Operation *>(&op)
          .Case<scf::IfOp, scf::ForOp, scf::WhileOp, NearOp, NthOp>(
              [&](auto special) { widen(special, mask); })
          .Default([&](Operation *plain) { widenPlain(plain, mask); });
    }
  }

  void widenPlain(Operation *op, Value mask) {
    const bool varies = llvm::any_of(op->getResults(), isWide);
    if (auto masked = dyn_cast<Masked>(op)) {
      auto access = dyn_cast<FieldAccess>(op);
      if (access && !access.getIndices().empty() &&
          uniformity.of(access.getIndices().back()) == Spread::Consecutive &&
          llvm::none_of(access.getIndices().drop_back(), isWide))
        op->setAttr(kConsecutiveAttribute, builder.getUnitAttr());
      if (varies || op->getNumResults() == 0)
        masked.getMaskMutable().assign(mask);
      return;
    }
    if (!varies)
      return;
    // A pick by a uniform position, like a select by a uniform condition, needs no mask per lane.
    for (OpOperand &operand : op->getOpOperands().drop_front(isa<arith::SelectOp, PickOp>(op) ? 1 : 0))
      operand.set(spread(operand.get()));
    // An idle lane holds anything, and must not divide by zero.
    if (!isSpeculatable(op) && isa<arith::ArithDialect>(op->getDialect()))
      op->setOperand(1, blend(mask, op->getOperand(1), splat(op->getLoc(), op->getOperand(1).getType(), 1)));
  }

  static bool needsGuard(Region &region) {
    int64_t left = region.getParentOfType<NearOp>() ? kMaxUnguardedOpsPerNeighbour : kMaxUnguardedOps;
    const auto visitOp = [&](Operation *op) {
      if (op->hasAttr(kColdAttribute) && isPure(op))
        return WalkResult::skip();
      const bool isCheap =
          isa<LoadOp, StoreOp, ReduceOp>(op) ||
          (isPure(op) && !isa<scf::ForOp, scf::WhileOp, math::ExpOp, math::LogOp, math::PowFOp>(op));
      return isCheap && left-- > 0 ? WalkResult::advance() : WalkResult::interrupt();
    };
    return region.walk<WalkOrder::PreOrder>(visitOp).wasInterrupted();
  }

  /// Runs one side of a divergent branch under its mask, and gives what it yields.
  SmallVector<Value> runSide(scf::IfOp branch, Region &side, Value mask) {
    const bool guarded = needsGuard(side);
    visit(side.front(), mask);
    matchYield(side.front());
    builder.setInsertionPoint(branch);
    if (!guarded)
      return moveBodyBefore(side.front(), branch);
    auto guard = scf::IfOp::create(builder, branch.getLoc(), branch.getResultTypes(), any(mask), false, true);
    guard->setDiscardableAttrs(branch->getDiscardableAttrDictionary());
    guard.getThenRegion().takeBody(side);
    OpBuilder skipped = OpBuilder::atBlockEnd(guard.elseBlock());
    const auto zero = [&](Type type) { return buildZero(skipped, branch.getLoc(), type); };
    scf::YieldOp::create(skipped, branch.getLoc(), llvm::map_to_vector(branch.getResultTypes(), zero));
    return guard.getResults();
  }

  /// Keeps a branch that only corrects some values, so that the usual way past it has no blend.
  void blendInside(scf::IfOp branch, Value taken) {
    branch.getConditionMutable().set(any(taken));
    visit(*branch.thenBlock(), taken);
    matchYield(*branch.elseBlock());
    builder.setInsertionPoint(branch.thenYield());
    for (auto [corrected, usual] :
         llvm::zip(branch.thenYield()->getOpOperands(), branch.elseYield().getOperands()))
      corrected.set(blend(taken, corrected.get(), usual));
  }

  void widen(scf::IfOp branch, Value mask) {
    const Value condition = branch.getCondition();
    if (!isWide(condition)) {
      for (Region &side : branch->getRegions())
        for (Block &block : side) {
          visit(block, mask);
          matchYield(block);
        }
      return;
    }
    const Value taken = both(mask, condition);
    if (branch->hasAttr(kColdAttribute) && branch.getNumResults() > 0 &&
        branch.elseBlock()->without_terminator().empty())
      return blendInside(branch, taken);
    const Value others = arith::XOrIOp::create(builder, branch.getLoc(), mask, taken);
    const SmallVector<Value> first = runSide(branch, branch.getThenRegion(), taken);
    if (!branch.getElseRegion().empty())
      for (auto [result, chosen, other] :
           llvm::zip(branch.getResults(), first, runSide(branch, branch.getElseRegion(), others)))
        result.replaceAllUsesWith(blend(condition, chosen, other));
    retire(branch);
  }

  void widen(scf::ForOp loop, Value mask) {
    widenVarying(loop.getRegionIterArgs());
    match(loop.getInitArgsMutable(), loop.getResults());
    const Value end = loop.getUpperBound();
    if (!isWide(end)) {
      visit(*loop.getBody(), mask);
      return matchYield(*loop.getBody());
    }
    // The counter stays the same in all lanes, and those that have passed their end sit the other trips out.
    const Location loc = loop.getLoc();
    loop.setUpperBound(vector::ReductionOp::create(builder, loc, vector::CombiningKind::MAXSI,
                                                   blend(mask, end, loop.getLowerBound())));
    Operation &first = loop.getBody()->front();
    builder.setInsertionPoint(&first);
    const Value going = both(mask, arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::slt,
                                                         spread(loop.getInductionVar()), end));
    visit(*loop.getBody(), going, &first);
    builder.setInsertionPoint(loop.getBody()->getTerminator());
    for (auto [next, last] :
         llvm::zip(loop.getBody()->getTerminator()->getOpOperands(), loop.getRegionIterArgs()))
      next.set(blend(going, next.get(), last));
  }

  void widen(scf::WhileOp loop, Value mask) {
    const bool diverges = uniformity.diverges(loop);
    widenVarying(loop.getBeforeArguments());
    widenVarying(loop.getAfterArguments());
    match(loop.getInitsMutable(), loop.getBeforeArguments());
    const Location loc = loop.getLoc();
    Value testMask = mask, bodyMask = mask;
    if (diverges) {
      testMask = loop.getBeforeBody()->addArgument(mask.getType(), loc);
      bodyMask = loop.getAfterBody()->addArgument(mask.getType(), loc);
    }
    visit(*loop.getBeforeBody(), testMask);
    visit(*loop.getAfterBody(), bodyMask);
    match(loop.getConditionOp().getArgsMutable(), loop.getResults());
    match(loop.getYieldOp().getResultsMutable(), loop.getBeforeArguments());
    if (diverges)
      keepFinishedLanes(loop, mask, testMask, bodyMask);
  }

  /// Makes the loop run until no lane goes on, and carry the results of those that have left.
  void keepFinishedLanes(scf::WhileOp loop, Value mask, Value testMask, Value bodyMask) {
    const Location loc = loop.getLoc();
    scf::ConditionOp test = loop.getConditionOp();
    builder.setInsertionPoint(test);
    SmallVector<OpResult> used =
        llvm::filter_to_vector(loop.getResults(), [](OpResult result) { return !result.use_empty(); });
    for (const OpResult result : used) {
      OpOperand &next = test.getArgsMutable()[result.getResultNumber()];
      next.set(blend(testMask, next.get(), loop.getBeforeBody()->addArgument(result.getType(), loc)));
    }
    const Value going = both(testMask, test.getCondition());
    test.getConditionMutable().set(any(going));
    test.getArgsMutable().append(going);
    loop.getYieldOp().getResultsMutable().append(bodyMask);
    for (const OpResult result : used)
      loop.getYieldOp().getResultsMutable().append(loop.getAfterArguments()[result.getResultNumber()]);

    builder.setInsertionPoint(loop);
    SmallVector<Value> inits = loop.getInits();
    inits.push_back(mask);
    for (const OpResult result : used)
      inits.push_back(buildZero(builder, loc, result.getType()));
    auto masked = scf::WhileOp::create(builder, loc, test.getArgs().getTypes(), inits);
    masked.getBefore().takeBody(loop.getBefore());
    masked.getAfter().takeBody(loop.getAfter());
    loop.replaceAllUsesWith(masked.getResults().drop_back());
    retire(loop);
  }

  void widen(NearOp near, Value mask) {
    match(near.getInitsMutable(), near.getResults());
    widenVarying(near.getBody()->getArguments());
    near.getMaskMutable().assign(mask);
    const Value inRange = near.getBody()->addArgument(mask.getType(), near.getLoc());
    visit(*near.getBody(), inRange);
    builder.setInsertionPoint(near.getBody()->getTerminator());
    for (auto [next, last] : llvm::zip(near.getBody()->getTerminator()->getOpOperands(), near.getCarried()))
      next.set(blend(inRange, next.get(), last));
  }

  /// A loop with a `break` carries its counter per lane, and the lanes still in it hold the same one.
  void widen(NthOp nth, Value mask) {
    const Value position = nth.getPosition();
    if (isWide(position))
      nth.getPositionMutable().set(
          vector::ReductionOp::create(builder, nth.getLoc(), vector::CombiningKind::MAXSI,
                                      blend(mask, position, splat(nth.getLoc(), position.getType(), 0))));
  }

  /// The analysis knows values by address, so a replaced op's memory must not be reused until the end.
  void retire(Operation *op) {
    op->remove();
    op->dropAllReferences();
    retired.emplace_back(op);
  }

  const Uniformity &uniformity;
  int64_t lanes;
  OpBuilder builder;
  SmallVector<OwningOpRef<Operation *>> retired;
};

bool isMostlyDouble(ParallelLoop loop) {
  int64_t balance = 0;
  loop.walk([&](Operation *op) {
    for (const Type type : op->getResultTypes())
      balance += type.isF64() ? 1 : -static_cast<int>(type.isF32());
  });
  return balance > 0;
}

struct Vectorize : impl::VectorizeBase<Vectorize> {
  using Base::Base;

  void runOnOperation() override {
    if (lanes != 4 && lanes != 8 && lanes != 16) {
      getOperation().emitError("a vector has 4, 8 or 16 lanes");
      return signalPassFailure();
    }
    const Schema schema(getOperation());
    for (ParallelLoop loop : collect<ParallelLoop>(getOperation())) {
      if (loop.lanes() > 1)
        continue;
      const Uniformity asWritten(loop, schema);
      SmallVector<scf::ForOp> divergent = collect<scf::ForOp>(loop);
      llvm::erase_if(divergent, [&](scf::ForOp inner) { return !asWritten.diverges(inner); });
      const int64_t width = std::max<int64_t>(isMostlyDouble(loop) ? lanes / 2 : lanes, kMinLanes);
      if (isFasterScalar(loop, divergent, asWritten, width)) {
        addRemark(loop, "lanes would not pay: the loop at " + lineOf(divergent.front()) +
                            " mostly gathers, and its length varies");
        continue;
      }
      llvm::erase_if(divergent, [&](scf::ForOp inner) { return !asWritten.varies(inner.getInductionVar()); });
      llvm::for_each(divergent, convertToWhile);

      const Uniformity uniformity(loop, schema);
      Widener widener(loop, uniformity, width);
      for (Region &region : loop->getRegions())
        if (!region.empty())
          widener.widenEntry(region.front());
      loop->setAttr("lanes", Builder(loop).getI64IntegerAttr(width));
      addRemark(loop, "vectorized with " + Twine(width) + " lanes");
    }
  }
};

} // namespace
} // namespace mote::transforms
