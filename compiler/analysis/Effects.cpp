#include "compiler/analysis/Effects.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote {

Columns Effects::writes() const {
  Columns all = ownWrites;
  all.set_union(tileAdds);
  all.set_union(queuedScatters);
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

NearOp neighbourLoopOf(LoadOp load, const Schema &schema) {
  if (load.getIndices().size() != 1 || load.getOwn() || !load->getParentOfType<ParallelLoop>())
    return nullptr;
  auto id = dyn_cast<BlockArgument>(load.getIndices().front());
  auto near = id ? dyn_cast<NearOp>(id.getOwner()->getParentOp()) : nullptr;
  const bool matches = near && id == near.getNeighbour() &&
                       schema.ownerOf(near.getFieldAttr()) == schema.ownerOf(load.getFieldAttr());
  return matches ? near : nullptr;
}

Effects effectsOf(Operation *op, const Schema &schema) {
  Effects effects;
  op->walk([&](Operation *inner) {
    llvm::TypeSwitch<Operation *>(inner)
        .Case([&](LoadOp load) {
          Columns &others = neighbourLoopOf(load, schema) ? effects.neighbourReads : effects.otherReads;
          (load.getOwn() ? effects.ownReads : others).insert(columnOf(load));
        })
        .Case([&](StoreOp store) {
          (store.getOwn() ? effects.ownWrites : effects.queuedScatters).insert(columnOf(store));
        })
        .Case([&](AccumulateOp add) { effects.queuedScatters.insert(columnOf(add)); })
        .Case([&](LocateOp locate) {
          for (const TileAttr tile : windowOf(locate).getTiles())
            (tile.getAdds() ? effects.tileAdds : effects.tileReads).insert_range(tile.getColumns());
        })
        .Case([&](NearOp near) {
          effects.searches = effects.mayFail = true;
          for (unsigned axis = 0; axis < near.getAt().size(); ++axis)
            effects.neighbourReads.insert(ColumnAttr::get(op->getContext(), near.getFieldAttr(), axis));
        })
        .Case([&](EmitOp emit) { effects.resized.push_back(emit.getSetAttr()); })
        .Case([&](RemoveOp remove) { effects.resized.push_back(remove.getOwnerAttr()); })
        .Case<ExistsOp, CountOp, NthOp>([&](auto query) { effects.counted.push_back(query.getOwnerAttr()); })
        .Case([&](SaveFileOp save) {
          for (FieldOp field : schema.fieldsOf(save.getOwnerAttr()))
            for (int64_t entry = 0; entry < field.getEntryCount(); ++entry)
              effects.otherReads.insert(
                  ColumnAttr::get(op->getContext(), FlatSymbolRefAttr::get(field), entry));
        })
        .Case([&](PrintOp) { effects.prints = true; })
        .Case<CheckOp, CheckIndexOp>([&](auto) { effects.mayFail = true; });
  });
  return effects;
}

} // namespace mote
