#include "compiler/analysis/Plans.h"

#include "compiler/dialect/Dialect.h"

namespace mote {

mlir::Operation *findPlannedLoop(mlir::Operation *root) {
  mlir::Operation *first = nullptr;
  root->walk([&](ParallelLoop loop) {
    auto particles = llvm::dyn_cast<ForParticlesOp>(*loop);
    if (!first && (loop.lanes() > 1 || (particles && particles.getWindows())))
      first = loop;
  });
  return first;
}

} // namespace mote
