// The members of Device that sort and scan: with the driver's library, or else with Mote's own kernels.
#include "runtime/base/Box.h"
#include "runtime/gpu/Device.h"
#include "runtime/gpu/kernels/SortKernels.h"

#include <fmt/format.h>

namespace mote::runtime::gpu {

void Device::runWithScratch(int64_t count, const Purpose &purpose,
                            const std::function<const char *(Work &)> &enqueue) {
  if (count == 0)
    return;
  Work work{nullptr, 0, int(count), submitted()};
  const auto attempt = [&] {
    const char *error = nullptr;
    check(inContext([&] {
            error = enqueue(work);
            return kSuccess;
          }),
          "enter the context");
    if (error)
      throw std::runtime_error(fmt::format("{} cannot sort {}: {}", driver.name, purpose.name, error));
  };
  attempt();
  work.scratch = scratch.reserve(*this, work.scratchBytes, purpose);
  attempt();
}

Pairs Device::unsorted(int64_t count, const Purpose &purpose) {
  return {keys.reserve<uint64_t>(*this, count, purpose), values.reserve<int32_t>(*this, count, purpose)};
}

Pairs Device::sort(int64_t count, int bits, const Purpose &purpose) {
  const Pairs target{sortedKeys.reserve<uint64_t>(*this, count, purpose),
                     sortedValues.reserve<int32_t>(*this, count, purpose)};
  if (driver.sortPairs)
    runWithScratch(count, purpose, [&](Work &work) {
      return driver.sortPairs(work, keys.as<uint64_t>(), target.keys, values.as<int32_t>(), target.values,
                              bits);
    });
  else
    sortByDigits(count, bits, purpose);
  return {sortedKeys.as<uint64_t>(), sortedValues.as<int32_t>()};
}

void Device::sortByDigits(int64_t count, int bits, const Purpose &purpose) {
  constexpr int64_t kLeastRounds = 8;
  const int64_t blocks = blocksFor(ceilDiv(count, kLeastRounds));
  auto *counts = digitCounts.reserve<int32_t>(*this, blocks * kBlockThreads, purpose);
  for (int shift = 0; blocks > 0 && shift < bits; shift += Digits::kBits) {
    if (shift > 0) {
      std::swap(keys, sortedKeys);
      std::swap(values, sortedValues);
    }
    const Digits digits{{keys.as<uint64_t>(), values.as<int32_t>()},      count,
                        roundUp(ceilDiv(count, blocks), kBlockThreads),   shift,
                        (1 << std::min(bits - shift, Digits::kBits)) - 1, counts};
    runBlocks(blocks, CountDigits{digits});
    runningTotals(counts, counts, blocks * kBlockThreads, purpose);
    runBlocks(blocks, OrderByDigit{digits, {sortedKeys.as<uint64_t>(), sortedValues.as<int32_t>()}});
  }
}

void Device::runningTotals(const int32_t *items, int32_t *totals, int64_t count, const Purpose &purpose) {
  if (driver.runningTotals)
    return runWithScratch(count, purpose,
                          [&](Work &work) { return driver.runningTotals(work, items, totals); });
  scanByRuns(items, totals, count, scratch.reserve<int32_t>(*this, 2 * ceilDiv(count, kScannedRun), purpose));
}

void Device::scanByRuns(const int32_t *items, int32_t *totals, int64_t count, int32_t *room) {
  const int64_t runs = ceilDiv(count, kScannedRun);
  if (runs > 1) {
    run(runs, SumRuns{items, count, room});
    scanByRuns(room, room, runs, room + runs);
  }
  run(runs, ScanRuns{items, count, room, totals});
}

} // namespace mote::runtime::gpu
