#include "compiler/analysis/Effects.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote {

Columns Effects::writes() const {
  Columns all = ownWrites;
  all.set_union(tileAdds);
  all.set_union(queuedScatters);
  all.set_union(wiped);
  return all;
}

Columns Effects::accesses() const {
  Columns all = writes();
  for (const Columns *part : {&ownReads, &otherReads, &tileReads, &neighbourReads})
    all.set_union(*part);
  return all;
}

bool isThroughElement(FieldAccess access, const Schema &schema) {
  auto loop = access->getParentOfType<ParallelLoop>();
  if (!loop)
    return false;
  Region &region =
      loop->getRegion(0).isAncestor(access->getParentRegion()) ? loop->getRegion(0) : loop->getRegion(1);
  if (!llvm::equal(access.getIndices(), region.getArguments().take_front(loop.element().size())))
    return false;
  const FlatSymbolRefAttr owner = schema.ownerOf(access.getFieldAttr());
  if (auto particles = dyn_cast<ForParticlesOp>(*loop))
    return particles.getSetAttr() == owner;
  auto cells = dyn_cast<ForCellsOp>(*loop);
  return cells && cells.getGridAttr() == owner;
}

NearOp searchThatFinds(FieldAccess access, const Schema &schema) {
  if (access.getIndices().size() != 1 || access->hasAttr("own") || !access->getParentOfType<ParallelLoop>())
    return nullptr;
  auto id = dyn_cast<BlockArgument>(access.getIndices().front());
  auto near = id ? dyn_cast<NearOp>(id.getOwner()->getParentOp()) : nullptr;
  const bool matches = near && id == near.getNeighbour() &&
                       schema.ownerOf(near.getFieldAttr()) == schema.ownerOf(access.getFieldAttr());
  return matches ? near : nullptr;
}

namespace {

/// There is a `note` for each op of the dialect, so that a new one does not compile without its own.
class EffectFinder {
public:
  explicit EffectFinder(const Schema &schema) : schema(schema) {}

  void visit(Operation *root) {
    root->walk([&](Operation *op) {
      llvm::TypeSwitch<Operation *>(op)
          .Case<func::CallOp,
#define GET_OP_LIST
#include "compiler/dialect/Ops.cpp.inc"
                >([&](auto known) { this->note(known); });
    });
  }

  Effects effects;

private:
  /// Tile ops act through the `mote.locate` of their node.
  template <class Op>
    requires llvm::is_one_of<Op, ParticlesOp, GridOp, FieldOp, ForCellsOp, ForBoxOp, YieldOp, ReduceOp,
                             PickOp, ToIntOp, RandomOp, AbsentOp, TileLoadOp, TileAddOp, GatherOp, ScatterOp,
                             AliveOp, StageOp, ArrayLoadOp, ArrayStoreOp, DerivativeOp, FollowOp, RuledOp,
                             RuledStepOp, KeptTotalOp>::value
  void note(Op) {}

  void note(LoadOp load) {
    Columns &others = searchThatFinds(load, schema) ? effects.neighbourReads : effects.otherReads;
    (load.getOwn() ? effects.ownReads : others).insert(columnOf(load));
  }
  void note(StoreOp store) {
    (store.getOwn() ? effects.ownWrites : effects.queuedScatters).insert(columnOf(store));
  }
  void note(AccumulateOp add) { effects.queuedScatters.insert(columnOf(add)); }
  void note(LocateOp locate) {
    for (const TileAttr tile : windowOf(locate).getTiles())
      (tile.getAdds() ? effects.tileAdds : effects.tileReads).insert_range(tile.getColumns());
  }
  void note(NearOp near) {
    effects.searches = effects.mayFail = true;
    effects.neighbourReads.insert_range(schema.columnsOf(near.getFieldAttr()));
  }

  void note(EmitOp emit) { effects.resized.push_back(emit.getSetAttr()); }
  void note(RemoveOp remove) { effects.resized.push_back(remove.getOwnerAttr()); }
  void note(ExistsOp exists) { effects.counted.push_back(exists.getOwnerAttr()); }
  void note(CountOp count) { effects.counted.push_back(count.getOwnerAttr()); }
  void note(NthOp nth) { effects.counted.push_back(nth.getOwnerAttr()); }

  void note(PrintOp) { effects.prints = true; }
  void note(CheckOp) { effects.mayFail = true; }
  void note(CheckIndexOp) { effects.mayFail = true; }

  void wipe(FlatSymbolRefAttr target) {
    effects.wiped.insert_range(schema.columnsOf(target));
    if (GridOp grid = schema.grid(target); schema.set(target) || (grid && grid.isSparse()))
      effects.resized.push_back(target);
  }
  void note(ClearOp clear) { wipe(clear.getTargetAttr()); }
  void note(ForParticlesOp loop) {
    if (loop.getClears())
      for (const auto grid : loop.getClearsAttr().getAsRange<FlatSymbolRefAttr>())
        wipe(grid);
  }
  void note(CopyOp copy) {
    effects.otherReads.insert_range(schema.columnsOf(copy.getSourceAttr()));
    wipe(copy.getTargetAttr());
  }
  void note(LoadFileOp load) {
    effects.mayFail = true;
    wipe(load.getOwnerAttr());
  }
  void note(LoadDistanceOp load) {
    effects.mayFail = true;
    wipe(load.getFieldAttr());
  }
  void note(ResizeOp resize) {
    effects.mayFail = true;
    effects.resized.push_back(resize.getGridAttr());
    effects.wiped.insert_range(schema.columnsOf(resize.getGridAttr()));
    wipe(schema.grid(resize.getGridAttr()).getExtentAttr());
  }
  void note(RecordOp) { effects.prints = true; }
  void note(SaveFileOp save) {
    effects.mayFail = true;
    effects.otherReads.insert_range(schema.columnsOf(save.getOwnerAttr()));
  }
  void note(DifferentiateOp op) {
    for (const ArrayAttr names : {op.getWrt(), op.getOf()})
      for (const auto name : names.getAsRange<FlatSymbolRefAttr>()) {
        effects.otherReads.insert_range(schema.columnsOf(op.getPartner(name)));
        wipe(op.getPartner(name));
      }
  }
  void noteKept(ArrayAttr kept, bool isRestored) {
    for (const Attribute item : kept)
      if (const auto column = dyn_cast<ColumnAttr>(item))
        (isRestored ? effects.wiped : effects.otherReads).insert(column);
      else
        (isRestored ? effects.resized : effects.counted).push_back(cast<FlatSymbolRefAttr>(item));
  }
  void note(PushOp push) { noteKept(push.getKept(), /*isRestored=*/false); }
  void note(PopOp pop) { noteKept(pop.getKept(), /*isRestored=*/true); }
  void note(ScheduleOp schedule) {
    for (const bool isRestored : {false, true}) {
      for (const auto state : schedule.getStates().getAsRange<ArrayAttr>())
        noteKept(state, isRestored);
      noteKept(schedule.getAdjoints(), isRestored);
      noteKept(schedule.getSeeds(), isRestored);
    }
  }
  void note(func::CallOp call) {
    if (called.insert(call.getCalleeAttr()).second)
      visit(SymbolTable::lookupNearestSymbolFrom(call, call.getCalleeAttr()));
  }

  const Schema &schema;
  llvm::DenseSet<Attribute> called;
};

} // namespace

Effects effectsOf(Operation *op, const Schema &schema) {
  EffectFinder finder(schema);
  finder.visit(op);
  return std::move(finder.effects);
}

} // namespace mote
