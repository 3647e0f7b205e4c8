#include "runtime/gpu/emulator/SharedMemory.h"

#include "runtime/gpu/emulator/Fault.h"

#include <fmt/format.h>

namespace mote::emulator {

using abi::emulation::Access;

void SharedMemory::check(size_t offset, size_t size, Access access, int thread) {
  static constexpr std::array kNames{"read", "write", "atomic"};
  if (offset + size > bytes)
    throw Fault(
        fmt::format("an access to byte {} of shared memory, of which the launch has {}", offset, bytes));
  for (size_t word = offset / kWordBytes; word * kWordBytes < offset + size; ++word) {
    for (const Access earlier : {Access::Read, Access::Write, Access::Atomic}) {
      const Mark &mark = marks[word][size_t(earlier)];
      if (mark.interval == interval && mark.thread != thread &&
          (earlier != access || access == Access::Write))
        throw Fault(fmt::format(
            "a race on byte {} of shared memory: no barrier lies between another thread's {} and this {}",
            word * kWordBytes, kNames[size_t(earlier)], kNames[size_t(access)]));
    }
    if (access != Access::Write && marks[word][size_t(Access::Write)].interval < blockStart)
      throw Fault(
          fmt::format("byte {} of shared memory is used before it is written; a barrier may be missing",
                      word * kWordBytes));
    Mark &mark = marks[word][size_t(access)];
    mark = {interval, mark.interval == interval && mark.thread != thread ? kSeveralThreads : thread};
  }
}

} // namespace mote::emulator
