#include "compiler/analysis/ZeroCells.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_SWEEPTOUCHED
#include "compiler/transforms/Passes.h.inc"

namespace {

struct SweepTouched : impl::SweepTouchedBase<SweepTouched> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    getOperation().walk([&](ForCellsOp loop) {
      if (schema.grid(loop.getGridAttr()).isSparse())
        return;
      Operation *effect = findEffectOnZeroCell(loop, schema);
      loop.setTouchedOnly(!effect);
      addRemark(loop, effect ? "sweeps the whole grid: " + lineOf(effect) + " may act on a cell that is zero"
                             : "sweeps only the blocks written since the grid was cleared");
    });
  }
};

} // namespace
} // namespace mote::transforms
