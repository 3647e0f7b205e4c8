#pragma once

#include "llvm/IR/Module.h"

namespace mote {

/// Makes NVPTX kernels into functions for the host that call the emulator for each intrinsic and each access
/// to memory, and lists them in an abi::emulation::Image. Their instructions are otherwise left as they are.
void retargetToEmulator(llvm::Module &kernels, const llvm::Module &host);

} // namespace mote
