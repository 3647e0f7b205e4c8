#include "runtime/cuda/Failures.h"

#include "runtime/program/Events.h"
#include "runtime/program/Format.h"

#include <fmt/format.h>

namespace mote::runtime::cuda {

/// Serial code may wait for ever for something that a failed loop will never do, so the host looks this
/// often.
static constexpr size_t kMaxUnchecked = 1024;
static constexpr size_t kSlotHeaderWords = sizeof(gpu::FailureSlot) / sizeof(uint64_t);

LoggedEvent::LoggedEvent(const abi::Description &description, std::span<const uint64_t> words)
    : event(&description.events.at(words[0])), element(load<Index>(&words[1])),
      values(words.subspan(gpu::kEventHeaderWords, event->values.size())) {}

Failures::Failures(const abi::Description &description, const abi::GpuLoops &loops, Device &device)
    : description(description), loops(loops), device(device) {
  int64_t mostWords = 0;
  for (const abi::GpuLoop &loop : loops)
    mostWords = std::max(mostWords, loop.failureWords);
  const Purpose purpose{"the kernels' reports", {}};
  statusBuffer.reserve<gpu::Status>(device, 1, purpose);
  slotBuffer.reserve<uint64_t>(device, ByteCount(device.maxBlocks()) * (kSlotHeaderWords + mostWords),
                               purpose);
  reset();
}

void Failures::reset() {
  const gpu::Status clean;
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

Failures::Failure Failures::failureOfLoop(int loop) {
  const size_t stride = kSlotHeaderWords + loops[loop].failureWords;
  const std::vector<uint64_t> words = device.download(slotBuffer.as<uint64_t>(), device.maxBlocks() * stride);
  std::vector<LoggedEvent> events;
  for (size_t slot = 0; slot < words.size(); slot += stride)
    if (load<gpu::FailureSlot>(&words[slot]).used)
      events.emplace_back(description, std::span(words).subspan(slot + kSlotHeaderWords));
  const LoggedEvent first = std::ranges::min(events, {}, &LoggedEvent::moment);
  return {RunError(fmt::format("{} ({})", formatEvent(*first.event, first.values),
                               nameElement(description, description.loops[loop], first.element)),
                   first.event->trace),
          first.moment()};
}

std::optional<Failures::Failure> Failures::failureOf(const gpu::Status &current) {
  if (current.failedLaunch == 0)
    return std::nullopt;
  const Origin origin = unchecked.at(current.failedLaunch - 1);
  if (!origin.isSearch)
    return failureOfLoop(origin.number);
  const abi::Search &search = description.searches[origin.number];
  return Failure{positionNotFinite(description, search, int32_t(current.firstFailure)), {}};
}

void Failures::check() {
  if (unchecked.empty())
    return;
  const std::optional<Failure> failure = failureOf(readStatus());
  if (failure)
    throw failure->error;
  unchecked.clear();
}

} // namespace mote::runtime::cuda
