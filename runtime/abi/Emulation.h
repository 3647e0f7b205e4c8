// GPU code that has been compiled for the CPU, and how it calls the emulator.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mote::abi::emulation {

/// Their operands are those of the NVVM intrinsics.
enum class Intrinsic : uint8_t {
  ThreadNumber,
  BlockNumber,
  BlockCount,
  LaneNumber,
  Barrier,
  ActiveMask, ///< Its operand numbers the place in the code.
  ShuffleDown,
  Ballot
};

enum class Access : uint8_t { Read, Write, Atomic };

struct Hooks {
  uint32_t (*intrinsic)(uint32_t which, uint32_t first, uint32_t second, uint32_t third);
  /// Checks an Access, and gives the host's address for it.
  void *(*access)(void *address, uint64_t bytes, uint32_t alignment, uint32_t access);
};

struct Kernel {
  const char *name;
  void (*function)(const void *argument);
  uint64_t argumentBytes, threads;
};

/// What stands in for PTX. Loading it fills in the hooks.
struct Image {
  Hooks hooks;
  std::byte *shared; ///< gpu::kMaxSharedBytes of them.
  const Kernel *kernels;
  uint64_t kernelCount;
};

} // namespace mote::abi::emulation
