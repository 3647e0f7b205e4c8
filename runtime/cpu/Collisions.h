// Learns which runs of a loop with fixed targets scatter to no target twice, as one colour of a mesh does.
#pragma once

#include "runtime/core/Backend.h"

#include <atomic>
#include <map>

namespace mote::runtime {

class Collisions {
public:
  /// Only a run that comes a second time is watched.
  enum class Verdict : uint8_t { Unknown, Watched, Meet, Apart };

  void beginKernel() { verdicts.clear(); }
  /// `targets` has how many each of the loop's scatters could reach, or 0 if that is not known.
  Verdict begin(const LoopCall &call, int64_t elements, std::span<const int64_t> targets);
  /// Any thread may call it, during a watched run.
  void note(int scatter, const abi::ScatterQueue &queue);
  /// Ends a watched run.
  void conclude() { *watched = haveMet ? Verdict::Meet : Verdict::Apart; }

private:
  /// By loop, and then by the bytes of the box and the captures.
  std::map<int, std::map<std::string, Verdict>> verdicts;
  Verdict *watched = nullptr;
  /// A bit per target of each scatter.
  std::vector<std::vector<uint64_t>> reached;
  std::atomic<bool> haveMet = false;
};

} // namespace mote::runtime
