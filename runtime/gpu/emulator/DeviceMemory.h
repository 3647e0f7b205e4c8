// Global memory. Its addresses are none of the host's, so host code that follows one crashes at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace mote::emulator {

class DeviceMemory {
public:
  static constexpr size_t kBytes = size_t{4} << 30;

  static bool isDeviceAddress(const void *address) {
    return reinterpret_cast<uint64_t>(address) >> kTagBit == 1;
  }

  /// Gives null if there is no room. New memory reads as NaN.
  void *allocate(size_t bytes);
  void release(void *address);
  /// Where the host keeps some bytes. Throws unless they lie within one live allocation.
  std::byte *translate(const void *address, size_t bytes) const;

private:
  /// An address is the tag, the allocation's number, and an offset. Numbers are not reused.
  static constexpr int kTagBit = 62, kOffsetBits = 34;

  struct Allocation {
    std::unique_ptr<std::byte[]> data;
    size_t bytes;
  };

  static size_t numberOf(const void *address);

  std::vector<Allocation> allocations;
  size_t used = 0;
};

} // namespace mote::emulator
