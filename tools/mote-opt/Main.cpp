// Runs passes on the `mote` dialect, one at a time or as the whole pipeline.
#include "compiler/dialect/Dialect.h"
#include "compiler/driver/Pipeline.h"

#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

namespace {

struct Flags : mlir::PassPipelineOptions<Flags> {
  Option<int> lanes{*this, "lanes", llvm::cl::desc("The f32 lanes of a vector"), llvm::cl::init(8)};
  Option<bool> gpu{*this, "gpu", llvm::cl::desc("Compile for a GPU")};
};

void registerPipeline(llvm::StringRef name, llvm::StringRef description,
                      void (*add)(mlir::OpPassManager &, const mote::PipelineOptions &)) {
  const mlir::PassPipelineRegistration<Flags> registration(
      name, description, [add](mlir::OpPassManager &passes, const Flags &flags) {
        add(passes, {.lanes = flags.lanes, .gpu = flags.gpu});
      });
}

} // namespace

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mote::registerDialects(registry);
  mote::registerPasses();
  registerPipeline("mote-optimize", "All passes on the mote dialect, in order", mote::addOptimizationPasses);
  registerPipeline("mote-lower", "From optimized IR to the LLVM dialect", mote::addLoweringPasses);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Mote's pass runner\n", registry));
}
