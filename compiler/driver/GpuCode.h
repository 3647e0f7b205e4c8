// A program's GPU kernels, with the runtime's own, as optimized LLVM IR for NVPTX. The other targets
// are made from that.
#pragma once

#include "compiler/driver/CodeGenerator.h"
#include "compiler/driver/GpuTarget.h"

namespace mote {

class GpuCode {
public:
  /// Takes the kernels out of a module that was lowered for a GPU.
  GpuCode(mlir::ModuleOp lowered, const GpuTarget &target, bool forRanks, llvm::LLVMContext &context);

  void printIr(llvm::raw_ostream &out) const { module->print(out, nullptr); }
  /// These consume the kernels.
  std::string emitPtx() &&;
  std::string emitSpirv() &&;
  /// A module for the host that defines abi::kGpuImageSymbol.
  std::unique_ptr<llvm::Module> makeImage(const llvm::Module &host) &&;

private:
  void link(std::string_view bitcode, bool onlyNeeded);
  void inlineHelpers();
  void optimize();

  GpuTarget target;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};

/// Generates both the host's code and the GPU's, as one module.
std::unique_ptr<CodeGenerator> generateWithKernels(mlir::ModuleOp lowered, const Target &host,
                                                   const GpuTarget &gpu, bool forRanks);

} // namespace mote
