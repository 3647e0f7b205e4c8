#include "runtime/base/Memory.h"

#include "runtime/base/Allowance.h"

#include <atomic>
#include <fmt/format.h>
#include <sys/mman.h>

namespace mote::runtime {
namespace {

constexpr size_t kHugePageBytes = 2 << 20, kMostBytesInHugePages = 64 << 20;

std::atomic<size_t> mappedBytes = 0;

[[noreturn]] void refuse(ByteCount bytes, const Purpose &purpose) {
  constexpr double kGibibyte = 1 << 30;
  const MemoryLimit &limit = allowedMemory();
  throw RunError(fmt::format("out of memory: {} needs {} bytes ({:.1f} GiB), and the limit is {}, {:.1f} GiB",
                             purpose.name, bytes, double(bytes) / kGibibyte, limit.setBy,
                             double(limit.bytes) / kGibibyte),
                 purpose.trace);
}

} // namespace

Mapping &Mapping::operator=(Mapping &&other) noexcept {
  std::swap(start, other.start);
  std::swap(length, other.length);
  std::swap(sharers, other.sharers);
  return *this;
}

Mapping::~Mapping() {
  if (!start)
    return;
  munmap(start, length);
  mappedBytes -= length / sharers;
}

void Mapping::grow(ByteCount bytes, const Purpose &purpose) {
  if (bytes <= length)
    return;
  if ((bytes - length) / sharers + mappedBytes > allowedMemory().bytes)
    refuse(bytes / sharers, purpose);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (sharers > 1 ? MAP_NORESERVE : 0);
  void *pages = start ? mremap(start, length, bytes, MREMAP_MAYMOVE)
                      : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (pages == MAP_FAILED)
    refuse(bytes, purpose);
  // A huge page would hold the rows of many other ranks.
  if (bytes >= kHugePageBytes)
    madvise(pages, bytes, sharers <= 2 || bytes <= kMostBytesInHugePages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  mappedBytes += size_t(bytes) / sharers - length / sharers;
  start = static_cast<std::byte *>(pages);
  length = bytes;
}

Mapping Mapping::sharedOut(ByteCount bytes, int ranks, const Purpose &purpose) {
  Mapping mapping;
  mapping.sharers = ranks;
  mapping.grow(bytes, purpose);
  return mapping;
}

void Mapping::discard() { madvise(start, length, MADV_DONTNEED); }

} // namespace mote::runtime
