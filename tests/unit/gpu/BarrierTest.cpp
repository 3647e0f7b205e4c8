// Takes barriers out of a real program's kernels, to show that the emulator would notice a compiler that did.
#include "compiler/dialect/Dialect.h"
#include "compiler/driver/GpuCode.h"
#include "compiler/driver/Jit.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/frontend/irgen/Frontend.h"
#include "runtime/core/Program.h"
#include "runtime/gpu/GpuBackend.h"
#include "runtime/gpu/emulator/Emulator.h"

#include <gmock/gmock.h>

namespace mote {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// A tiled kernel has two barriers: after the fill and before the flush. `dropped` is 0, 1 or neither.
void runMpmWithout(int dropped) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  context.loadAllAvailableDialects();
  auto module = compileToDialect(context, MOTE_EXAMPLES "/mpm88.mote", {{"n_particles=500", "steps=2"}, {}},
                                 llvm::errs());
  auto passes = mlir::PassManager::on<mlir::ModuleOp>(&context);
  const PipelineOptions options{.gpu = true, .entryPoints = {"init", "frame"}};
  addOptimizationPasses(passes, options);
  addLoweringPasses(passes, options);
  ASSERT_TRUE(module && mlir::succeeded(passes.run(*module)));

  int barriers = 0;
  module->walk([&](mlir::Operation *op) {
    if (op->getName().getStringRef().starts_with("nvvm.barrier") && barriers++ % 2 == dropped)
      op->erase();
  });
  ASSERT_GT(barriers, 0);

  const Jit jit(
      generateWithKernels(*module, findTarget({}, {}), GpuTarget(GpuApi::Emulator), /*forRanks=*/false)
          ->emit(llvm::CodeGenFileType::ObjectFile));
  runtime::Program program([&](const std::string &name) { return jit.find(name); },
                           runtime::gpu::startOn(emulator::driver(), findDevice(emulator::driver(), "0", 0)),
                           {});
  program.call("init");
  program.call("frame");
}

TEST(Barriers, AllPresent) { EXPECT_NO_THROW(runMpmWithout(-1)); }

TEST(Barriers, NoneAfterTheFill) {
  EXPECT_THAT([] { runMpmWithout(0); }, ThrowsMessage<std::runtime_error>(HasSubstr("barrier")));
}

TEST(Barriers, NoneBeforeTheFlush) {
  EXPECT_THAT([] { runMpmWithout(1); },
              ThrowsMessage<std::runtime_error>(HasSubstr("no barrier lies between")));
}

} // namespace
} // namespace mote
