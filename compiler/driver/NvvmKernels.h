// What the kernels of LLVM IR for NVPTX say of themselves. Every GPU target starts from those.
#pragma once

#include "runtime/abi/Gpu.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace mote {

inline bool isKernel(const llvm::Function &function) {
  return function.getCallingConv() == llvm::CallingConv::PTX_Kernel;
}

inline uint64_t argumentBytesOf(const llvm::Function &kernel) {
  return kernel.getDataLayout().getTypeAllocSize(kernel.getParamByValType(0));
}

inline unsigned threadsOf(const llvm::Function &kernel) {
  unsigned threads = abi::gpu::kBlockThreads;
  kernel.getFnAttribute("nvvm.maxntid").getValueAsString().consumeInteger(10, threads);
  return threads;
}

/// The C name of a function that takes a GPU's math library, or nothing.
inline llvm::StringRef libraryFunctionOf(const llvm::Instruction &instruction) {
  static constexpr std::array kLacking{"acos", "asin", "atan", "atan2", "cbrt", "cos",
                                       "cosh", "erf",  "erfc", "exp",   "log",  "log10",
                                       "log2", "pow",  "sin",  "sinh",  "tan",  "tanh"};
  if (instruction.getOpcode() == llvm::Instruction::FRem)
    return "fmod";
  const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::Function *callee = call ? call->getCalledFunction() : nullptr;
  if (!callee)
    return "";
  const llvm::StringRef name = callee->isIntrinsic()
                                   ? llvm::Intrinsic::getBaseName(callee->getIntrinsicID()).split('.').second
                                   : callee->getName().drop_back(instruction.getType()->isFloatTy());
  return llvm::is_contained(kLacking, name) ? name : "";
}

} // namespace mote
