// What a resumed run does with the global `var`s that `-D` or an edit gives a new first value.
#pragma once

#include "runtime/base/Snapshot.h"

#include <map>
#include <set>

namespace mote::tool {

struct Variables {
  static Variables atStart(const abi::Description &description);

  /// Takes the globals of the checkpoint after `frame`, and the `-D`s of the command that resumes.
  /// A `var` that one of those names goes on from that value. So does one that had kept its first value, if
  /// that is now another.
  void resume(const abi::Description &description, runtime::Snapshot &globals, int64_t frame,
              std::span<const std::string> definitions);

  /// Each one's first value, entry by entry.
  std::map<std::string, std::vector<uint64_t>> firstBits;
  /// Those that were given their first value again. The checkpoint of that frame does not show it, so a later
  /// resume from there must do the same.
  std::set<std::string> restarted;
  int64_t restartedAfterFrame = -1;
};

} // namespace mote::tool
