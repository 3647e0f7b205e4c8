#include "compiler/transforms/Fusion.h"

#include "compiler/analysis/Effects.h"
#include "compiler/transforms/ForwardAccesses.h"
#include "compiler/transforms/Utilities.h"

#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace mote::transforms {

SmallVector<Operation *> opsIn(Block::iterator begin, Block::iterator end) {
  return llvm::to_vector(llvm::make_pointer_range(llvm::make_range(begin, end)));
}

static bool isGlobalAccess(Operation *op) {
  auto access = dyn_cast<FieldAccess>(op);
  return access && access.getIndices().empty();
}

/// Counts an own access through an index as one to another element: in the other loop it may be.
static Effects effectsForFusion(ForParticlesOp loop, const Schema &schema) {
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

const char *findFusionObstacle(ForParticlesOp first, ArrayRef<Operation *> between, ForParticlesOp second,
                               const Schema &schema) {
  const Effects before = effectsForFusion(first, schema), after = effectsForFusion(second, schema);
  for (const Effects *effects : {&before, &after})
    if (effects->prints || effects->searches || !effects->resized.empty() ||
        llvm::any_of(effects->counted, [&](FlatSymbolRefAttr owner) { return schema.grid(owner); }))
      return "one of them prints, searches, tests for active cells, or adds or removes elements";
  if (first.getFamily() && second.getFamily() && first.getFamily() != second.getFamily())
    return "they bin the particles differently";
  if (conflict(before, after) || first.getClears() || second.getClears())
    return "one needs what the other does to other elements";

  for (Operation *user : first->getUsers())
    if (second->isAncestor(user) ||
        llvm::any_of(between, [&](Operation *op) { return op->isAncestor(user); }))
      return "a total of the first is used before the second ends";
  for (Operation *op : between) {
    auto clear = dyn_cast<ClearOp>(op);
    if (clear ? !canPutOff(clear.getTargetAttr(), before, after, schema)
              : !isPure(op) && !isGlobalAccess(op) && !isa<CountOp>(op))
      return "a statement between them cannot be moved";
    if (auto count = dyn_cast<CountOp>(op); count && schema.grid(count.getOwnerAttr()))
      return "a statement between them cannot be moved";
  }
  return nullptr;
}

/// Makes the second loop's totals, windows and failures come after the first's.
static void renumber(ForParticlesOp first, ForParticlesOp second) {
  int phases = 1;
  first.walk([&](Operation *op) { phases = std::max(phases, phaseOf(op) + 1); });
  second.walk([&](Operation *op) {
    if (isa<CheckOp, CheckIndexOp, AliveOp>(op))
      op->setAttr(kPhaseAttribute, Builder(op).getI64IntegerAttr(phases + phaseOf(op)));
    else if (auto reduce = dyn_cast<ReduceOp>(op))
      reduce.setTotal(reduce.getTotal() + first.getNumResults());
    else if (auto locate = dyn_cast<LocateOp>(op); locate && first.getWindows())
      locate.setWindow(locate.getWindow() + first.getWindowsAttr().size());
  });
}

ForParticlesOp fuse(ForParticlesOp first, ForParticlesOp second, const Schema &schema) {
  // The fused loop takes the second's place, so the first's globals are read before any store between them.
  for (const LoadOp load : collect<LoadOp>(first))
    if (isGlobalAccess(load))
      load->moveBefore(first);
  llvm::SetVector<Attribute> clears;
  SmallVector<Attribute> windows;
  for (Operation *op : opsIn(std::next(first->getIterator()), second->getIterator()))
    if (auto clear = dyn_cast<ClearOp>(op)) {
      clears.insert(clear.getTargetAttr());
      clear.erase();
    }
  renumber(first, second);

  OpBuilder builder(second);
  const auto types = llvm::to_vector(llvm::concat<Type>(SmallVector<Type>(first.getResultTypes()),
                                                        SmallVector<Type>(second.getResultTypes())));
  auto fused = ForParticlesOp::create(builder, first.getLoc(), types, first.getSetAttr());
  fused.getRegion().takeBody(first.getRegion());
  second.getBody()->getArgument(0).replaceAllUsesWith(fused.getBody()->getArgument(0));
  moveBodyBefore(*second.getBody(), fused.getBody()->getTerminator());
  if (ForParticlesOp keyed = first.getFamily() ? first : second; keyed.getFamily()) {
    for (ForParticlesOp part : {first, second})
      if (part.getWindows())
        llvm::append_range(windows, part.getWindowsAttr());
    fused.getKey().takeBody(keyed.getKey());
    fused.setFamilyAttr(keyed.getFamilyAttr());
    fused.setWindowsAttr(builder.getArrayAttr(windows));
  }
  SmallVector<int32_t> combiners(getCombiners(first));
  llvm::append_range(combiners, getCombiners(second));
  if (!combiners.empty())
    fused->setAttr(kCombinersAttribute, builder.getDenseI32ArrayAttr(combiners));
  if (!clears.empty())
    fused.setClearsAttr(builder.getArrayAttr(clears.getArrayRef()));
  addRemark(fused, "fused with the loop at " + lineOf(second));
  for (const ForParticlesOp part : {first, second})
    for (const StringRef remark : getRemarks(ForParticlesOp(part)))
      addRemark(fused, remark);

  first.replaceAllUsesWith(fused.getResults().take_front(first.getNumResults()));
  second.replaceAllUsesWith(fused.getResults().drop_front(first.getNumResults()));
  first.erase();
  second.erase();
  forwardAccesses(fused, schema);
  return fused;
}

} // namespace mote::transforms
