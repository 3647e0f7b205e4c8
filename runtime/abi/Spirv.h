// GPU code as an OpenCL driver takes it.
#pragma once

#include "runtime/abi/GpuDescription.h"

namespace mote::abi::spirv {

/// Any device takes an argument of this size by value, beside the shared memory. A kernel with a larger one
/// takes its address.
inline constexpr uint64_t kMaxValueBytes = 1000;

/// Kernels may share a module. The second argument is the shared memory.
struct Kernel {
  const char *name;
  const char *module;
  uint64_t moduleBytes, argumentBytes;
};

/// Its first word tells it from PTX.
struct Image {
  static constexpr uint64_t kMagic = 0x07230203;
  uint64_t magic;
  const Kernel *kernels;
  uint64_t kernelCount;
  /// What the code uses of GpuFeatures.
  uint64_t sharedBytes, addsF32, addsF64, dividesExactly, hasDivergentWarps;
};

} // namespace mote::abi::spirv
