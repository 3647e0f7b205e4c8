// Reads a word of the device's now and then, and never lets the device run out of work for it. So a reading
// is one period old, and the host gets at most two periods ahead.
#pragma once

#include "runtime/gpu/Device.h"

#include <optional>

namespace mote::runtime::gpu {

class Gauge {
public:
  /// The first calls, up to `delay`, cost no copy.
  Gauge(Device &device, int period, int delay) : device(device), period(period), delay(delay) {}

  /// Gives a reading at every `period`th call.
  std::optional<uint64_t> read(const uint64_t *word);
  /// Forgets the reading that is on its way.
  void restart() { calls = 0; }

private:
  Device &device;
  int64_t period, delay, calls = 0;
  Owned<void *> pinned;
  Owned<Marker> arrived;
};

/// A count that kernels raise as particles drift from where they were sorted.
class DriftCounter {
public:
  explicit DriftCounter(Device &device);

  uint64_t *word() const { return buffer.as<uint64_t>(); }
  /// At every kPeriod-th call, gives what was added over that many earlier ones.
  std::optional<uint64_t> read();
  void restart();

  static constexpr int kPeriod = 8;

private:
  DeviceBuffer buffer;
  Gauge gauge;
  std::optional<uint64_t> last;
};

} // namespace mote::runtime::gpu
