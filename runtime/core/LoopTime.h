// Where a loop's time goes.
#pragma once

#include "runtime/base/Stopwatch.h"

#include <array>
#include <cstdint>

namespace mote::runtime {

/// Work that a loop causes and its source does not show. The first two come before the loop runs.
enum class Chore : uint8_t { Copy, Index, Sort, List, Scatter, Merge, Fetch, Exchange, Balance };
inline constexpr std::array kChoreNames{"copying fields",
                                        "indexing neighbours",
                                        "sorting particles",
                                        "listing neighbours",
                                        "applying scatters",
                                        "adding tiles to grids",
                                        "fetching from other ranks",
                                        "sending to other ranks, and waiting",
                                        "balancing ranks"};

struct ChoreTimes : std::array<double, kChoreNames.size()> {
  double &of(Chore chore) { return (*this)[size_t(chore)]; }
  double of(Chore chore) const { return (*this)[size_t(chore)]; }
};

struct LoopTime {
  double seconds() const { return runSeconds + chores.of(Chore::Copy) + chores.of(Chore::Index); }

  int64_t runs = 0, elements = 0;
  double runSeconds = 0;
  ChoreTimes chores{};
};

/// Runs `work`, and adds its time to `times` unless that is null.
template <class Work>
void timeChore(ChoreTimes *times, Chore chore, Work work) {
  if (!times)
    return work();
  const Stopwatch stopwatch;
  work();
  times->of(chore) += stopwatch.seconds();
}

} // namespace mote::runtime
