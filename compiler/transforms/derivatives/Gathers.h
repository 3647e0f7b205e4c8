// The adjoint of a read through another element is a scatter. Where the elements that read one can be found
// from it, the scatter becomes a gather, which is many times as fast.
#pragma once

#include "compiler/transforms/derivatives/Code.h"

namespace mote::derivatives {

/// The hidden columns in which an adjoint loop leaves values for the loops that follow it.
class Handover {
public:
  explicit Handover(Context &context) : context(context) {}
  ColumnAttr take(FlatSymbolRefAttr owner, Type type) {
    return context.hiddenColumn(owner, "share " + llvm::Twine(taken[{owner, type}]++), type);
  }

private:
  Context &context;
  llvm::DenseMap<std::pair<mlir::Attribute, Type>, unsigned> taken;
};

/// Moves what a search scatters to its neighbours into a loop over those, which searches for the particles
/// that found them. Does nothing unless that is the same search with the roles swapped.
void swapRoles(ForParticlesOp loop, NearOp near, Handover &handover, Context &context);

/// Does all that it can for one loop. Then no column of it has both a scatter and another kind of write.
void turnScattersIntoGathers(ParallelLoop loop, Context &context);

} // namespace mote::derivatives
