#include "runtime/gpu/emulator/DeviceMemory.h"

#include "runtime/gpu/emulator/Fault.h"

#include <fmt/format.h>

#include <algorithm>

namespace mote::emulator {

/// Spoiling all of a large allocation would cost more time than it is likely to find faults.
static constexpr size_t kSpoiledBytes = 16 << 20;

size_t DeviceMemory::numberOf(const void *address) {
  return (reinterpret_cast<uint64_t>(address) ^ uint64_t{1} << kTagBit) >> kOffsetBits;
}

void *DeviceMemory::allocate(size_t bytes) {
  if (bytes == 0)
    throw Fault("an allocation of no bytes");
  if (bytes > kBytes - used)
    return nullptr;
  allocations.push_back({std::make_unique_for_overwrite<std::byte[]>(bytes), bytes});
  std::fill_n(allocations.back().data.get(), std::min(bytes, kSpoiledBytes), std::byte{0xff});
  used += bytes;
  return reinterpret_cast<void *>(uint64_t{1} << kTagBit | (allocations.size() - 1) << kOffsetBits);
}

void DeviceMemory::release(void *address) {
  const std::byte *start = translate(address, 1);
  Allocation &allocation = allocations[numberOf(address)];
  if (start != allocation.data.get())
    throw Fault("a release of the middle of an allocation");
  used -= allocation.bytes;
  allocation.data.reset();
}

std::byte *DeviceMemory::translate(const void *address, size_t bytes) const {
  if (numberOf(address) >= allocations.size())
    throw Fault(fmt::format("{} is not a device address", address));
  const Allocation &allocation = allocations[numberOf(address)];
  const size_t offset = reinterpret_cast<uint64_t>(address) % (uint64_t{1} << kOffsetBits);
  if (!allocation.data)
    throw Fault("an access to memory that has been released");
  if (bytes > allocation.bytes || offset > allocation.bytes - bytes)
    throw Fault(fmt::format("an access to {} bytes at offset {} of an allocation of {}", bytes, offset,
                            allocation.bytes));
  return allocation.data.get() + offset;
}

} // namespace mote::emulator
