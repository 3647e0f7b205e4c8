#include "runtime/gpu/Failures.h"

namespace mote::runtime::gpu {

/// Serial code may wait for ever for something that a failed loop will never do, so the host looks this
/// often.
static constexpr size_t kMaxUnchecked = 1024;
static constexpr size_t kSlotHeaderWords = sizeof(FailureSlot) / sizeof(uint64_t);

LoggedEvent readEvent(const abi::Description &description, const uint64_t *words) {
  const abi::Event &event = description.events.at(words[0]);
  return {{event.phase, load<Index>(words + 1)}, &event, words + kEventHeaderWords};
}

Failures::Failures(const abi::Description &description, const abi::GpuLoops &loops, Device &device)
    : description(description), loops(loops), device(device) {
  int64_t mostWords = 0;
  for (const abi::GpuLoop &loop : loops)
    mostWords = std::max(mostWords, loop.failureWords);
  const Purpose purpose{"the kernels' reports", {}};
  statusBuffer.reserve<Status>(device, 1, purpose);
  slotBuffer.reserve<uint64_t>(device, ByteCount(device.maxBlocks()) * (kSlotHeaderWords + mostWords),
                               purpose);
  reset();
}

void Failures::reset() {
  const Status clean;
  device.fill(slots(), 0, slotBuffer.size());
  device.upload(status(), &clean, sizeof clean);
  unchecked.clear();
}

uint64_t Failures::expect(Origin origin) {
  if (unchecked.size() == kMaxUnchecked)
    check();
  unchecked.push_back(origin);
  return unchecked.size();
}

void Failures::report(int loop, Buffer<LoggedEvent> &events) {
  const size_t stride = kSlotHeaderWords + loops[loop].failureWords;
  slotWords = device.download(slotBuffer.as<uint64_t>(), device.maxBlocks() * stride);
  for (size_t slot = 0; slot < slotWords.size(); slot += stride)
    if (load<FailureSlot>(&slotWords[slot]).used)
      *events.extend(1) = readEvent(description, &slotWords[slot + kSlotHeaderWords]);
}

void Failures::check() {
  if (unchecked.empty())
    return;
  const Status current = readStatus();
  if (current.failedLaunch == 0)
    return unchecked.clear();
  const Origin origin = unchecked.at(current.failedLaunch - 1);
  if (origin.isSearch)
    throw positionNotFinite(description, description.searches[origin.number], Id(current.firstFailure));
  Buffer<LoggedEvent> events;
  report(origin.number, events);
  throw firstFailure(description, description.loops[origin.number], events);
}

} // namespace mote::runtime::gpu
