// From the LLVM dialect to machine code.
#pragma once

#include "compiler/driver/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mote {

class CodeGenerator {
public:
  /// Translates a module that holds only the LLVM dialect.
  CodeGenerator(mlir::ModuleOp lowered, const Target &target);

  void optimize();
  void printIr(llvm::raw_ostream &out) const;
  /// Position-independent object code, or its assembly.
  std::string emit(llvm::CodeGenFileType type);

private:
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};

} // namespace mote
