// The order of failures, prints, emits and removals, and how a loop's failures are worded.
#pragma once

#include "runtime/base/Box.h"
#include "runtime/base/RunError.h"
#include "runtime/base/Scalars.h"

namespace mote::runtime {

/// When something happens, in the order of the program as written.
struct Moment {
  auto operator<=>(const Moment &) const = default;

  int phase;
  Index element;
};

/// An event of a loop. Its values belong to the back end, and last until the next loop.
struct LoggedEvent {
  std::span<const uint64_t> values() const { return {firstValue, event->values.size()}; }

  Moment moment;
  const abi::Event *event;
  const uint64_t *firstValue;
  /// Keeps one element's events in order while they are sorted.
  size_t arrival = 0;
};

/// Sorts a loop's events, and gives those that come before its first failure, or all.
std::span<LoggedEvent> sortUpToFailure(std::span<LoggedEvent> events);

/// The error for the first failure among a loop's events, which must hold one.
RunError firstFailure(const abi::Description &description, const abi::Loop &loop,
                      std::span<LoggedEvent> events);

RunError positionNotFinite(const abi::Description &description, const abi::Search &search, Id id);

} // namespace mote::runtime
