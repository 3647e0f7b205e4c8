#include "runtime/gpu/Gauge.h"

namespace mote::runtime::gpu {

std::optional<uint64_t> Gauge::read(const uint64_t *word) {
  if (calls++ % period != delay)
    return std::nullopt;
  if (!pinned) {
    pinned = device.allocatePinned(sizeof *word);
    arrived = device.createMarker();
  }
  std::optional<uint64_t> reading;
  if (calls > period) {
    device.submit();
    device.await(arrived.get());
    reading = *static_cast<const uint64_t *>(pinned.get());
  }
  device.downloadLater(pinned.get(), word, sizeof *word, arrived.get());
  return reading;
}

DriftCounter::DriftCounter(Device &device) : gauge(device, kPeriod, /*delay=*/1) {
  device.fill(buffer.reserve<uint64_t>(device, 1, {"the measure of drift", {}}), 0, sizeof(uint64_t));
}

std::optional<uint64_t> DriftCounter::read() {
  const std::optional<uint64_t> now = gauge.read(word());
  if (!now)
    return std::nullopt;
  const std::optional<uint64_t> before = std::exchange(last, now);
  return before ? std::optional(*now - *before) : std::nullopt;
}

void DriftCounter::restart() {
  gauge.restart();
  last.reset();
}

} // namespace mote::runtime::gpu
