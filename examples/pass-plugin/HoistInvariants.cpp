// A pass that computes once, before a parallel loop, what is the same for all its elements. In
// `for p in dust { p.v += dt * sin(omega * time) }`, that is everything but the last addition.
#include "compiler/analysis/Slices.h"
#include "compiler/dialect/Dialect.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;
using namespace mote;

namespace {

/// A pure op cannot fail, so it may leave a branch too. Only serial code writes a global, which is a field
/// with no indices.
bool mayRunEarly(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return load.getIndices().empty();
  return isPure(op) && op->getNumRegions() == 0 && !op->hasTrait<OpTrait::IsTerminator>();
}

void hoistInvariants(ParallelLoop loop) {
  if (loop.lanes() > 1)
    return addRemark(loop, "nothing is hoisted: the loop is already vectorized");
  int moved = 0;
  // An op comes after its operands, so one visit moves a whole expression.
  for (Operation *op : collect<Operation *>(loop))
    if (mayRunEarly(op) &&
        llvm::none_of(op->getOperands(), [&](Value value) { return isDefinedIn(value, loop); })) {
      op->moveBefore(loop);
      ++moved;
    }
  if (moved > 0)
    addRemark(loop, "computes " + Twine(moved) + " values once, before the loop");
}

struct HoistInvariants : PassWrapper<HoistInvariants, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HoistInvariants)

  StringRef getArgument() const override { return "hoist-invariants"; }
  StringRef getDescription() const override { return "Move what no element changes out of parallel loops"; }
  void runOnOperation() override { llvm::for_each(collect<ParallelLoop>(getOperation()), hoistInvariants); }
};

} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "HoistInvariants", "1", [] { PassRegistration<HoistInvariants>(); }};
}
