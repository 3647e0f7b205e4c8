#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Slices.h"
#include "compiler/analysis/Uniformity.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_ORDERWALKS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// A smaller table stays in the second-level cache in any order.
constexpr double kLeastTableEntries = 1 << 18;

bool isInLargeTable(LoadOp load, const Schema &schema) {
  FieldOp field = schema.field(load.getFieldAttr());
  double elements = 0;
  if (GridOp grid = schema.grid(field.getOwnerAttr()))
    elements =
        grid.isSparse() || grid.getExtent() ? kLeastTableEntries : double(llvm::product_of(grid.getShape()));
  else if (ParticlesOp set = schema.set(field.getOwnerAttr()))
    elements = double(set.getCount());
  return elements * double(field.getEntryCount()) >= kLeastTableEntries;
}

/// The particle's vector that a `while` loop compares with what it gathers from a large table, or null.
FlatSymbolRefAttr findGuide(ForParticlesOp loop, const Schema &schema) {
  const Uniformity uniformity(loop, schema);
  for (arith::CmpFOp test : collect<arith::CmpFOp>(loop)) {
    auto walk = test->getParentOfType<scf::WhileOp>();
    if (!walk || !loop->isAncestor(walk))
      continue;
    FlatSymbolRefAttr guide;
    bool gathers = false;
    for (Operation *op : sliceOf(test, loop, [](Value) { return false; })) {
      auto load = dyn_cast<LoadOp>(op);
      if (!load)
        continue;
      FieldOp field = schema.field(load.getFieldAttr());
      if (!isThroughElement(load, schema))
        gathers |= walk->isAncestor(load) && uniformity.varies(load) && isInLargeTable(load, schema);
      else if (isa<FloatType>(load.getType()) && llvm::is_contained({2, 3}, field.getEntryCount()))
        guide = guide ? guide : load.getFieldAttr();
    }
    if (guide && gathers)
      return guide;
  }
  return nullptr;
}

struct OrderWalks : impl::OrderWalksBase<OrderWalks> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    const SmallVector<ForParticlesOp> loops = collect<ForParticlesOp>(getOperation());
    llvm::DenseSet<Attribute> ordered;
    for (NearOp near : collect<NearOp>(getOperation()))
      ordered.insert(schema.ownerOf(near.getFieldAttr()));
    for (ForParticlesOp loop : loops)
      if (loop.getWindows() || !collect<NearOp>(loop).empty())
        ordered.insert(loop.getSetAttr());
    for (ForParticlesOp loop : loops)
      if (const FlatSymbolRefAttr guide =
              ordered.contains(loop.getSetAttr()) ? nullptr : findGuide(loop, schema)) {
        loop->setAttr(kOrderAttribute, guide);
        addRemark(loop, "runs in the spatial order of " + guide.getValue() +
                            ", so that its lanes gather from the same places");
      }
  }
};

} // namespace
} // namespace mote::transforms
