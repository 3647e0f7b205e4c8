#include "runtime/gpu/Failures.h"

namespace mote::runtime::gpu {

/// Serial code may wait for ever for something that a failed loop will never do, so the host looks this
/// often.
static constexpr int kLaunchesPerLook = 512;
/// Loops with very large messages get fewer threads.
static constexpr int64_t kMostSlotWords = 8 << 20;
static constexpr int kOriginBits = 22;
static constexpr size_t kSlotHeaderWords = sizeof(FailureSlot) / sizeof(uint64_t);

LoggedEvent readEvent(const abi::Description &description, const uint64_t *words) {
  const abi::Event &event = description.events.at(words[0]);
  return {{event.phase, load<Index>(words + 1)}, &event, words + kEventHeaderWords};
}

Failures::Failures(const abi::Description &description, const abi::GpuLoops &loops, Device &device,
                   int totals)
    : description(description), loops(loops), device(device),
      fetched((sizeof(Status) + totals * sizeof(KeptTotal)) / sizeof(uint64_t)),
      gauge(device, kLaunchesPerLook, /*delay=*/kLaunchesPerLook - 1) {
  int64_t words = 0;
  for (const abi::GpuLoop &loop : loops)
    if (loop.failureWords)
      words =
          std::max<int64_t>(words, mostBlocks(loop) * loop.threads * (kSlotHeaderWords + loop.failureWords));
  const Purpose purpose{"the kernels' reports", {}};
  statusBuffer.reserve<uint64_t>(device, fetched.size(), purpose);
  slotBuffer.reserve<uint64_t>(device, words, purpose);
  reset();
}

int64_t Failures::mostBlocks(const abi::GpuLoop &loop) const {
  const int64_t perBlock = loop.threads * int64_t(kSlotHeaderWords + loop.failureWords);
  return std::clamp<int64_t>(kMostSlotWords / perBlock, 1, device.maxBlocks());
}

void Failures::reset() {
  const Status clean;
  device.fill(slots(), 0, slotBuffer.size());
  device.upload(status(), &clean, sizeof clean);
  gauge.restart();
}

uint64_t Failures::expectLoop(int loop) {
  if (isOutstanding && gauge.read(&status()->failedLaunch).value_or(0) != 0)
    check();
  return loops[loop].failureWords ? expect(2 * loop) : 0;
}

uint64_t Failures::expect(uint32_t origin) {
  isOutstanding = true;
  return ++launches << kOriginBits | origin;
}

Status Failures::readStatus() {
  device.download(fetched.data(), status(), fetched.size() * sizeof(uint64_t));
  gauge.restart();
  const auto current = load<Status>(fetched.data());
  isOutstanding = current.failedLaunch != 0;
  return current;
}

KeptTotal Failures::total(int slot) const {
  return load<KeptTotal>(&fetched.at((sizeof(Status) + slot * sizeof(KeptTotal)) / sizeof(uint64_t)));
}

void Failures::report(int loop, Buffer<LoggedEvent> &events) {
  const size_t stride = kSlotHeaderWords + loops[loop].failureWords;
  const uint64_t least = load<Status>(fetched.data()).firstFailure;
  slotWords =
      device.download(slotBuffer.as<uint64_t>(), mostBlocks(loops[loop]) * loops[loop].threads * stride);
  for (size_t first = 0; first < slotWords.size(); first += stride)
    if (const auto slot = load<FailureSlot>(&slotWords[first]); slot.used && slot.rank == least)
      *events.extend(1) = readEvent(description, &slotWords[first + kSlotHeaderWords]);
}

void Failures::check() {
  const Status current = isOutstanding ? readStatus() : Status();
  if (current.failedLaunch == 0)
    return;
  const int origin = int(current.failedLaunch % (1 << kOriginBits)), number = origin / 2;
  if (origin % 2)
    throw positionNotFinite(description, description.searches[number], Id(current.firstFailure));
  Buffer<LoggedEvent> events;
  report(number, events);
  throw firstFailure(description, description.loops[number], events);
}

} // namespace mote::runtime::gpu
