// Watches a block's shared memory. It finds a missing barrier whatever order the threads happen to run in.
#pragma once

#include "runtime/abi/Emulation.h"
#include "runtime/abi/Gpu.h"

#include <array>
#include <vector>

namespace mote::emulator {

class SharedMemory {
public:
  void beginBlock(size_t launchBytes) {
    bytes = launchBytes;
    blockStart = ++interval;
  }
  void passBarrier() { ++interval; }
  /// Throws on a race, on a read of what nothing has written, and on an access beyond the launch's bytes.
  void check(size_t offset, size_t size, abi::emulation::Access access, int thread);

private:
  /// The last accesses of one kind to a word.
  struct Mark {
    uint64_t interval = 0;
    int thread = 0;
  };
  static constexpr int kSeveralThreads = -1;
  static constexpr size_t kWordBytes = 4;

  std::vector<std::array<Mark, 3>> marks{abi::gpu::kMaxSharedBytes / kWordBytes};
  size_t bytes = 0;
  uint64_t interval = 0, blockStart = 0; ///< Intervals lie between barriers.
};

} // namespace mote::emulator
