// What a watched program tells its host after each parallel loop. It travels as a marked line of `print`,
// which every target hands to the host at once and in order.
#pragma once

#include "runtime/abi/Description.h"

#include <map>
#include <optional>
#include <set>

namespace mote::instrumentation {

struct LoopReport {
  /// How many loops, as written, have started. A fused loop counts for all its parts.
  int64_t count = 0;
  abi::Trace trace;
  /// Columns, as abi::nameEntry spells them.
  std::set<std::string> reads, writes;
  /// The sets and grids that it writes or resizes.
  std::set<std::string> changes;
  /// The global that holds each total, and what messages call that total.
  std::map<std::string, std::string> totals;
};

/// The format of a `mote.print` whose one value is the count.
std::string toFormat(const LoopReport &report);

/// Nothing for a line of the program's own.
std::optional<LoopReport> parseLoopReport(std::string_view line);

} // namespace mote::instrumentation
