#include "compiler/analysis/ZeroCells.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_SWEEPTOUCHED
#include "compiler/transforms/Passes.h.inc"

namespace {

/// The grids that the loop uses at its own index, as when mass and momentum are kept apart. Each that is
/// taken to be zero adds its touched cells to the sweep, so those that make no difference are left out.
SmallVector<Attribute> chooseOthers(ForCellsOp loop, const Schema &schema) {
  llvm::SetVector<Attribute> used;
  loop.walk([&](FieldAccess access) {
    const FlatSymbolRefAttr owner = schema.ownerOf(access.getFieldAttr());
    if (owner != loop.getGridAttr() && isSameCell(loop, owner, access.getIndices(), schema))
      used.insert(owner);
  });
  SmallVector<Attribute> others(used.getArrayRef());
  for (const Attribute other : used) {
    SmallVector<Attribute> fewer = others;
    llvm::erase(fewer, other);
    if (!findEffectOnZeroCell(loop, fewer, schema))
      others = fewer;
  }
  return others;
}

struct SweepTouched : impl::SweepTouchedBase<SweepTouched> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    getOperation().walk([&](ForCellsOp loop) {
      if (schema.grid(loop.getGridAttr()).isSparse())
        return;
      const SmallVector<Attribute> others = chooseOthers(loop, schema);
      Operation *effect = findEffectOnZeroCell(loop, others, schema);
      if (!effect && !others.empty())
        loop->setAttr(kSweptWithAttribute, ArrayAttr::get(&getContext(), others));
      loop.setTouchedOnly(!effect);
      addRemark(loop, effect ? "sweeps the whole grid: " + lineOf(effect) + " may act on a cell that is zero"
                             : "sweeps only the blocks written since the grid was cleared");
    });
  }
};

} // namespace
} // namespace mote::transforms
