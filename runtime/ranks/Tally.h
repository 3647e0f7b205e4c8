// The one exchange that ends a loop.
#pragma once

#include "runtime/base/Ranks.h"
#include "runtime/core/Totals.h"

namespace mote::runtime {

/// Replaces `mail` with what has come, and this rank's totals with those of all. Gives the sums of a struct
/// of u64.
template <class Tally>
Tally exchangeWithTotals(Ranks &ranks, Mail &mail, Tally own, std::span<LoopTotal> totals) {
  constexpr size_t kTallyWords = sizeof(Tally) / sizeof(uint64_t),
                   kTotalWords = sizeof(LoopTotal) / sizeof(uint64_t);
  Message summary;
  summary.put(own);
  for (const LoopTotal &total : totals)
    summary.put(total);
  const auto totalAt = [&](const uint64_t *words, size_t number) {
    LoopTotal total = totals[number];
    std::memcpy(&total, words + kTallyWords + number * kTotalWords, sizeof total);
    return total;
  };
  const auto combine = [&](const uint64_t *from, uint64_t *into) {
    std::transform(from, from + kTallyWords, into, into, std::plus());
    for (size_t number = 0; number < totals.size(); ++number) {
      LoopTotal total = totalAt(into, number);
      total.add(totalAt(from, number));
      store(into + kTallyWords + number * kTotalWords, total);
    }
  };
  mail = ranks.exchange(std::move(mail), Ranks::Reduction{summary.words(), combine});
  for (size_t number = 0; number < totals.size(); ++number)
    totals[number] = totalAt(summary.words().data(), number);
  return summary.take<Tally>();
}

} // namespace mote::runtime
