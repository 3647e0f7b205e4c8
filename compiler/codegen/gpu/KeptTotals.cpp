#include "compiler/codegen/gpu/KeptTotals.h"

#include "compiler/codegen/common/MemoryPlan.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace mote::codegen {
namespace {

bool isArithmetic(Operation *op) {
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) && isPure(op);
}

bool combines(Operation *op, Combiner combiner) {
  switch (combiner) {
  case Combiner::Add:
    return isa<arith::AddFOp, arith::AddIOp>(op);
  case Combiner::Min:
    return isa<arith::MinimumFOp, arith::MinSIOp>(op);
  case Combiner::Max:
    return isa<arith::MaximumFOp, arith::MaxSIOp>(op);
  case Combiner::Or:
    return isa<arith::OrIOp>(op);
  case Combiner::And:
    return isa<arith::AndIOp>(op);
  default:
    return false;
  }
}

/// Has the device combine a total with a constant, or with a global, and store that in the global, if serial
/// code does just that next. The total then stands for the result.
void keepInGlobal(OpResult total, Combiner combiner, MutableArrayRef<KeptTotal> kept) {
  Operation *const sum = total.hasOneUse() ? *total.user_begin() : nullptr;
  if (!sum || !combines(sum, combiner) || total.getType().isInteger(1))
    return;
  const Value base = sum->getOperand(sum->getOperand(0) == total);
  Operation *op = total.getOwner()->getNextNode();
  while (isArithmetic(op) ||
         (isGlobalAccess(op) && !(isa<StoreOp>(op) && cast<StoreOp>(op).getValue() == sum->getResult(0))))
    op = op->getNextNode();
  if (!isGlobalAccess(op))
    return;
  const ColumnAttr global = columnOf(cast<FieldAccess>(op));
  bool continues = false;
  for (Operation *between = total.getOwner()->getNextNode(); between != op; between = between->getNextNode())
    if (isGlobalAccess(between) && columnOf(cast<FieldAccess>(between)) == global) {
      continues = between == base.getDefiningOp() && base.hasOneUse();
      if (!continues)
        return;
    }
  Attribute start;
  if ((!continues && !matchPattern(base, m_Constant(&start))) ||
      llvm::is_contained(llvm::map_range(kept, std::mem_fn(&KeptTotal::global)), global))
    return;

  KeptTotal &ours = kept[total.getResultNumber()];
  ours.global = global;
  ours.place.continues = continues;
  ours.place.start = continues ? 0 : bitsOf(start);
  op->erase();
  sum->getResult(0).replaceAllUsesWith(total);
  sum->erase();
  if (continues)
    base.getDefiningOp()->erase();
}

/// Whether nobody could tell that a loop has run after a check that failed, on whatever values.
bool isHarmless(ParallelLoop loop, const Schema &schema) {
  const Effects effects = effectsOf(loop, schema);
  const auto mayRunLong = [](Operation *op) {
    auto counted = dyn_cast<scf::ForOp>(op);
    return WalkResult(
        success(!isa<scf::WhileOp, ForBoxOp>(op) && (!counted || counted.getStaticTripCount())));
  };
  return !effects.mayFail && !effects.prints && !effects.searches && effects.resized.empty() &&
         !loop->walk(mayRunLong).wasInterrupted();
}

/// A check, perhaps behind a branch that works out its message.
bool isCheck(Operation *op) {
  return op->getNumResults() == 0 &&
         !op->walk([](Operation *inner) {
              return WalkResult(success(isa<CheckOp, scf::IfOp, scf::YieldOp>(inner) || isArithmetic(inner)));
            }).wasInterrupted();
}

/// Carries what depends on totals down one block of serial code, until something else needs it.
class Postponer {
public:
  Postponer(const KeptTotals &totals, const Schema &schema) : totals(totals), schema(schema) {}

  void run(Block &block) {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      const bool depends = usesPending(op), isLast = op == &block.back();
      if (!isLast && (isArithmetic(op) ? depends : isCheck(op) && (depends || holdsCheck))) {
        holdsCheck |= !isArithmetic(op);
        pending.insert(op);
        continue;
      }
      auto loop = dyn_cast<ParallelLoop>(op);
      if (isLast || (depends && (!loop || hostNeedsPending(loop))) || (holdsCheck && !mayPassCheck(op)))
        settleBefore(op);
      if (loop)
        enter(loop);
    }
  }

private:
  bool isPending(Value value) const { return pending.contains(value.getDefiningOp()); }
  bool hasPendingOperand(Operation *op) const {
    return llvm::any_of(op->getOperands(), [&](Value operand) { return isPending(operand); });
  }
  bool usesPending(Operation *op) const {
    return !pending.empty() && op->walk([&](Operation *inner) {
                                   return WalkResult(failure(hasPendingOperand(inner)));
                                 }).wasInterrupted();
  }

  /// The host sizes a loop, and readies its searches.
  bool hostNeedsPending(ParallelLoop loop) const {
    return hasPendingOperand(loop) || llvm::any_of(collect<NearOp>(loop), [&](NearOp near) {
             return llvm::any_of(near.getPeriod(), [&](Value length) { return isPending(length); });
           });
  }

  bool mayPassCheck(Operation *op) const {
    if (auto loop = dyn_cast<ParallelLoop>(op))
      return isHarmless(loop, schema);
    return isArithmetic(op) || isa<ClearOp, CopyOp>(op) || (isa<LoadOp>(op) && isGlobalAccess(op));
  }

  void settleBefore(Operation *op) {
    for (Operation *held : llvm::reverse(pending))
      if (held->getNumResults() > 0 && held->use_empty())
        held->erase();
      else
        held->moveBefore(std::exchange(op, held));
    pending.clear();
    holdsCheck = false;
  }

  /// Gives each region of the loop its own copy of what it uses, and adds the loop's totals.
  void enter(ParallelLoop loop) {
    for (Region &region : loop->getRegions()) {
      if (region.empty())
        continue;
      llvm::SetVector<Value> used;
      getUsedValuesDefinedAbove(region, used);
      for (size_t next = 0; next < used.size(); ++next)
        if (isPending(used[next]))
          used.insert_range(used[next].getDefiningOp()->getOperands());
      OpBuilder builder = OpBuilder::atBlockBegin(&region.front());
      for (Operation *held : pending)
        if (llvm::any_of(held->getResults(), [&](Value result) { return used.contains(result); }))
          builder.clone(*held, copies);
      for (const auto [original, copy] : copies.getValueMap())
        replaceAllUsesInRegionWith(original, copy, region);
      copies.clear();
    }
    OpBuilder builder(loop->getNextNode());
    for (auto [total, kept] : llvm::zip(loop->getResults(), totals.byLoop.at(loop))) {
      auto read = KeptTotalOp::create(builder, loop.getLoc(), total.getType(), kept.place.slot);
      total.replaceAllUsesWith(read);
      pending.insert(read);
    }
  }

  const KeptTotals &totals;
  const Schema &schema;
  llvm::SetVector<Operation *> pending;
  IRMapping copies;
  bool holdsCheck = false;
};

} // namespace

KeptTotals keepTotals(ModuleOp module, const Schema &schema, bool areNeededAtOnce) {
  // The runtime copies globals to a gradient's tape without asking.
  const bool keepsGlobals =
      !areNeededAtOnce && collect<PushOp>(module).empty() && collect<ScheduleOp>(module).empty();
  KeptTotals totals;
  llvm::SetVector<Block *> blocks;
  for (int slot = 0; ParallelLoop loop : collect<ParallelLoop>(module)) {
    SmallVector<KeptTotal> &kept = totals.byLoop[loop];
    for (size_t number = 0; number < loop->getNumResults(); ++number)
      kept.push_back({{.slot = slot++}});
    for (auto [total, combiner] : llvm::zip(loop->getResults(), getCombiners(loop))) {
      if (keepsGlobals)
        keepInGlobal(total, Combiner(combiner), kept);
      if (const ColumnAttr global = kept[total.getResultNumber()].global)
        totals.globals.insert(global);
      if (!areNeededAtOnce)
        blocks.insert(loop->getBlock());
    }
  }
  for (Block *block : blocks)
    Postponer(totals, schema).run(*block);
  return totals;
}

} // namespace mote::codegen
