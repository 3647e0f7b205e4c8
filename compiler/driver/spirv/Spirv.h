// Turns kernels for NVPTX into OpenCL's flavour of SPIR-V.
#pragma once

#include "runtime/abi/GpuDescription.h"

#include "llvm/IR/Module.h"

namespace mote::spirv {

/// NVPTX has these too. Whatever else a kernel reaches is its own, or its argument.
inline constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;
/// Stands for NVVM's intrinsic, which LLVM knows to give 32.
inline constexpr llvm::StringLiteral kWarpLanes = "spirvWarpLanes";

// Memories.cpp
/// Gives each access to global or shared memory a pointer of that space, made just for it. Addresses of
/// global memory are then integers, so no pointer is generic. Helpers must have been inlined.
void nameMemories(llvm::Module &module);

// Widths.cpp
/// LLVM's optimizations leave integers of any width, which its back end would widen without masking them. The
/// instructions that this replaces are left dead.
void widenIntegers(llvm::Function &kernel);

// Builtins.cpp
/// Replaces NVVM's intrinsics, atomics and math with what OpenCL has. Adds what it uses of the features on
/// offer to those that are `needed`.
void callBuiltins(llvm::Function &kernel, const abi::GpuFeatures &offered, abi::GpuFeatures &needed);

// Spirv.cpp. These consume the kernels.
/// All of them as one module.
std::string emit(llvm::Module &kernels, const abi::GpuFeatures &features);
/// Adds an abi::spirv::Image to a module for the host.
void defineImage(llvm::Module &host, llvm::Module &kernels, const abi::GpuFeatures &features);

} // namespace mote::spirv
