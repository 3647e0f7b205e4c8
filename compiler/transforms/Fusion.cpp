#include "compiler/transforms/Fusion.h"

#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Indices.h"
#include "compiler/transforms/ForwardAccesses.h"
#include "compiler/transforms/Utilities.h"

#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace mote::transforms {

static constexpr const char *kNeedsOthers = "one needs what the other does to other elements";

SmallVector<Operation *> opsIn(Block::iterator begin, Block::iterator end) {
  return llvm::to_vector(llvm::make_pointer_range(llvm::make_range(begin, end)));
}

/// Counts an own access through an index as one to another element: in the other loop it may be.
static Effects effectsForFusion(ParallelLoop loop, const Schema &schema) {
  Effects effects = effectsOf(loop, schema);
  loop.walk([&](FieldAccess access) {
    if (access->hasAttr("own") && !isThroughElement(access, schema))
      (isa<LoadOp>(*access) ? effects.otherReads : effects.queuedScatters).insert(columnOf(access));
  });
  return effects;
}

static bool conflict(const Effects &first, const Effects &second) {
  const auto any = [](const Columns &columns, auto test) { return llvm::any_of(columns, test); };
  const Columns secondAccesses = second.accesses();
  const Columns firstAccesses = first.accesses();
  return any(first.ownWrites, [&](ColumnAttr column) { return second.readsOthers(column); }) ||
         any(second.ownWrites, [&](ColumnAttr column) { return first.readsOthers(column); }) ||
         any(first.tileAdds, [&](ColumnAttr column) { return second.reads(column); }) ||
         any(first.queuedScatters, [&](ColumnAttr column) { return secondAccesses.contains(column); }) ||
         any(second.queuedScatters, [&](ColumnAttr column) { return firstAccesses.contains(column); });
}

/// A clear can wait until the tiles are added if nothing before that needs it, and it would wipe nothing new.
static bool canPutOff(FlatSymbolRefAttr grid, const Effects &first, const Effects &second,
                      const Schema &schema) {
  const auto isOfGrid = [&](ColumnAttr column) { return schema.ownerOf(column.getField()) == grid; };
  const auto needsClear = [&](ColumnAttr column) {
    return isOfGrid(column) && (second.reads(column) || second.queuedScatters.contains(column));
  };
  return schema.grid(grid) && !second.tileAdds.empty() && llvm::none_of(first.writes(), isOfGrid) &&
         llvm::none_of(second.accesses(), needsClear);
}

static const char *findObstacle(ForParticlesOp first, ForParticlesOp second) {
  if (first.getFamily() && second.getFamily() && first.getFamily() != second.getFamily())
    return "they bin the particles differently";
  return first.getClears() || second.getClears() ? kNeedsOthers : nullptr;
}

static const char *findObstacle(ForCellsOp first, ForCellsOp second, const Schema &schema) {
  if (first.getTouchedOnly() || second.getTouchedOnly())
    return "one of them skips untouched cells";
  GridOp grid = schema.grid(first.getGridAttr());
  const auto activates = [&](ColumnAttr column) { return schema.gridOf(column.getField()) == grid; };
  const Effects before = effectsForFusion(first, schema);
  if (grid.isSparse() && llvm::any_of(before.queuedScatters, activates))
    return kNeedsOthers;
  // The second's inner loops have been guarded only against failures of its own.
  const auto mayNotEnd = [](Operation *op) {
    return isa<scf::WhileOp>(op) || (isa<scf::ForOp>(op) && !constantTrips(cast<scf::ForOp>(op)));
  };
  if (before.mayFail && collect<AliveOp>(second).empty() &&
      llvm::any_of(collect<Operation *>(second), mayNotEnd))
    return "the second might not end after a failure of the first";
  return nullptr;
}

bool visitSameElements(ParallelLoop first, ParallelLoop second) {
  const auto ownerOf = [](ParallelLoop loop) -> Attribute {
    if (auto particles = dyn_cast<ForParticlesOp>(*loop))
      return particles.getSetAttr();
    return isa<ForCellsOp>(*loop) ? cast<ForCellsOp>(*loop).getGridAttr() : nullptr;
  };
  return first && second && ownerOf(first) && ownerOf(first) == ownerOf(second);
}

const char *findFusionObstacle(ParallelLoop first, ArrayRef<Operation *> between, ParallelLoop second,
                               const Schema &schema) {
  const Effects before = effectsForFusion(first, schema), after = effectsForFusion(second, schema);
  for (const Effects *effects : {&before, &after})
    if (effects->prints || effects->searches || !effects->resized.empty() ||
        llvm::any_of(effects->counted, [&](FlatSymbolRefAttr owner) { return schema.grid(owner); }))
      return "one of them prints, searches, tests for active cells, or adds or removes elements";
  if (const char *obstacle = isa<ForCellsOp>(*first)
                                 ? findObstacle(cast<ForCellsOp>(*first), cast<ForCellsOp>(*second), schema)
                                 : findObstacle(cast<ForParticlesOp>(*first), cast<ForParticlesOp>(*second)))
    return obstacle;
  if (conflict(before, after))
    return kNeedsOthers;

  for (Operation *user : first->getUsers())
    if (second->isAncestor(user) ||
        llvm::any_of(between, [&](Operation *op) { return op->isAncestor(user); }))
      return "a total of the first is used before the second ends";
  for (Operation *op : between) {
    auto clear = dyn_cast<ClearOp>(op);
    if (clear ? !canPutOff(clear.getTargetAttr(), before, after, schema)
              : !isPure(op) && !isGlobalAccess(op) && !isa<CountOp, scf::ConditionOp>(op))
      return "a statement between them cannot be moved";
    if (auto count = dyn_cast<CountOp>(op); count && schema.grid(count.getOwnerAttr()))
      return "a statement between them cannot be moved";
  }
  return nullptr;
}

/// Makes the second loop's totals and failures come after the first's.
static void renumber(ParallelLoop first, ParallelLoop second) {
  int phases = 1;
  first.walk([&](Operation *op) { phases = std::max(phases, phaseOf(op) + 1); });
  second.walk([&](Operation *op) {
    if (isa<CheckOp, CheckIndexOp, AliveOp>(op))
      op->setAttr(kPhaseAttribute, Builder(op).getI64IntegerAttr(phases + phaseOf(op)));
    else if (auto reduce = dyn_cast<ReduceOp>(op))
      reduce.setTotal(reduce.getTotal() + first->getNumResults());
  });
}

/// A loop without a body, with both loops' windows and the clears between them.
static ForParticlesOp joinPlans(ForParticlesOp first, ForParticlesOp second, TypeRange totals) {
  llvm::SetVector<Attribute> clears;
  for (Operation *op : opsIn(std::next(first->getIterator()), second->getIterator()))
    if (auto clear = dyn_cast<ClearOp>(op)) {
      clears.insert(clear.getTargetAttr());
      clear.erase();
    }
  OpBuilder builder(second);
  auto fused = ForParticlesOp::create(builder, first.getLoc(), totals, first.getSetAttr());
  if (!clears.empty())
    fused.setClearsAttr(builder.getArrayAttr(clears.getArrayRef()));
  if (ForParticlesOp keyed = first.getFamily() ? first : second; keyed.getFamily()) {
    SmallVector<Attribute> windows;
    for (ForParticlesOp part : {first, second}) {
      part.walk([&](LocateOp locate) { locate.setWindow(locate.getWindow() + windows.size()); });
      if (part.getWindows())
        llvm::append_range(windows, part.getWindowsAttr());
    }
    fused.getKey().takeBody(keyed.getKey());
    fused.setFamilyAttr(keyed.getFamilyAttr());
    fused.setWindowsAttr(builder.getArrayAttr(windows));
  }
  return fused;
}

ParallelLoop fuse(ParallelLoop first, ParallelLoop second, const Schema &schema) {
  // The fused loop takes the second's place, so the first's globals are read before any store between them.
  hoistGlobalLoads(first);
  renumber(first, second);

  OpBuilder builder(second);
  SmallVector<Type> types(first->getResultTypes());
  llvm::append_range(types, second->getResultTypes());
  auto cells = dyn_cast<ForCellsOp>(*first);
  ParallelLoop fused =
      cells ? ParallelLoop(ForCellsOp::create(builder, first.getLoc(), types, cells.getGridAttr(), nullptr))
            : ParallelLoop(joinPlans(cast<ForParticlesOp>(*first), cast<ForParticlesOp>(*second), types));
  fused->getRegion(0).takeBody(first->getRegion(0));
  for (auto [old, index] : llvm::zip(second.element(), fused.element()))
    old.replaceAllUsesWith(index);
  moveBodyBefore(second.body(), fused.body().getTerminator());
  SmallVector<int32_t> combiners(getCombiners(first));
  llvm::append_range(combiners, getCombiners(second));
  if (!combiners.empty())
    fused->setAttr(kCombinersAttribute, builder.getDenseI32ArrayAttr(combiners));
  if (second->hasAttr(kUnreportedAttribute) && first->hasAttr(kUnreportedAttribute))
    fused->setAttr(kUnreportedAttribute, builder.getUnitAttr());
  addRemark(fused, "fused with the loop at " + lineOf(second));
  for (const ParallelLoop part : {first, second})
    for (const StringRef remark : getRemarks(part))
      addRemark(fused, remark);

  first->replaceAllUsesWith(fused->getResults().take_front(first->getNumResults()));
  second->replaceAllUsesWith(fused->getResults().drop_front(first->getNumResults()));
  first->erase();
  second->erase();
  forwardAccesses(fused, schema);
  return fused;
}

} // namespace mote::transforms
