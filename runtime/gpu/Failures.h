// Finds out, whenever the host next looks, whether a kernel has failed and why. The same copy brings the
// totals.
#pragma once

#include "runtime/core/Backend.h"
#include "runtime/gpu/Gauge.h"

namespace mote::runtime::gpu {

/// `words` starts with a kernel's record, as Gpu.h lays it out.
LoggedEvent readEvent(const abi::Description &description, const uint64_t *words);

class Failures {
public:
  Failures(const abi::Description &description, const abi::GpuLoops &loops, Device &device, int totals);

  Status *status() const { return statusBuffer.as<Status>(); }
  char *slots() const { return slotBuffer.as(); }
  /// No more of a loop's blocks have slots.
  int64_t mostBlocks(const abi::GpuLoop &loop) const;

  /// These give the number of a launch that is about to be queued.
  uint64_t expectLoop(int loop);
  uint64_t expectSearch(int search) { return expect(2 * search + 1); }
  void expectTotals() { isOutstanding = true; }

  /// Waits for the device.
  Status readStatus();
  /// As it was at the last `readStatus` or `check`.
  KeptTotal total(int slot) const;
  /// Adds the failures of a loop that has failed.
  void report(int loop, Buffer<LoggedEvent> &events);
  /// Throws the first failure. It waits for the device unless nothing has been expected since it last did.
  void check();
  /// Forgets all failures and logs.
  void reset();

private:
  uint64_t expect(uint32_t origin);

  const abi::Description &description;
  const abi::GpuLoops &loops;
  Device &device;
  DeviceBuffer statusBuffer, slotBuffer;
  std::vector<uint64_t> fetched, slotWords;
  Gauge gauge;
  uint64_t launches = 0;
  bool isOutstanding = false;
};

} // namespace mote::runtime::gpu
