#include "runtime/base/Memory.h"

#include "runtime/base/Allowance.h"

#include <atomic>
#include <fmt/format.h>
#include <sys/mman.h>

namespace mote::runtime {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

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
  return *this;
}

Mapping::~Mapping() {
  if (!start)
    return;
  munmap(start, length);
  mappedBytes -= length;
}

void Mapping::grow(ByteCount bytes, const Purpose &purpose) {
  if (bytes <= length)
    return;
  if (bytes - length + mappedBytes > allowedMemory().bytes)
    refuse(bytes, purpose);
  void *pages = start ? mremap(start, length, bytes, MREMAP_MAYMOVE)
                      : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED)
    refuse(bytes, purpose);
  if (bytes >= kHugePageBytes)
    madvise(pages, bytes, MADV_HUGEPAGE);
  mappedBytes += size_t(bytes) - length;
  start = static_cast<std::byte *>(pages);
  length = bytes;
}

} // namespace mote::runtime
