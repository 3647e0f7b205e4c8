#include "runtime/cpu/Collisions.h"

namespace mote::runtime {
namespace {

constexpr size_t kMostVerdictsPerLoop = 4096;
/// With more, clearing their bits would cost more than the loop.
constexpr int64_t kMostTargetsPerElement = 1024;

bool shareColumns(std::span<const abi::Scatter> scatters) {
  for (size_t number = 0; number < scatters.size(); ++number)
    for (const abi::Scatter &one = scatters[number]; const abi::Scatter &other : scatters.first(number))
      if (one.owner == other.owner && one.column < other.column + other.columnCount &&
          other.column < one.column + one.columnCount)
        return true;
  return false;
}

} // namespace

Collisions::Verdict Collisions::begin(const LoopCall &call, int64_t elements,
                                      std::span<const int64_t> targets) {
  const auto canMark = [&](int64_t count) { return count > 0 && count / kMostTargetsPerElement <= elements; };
  if (!call.loop.hasFixedTargets || !std::ranges::all_of(targets, canMark))
    return Verdict::Unknown;
  static_assert(std::has_unique_object_representations_v<Box>);
  std::string key(reinterpret_cast<const char *>(&call.box), sizeof(Box));
  key.append(static_cast<const char *>(call.captures), call.loop.captureBytes);

  std::map<std::string, Verdict> &ofLoop = verdicts[call.index];
  const auto known = ofLoop.find(key);
  if (known == ofLoop.end()) {
    if (ofLoop.size() < kMostVerdictsPerLoop)
      ofLoop.emplace(std::move(key), shareColumns(call.loop.scatters) ? Verdict::Meet : Verdict::Unknown);
    return Verdict::Unknown;
  }
  if (known->second != Verdict::Unknown)
    return known->second;
  watched = &known->second;
  haveMet = false;
  reached.resize(targets.size());
  for (size_t scatter = 0; scatter < targets.size(); ++scatter)
    reached[scatter].assign(targets[scatter] / 64 + 1, 0);
  return Verdict::Watched;
}

void Collisions::note(int scatter, const abi::ScatterQueue &queue) {
  if (haveMet)
    return;
  for (const int64_t target : std::span(queue.targets).first(queue.count)) {
    const uint64_t bit = uint64_t{1} << (target & 63);
    if (target != abi::ScatterQueue::kNoTarget &&
        std::atomic_ref(reached[scatter][target / 64]).fetch_or(bit, std::memory_order_relaxed) & bit) {
      haveMet = true;
      return;
    }
  }
}

} // namespace mote::runtime
