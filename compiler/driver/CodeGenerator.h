// From the LLVM dialect to machine code.
#pragma once

#include "compiler/driver/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mote {

/// The steps that the CPU's code and the GPU's share.
std::unique_ptr<llvm::TargetMachine> createMachine(const Target &target);
std::unique_ptr<llvm::Module> translate(mlir::ModuleOp lowered, const llvm::TargetMachine &machine,
                                        llvm::LLVMContext &context);
void runPasses(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline);
std::string emitCode(llvm::Module &module, llvm::TargetMachine &machine, llvm::CodeGenFileType type);

class CodeGenerator {
public:
  /// Translates a module that holds only the LLVM dialect.
  CodeGenerator(mlir::ModuleOp lowered, const Target &target,
                std::unique_ptr<llvm::LLVMContext> context = std::make_unique<llvm::LLVMContext>());

  const llvm::Module &getModule() const { return *module; }
  void optimize();
  void link(std::unique_ptr<llvm::Module> other);
  void printIr(llvm::raw_ostream &out) const;
  /// Position-independent object code, or its assembly.
  std::string emit(llvm::CodeGenFileType type);

private:
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};

} // namespace mote
