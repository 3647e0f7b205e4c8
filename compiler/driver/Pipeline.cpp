#include "compiler/driver/Pipeline.h"

#include "compiler/codegen/common/Passes.h"
#include "compiler/driver/Expect.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/instrumentation/Passes.h"

#include "compiler/transforms/derivatives/Passes.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "mlir/Transforms/Passes.h"

#include <filesystem>
#include <mutex>

namespace mote {

using namespace instrumentation;
using namespace transforms;

static void addUsersPasses(mlir::OpPassManager &passes, const PipelineOptions &options, PassPoint point) {
  const AddedPasses &added = options.added;
  if (added.pipeline.empty() || added.point != point)
    return;
  mote::registerPasses();
  std::string problem;
  if (llvm::raw_string_ostream out(problem);
      mlir::failed(mlir::parsePassPipeline(added.pipeline, passes, out)))
    throw std::invalid_argument("cannot add `" + added.pipeline +
                                "`: " + llvm::StringRef(problem).trim().str());
  passes.addPass(createVerifyLoops({/*hasCopies=*/point == PassPoint::Vectorized, options.gpu}));
}

/// These see the program as written, so what they add means the same with any set of optimizations.
static void addInstrumentation(mlir::OpPassManager &passes, const PipelineOptions &options) {
  if (options.checkFinite)
    passes.addPass(createCheckFinite());
  if (options.watch >= Watch::Loops)
    passes.addPass(createCountLoops());
  if (options.watch >= Watch::WithoutSaves)
    passes.addPass(createDropSaves());
  if (options.watch >= Watch::Perturbed)
    passes.addPass(createPerturbFloats());
}

void addOptimizationPasses(mlir::OpPassManager &passes, const PipelineOptions &options) {
  const auto fold = [&] {
    if (!options.fold)
      return;
    passes.addPass(createFoldConstants());
    passes.addPass(createForwardAccesses());
  };

  passes.addPass(createInlineKernels({llvm::to_vector(options.entryPoints)}));
  addInstrumentation(passes, options);
  passes.addPass(derivatives::createPrepareDerivatives());
  fold();
  // Loops over a tensor's axes go first, so that what is left of a stencil is one loop per grid axis.
  if (options.fold)
    passes.addPass(createUnrollLoops({/*keepStencils=*/true}));
  fold();
  // Forwarding comes last in a round, and the stores that it has just forwarded may be constants.
  fold();
  // Stencils are still rolled, so the loops that this makes get every pass below.
  passes.addPass(derivatives::createDifferentiate({options.checkFinite, options.fold}));
  addUsersPasses(passes, options, PassPoint::Folded);

  // These add accesses and tests that the passes below should see.
  passes.addPass(createCheckUnique());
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
  addUsersPasses(passes, options, PassPoint::Fused);

  // For the same reason copies are decided last, and nothing after this may move an access past a change to
  // its column.
  passes.addPass(createKeepCopies({options.gpu}));
  if (options.fold)
    passes.addPass(createDelayValues());
  if (options.fold && !options.gpu)
    passes.addPass(createNarrowSearches());
  if (options.vectorize && !options.gpu) {
    passes.addPass(createOrderWalks());
    passes.addPass(createPackGathers());
    passes.addPass(createVectorize({options.lanes}));
  }
  addUsersPasses(passes, options, PassPoint::Vectorized);
  if (options.watch >= Watch::Loops)
    passes.addPass(createReportLoops());
  // Its loops are part of the one before them, so they go in ahead of that one's report.
  if (options.gpu)
    passes.addPass(createWidenSums());
}

void addLoweringPasses(mlir::OpPassManager &passes, const PipelineOptions &options) {
  // Only once equal products have been merged can a fused multiply-add leave each with one value.
  const bool strictMath = options.strictMath || !options.fold;
  const auto rollAndMerge = [&] {
    if (options.fold)
      passes.addPass(codegen::createRollRepeats());
    passes.addPass(mlir::createCSEPass());
    passes.addPass(codegen::createFuseProducts());
  };
  if (options.gpu) {
    passes.addPass(codegen::createLowerToGpu({strictMath, options.forRanks, options.sharedBytes,
                                              options.gpuPlan.sumsInWarps, options.gpuPlan.threads,
                                              options.gpuPlan.binDoublings}));
    rollAndMerge();
    passes.addPass(codegen::createConvertToNVVM());
    passes.addPass(codegen::createConvertToLLVM());
    passes.addPass(mlir::createReconcileUnrealizedCastsPass());
    return;
  }
  passes.addPass(
      codegen::createLowerToCpu({options.lanes, strictMath, /*chainSweeps=*/options.fuse, options.forRanks}));
  rollAndMerge();
  passes.addPass(createSplitStrips());
  passes.addPass(codegen::createConvertToLLVM({options.x86 ? options.lanes : 0}));
}

void registerPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    transforms::registerPasses();
    derivatives::registerPasses();
    instrumentation::registerPasses();
    codegen::registerPasses();
    mlir::registerTransformsPasses();
  });
}

void loadPassPlugin(const std::string &path) {
  // A name without a folder would be looked for among the system's libraries.
  expect(mlir::PassPlugin::load(std::filesystem::absolute(path)), "cannot load the pass plugin " + path)
      .registerPassRegistryCallbacks();
}

} // namespace mote
