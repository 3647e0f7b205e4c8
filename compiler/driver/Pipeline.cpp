#include "compiler/driver/Pipeline.h"

#include "compiler/lowering/Passes.h"
#include "compiler/transforms/Passes.h"

#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Transforms/Passes.h"

namespace mote {

using namespace transforms;

void addOptimizationPasses(mlir::OpPassManager &passes, const PipelineOptions &options) {
  const auto fold = [&] {
    if (!options.fold)
      return;
    passes.addPass(createFoldConstants({options.strictMath}));
    passes.addPass(createForwardAccesses());
  };

  passes.addPass(createInlineKernels({llvm::to_vector(options.entryPoints)}));
  fold();
  // Loops over a tensor's axes go first, so that what is left of a stencil is one loop per grid axis.
  if (options.fold)
    passes.addPass(createUnrollLoops({/*keepStencils=*/true}));
  fold();
  fold();

  // These add accesses and tests that the passes below should see.
  passes.addPass(createTrackActivity());
  passes.addPass(createGuardLoops());

  if (options.bls && options.fuse) {
    // Transfers that are written as separate loops then get one tile and one pass over it.
    passes.addPass(createFuseLoops({/*beforeBlocking=*/true}));
    fold();
  }
  if (options.bls) {
    // With its checks gone, a stencil loop is nothing but sums, which factoring can replace.
    passes.addPass(createHoistChecks());
    passes.addPass(createBlockLoops());
    if (options.factor && !options.strictMath)
      passes.addPass(createFactorStencils());
    // A GPU does not track which blocks of a dense grid have been written.
    if (!options.gpu)
      passes.addPass(createSweepTouched());
    fold();
    passes.addPass(createMergeStencils());
  }
  if (options.fold)
    passes.addPass(createUnrollLoops());
  // Fusion needs to know which scatters go through tiles, since only those wait until the loop ends.
  if (options.fuse)
    passes.addPass(createFuseLoops());
  fold();

  // For the same reason copies are decided last, and nothing after this may move an access.
  passes.addPass(createKeepCopies());
  if (options.vectorize && !options.gpu)
    passes.addPass(createVectorize({options.lanes}));
}

void addLoweringPasses(mlir::OpPassManager &passes, const PipelineOptions &options) {
  if (options.gpu) {
    passes.addPass(lowering::createLowerToGpu({options.strictMath}));
    passes.addPass(mlir::createCSEPass());
    passes.addPass(lowering::createConvertToNVVM());
    passes.addPass(lowering::createConvertToLLVM());
    passes.addPass(mlir::createReconcileUnrealizedCastsPass());
    return;
  }
  passes.addPass(lowering::createLowerToCpu({options.lanes, options.strictMath}));
  passes.addPass(mlir::createCSEPass());
  passes.addPass(createSplitStrips());
  passes.addPass(lowering::createConvertToLLVM({options.x86 ? options.lanes : 0}));
}

void registerPasses() {
  transforms::registerPasses();
  lowering::registerPasses();
  mlir::registerTransformsPasses();
}

} // namespace mote
