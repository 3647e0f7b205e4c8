#include "runtime/gpu/DeviceTotals.h"

namespace mote::runtime::gpu {

static_assert(FoldTotals::Min == int(abi::Combiner::Min) && FoldTotals::Max == int(abi::Combiner::Max) &&
              FoldTotals::Or == int(abi::Combiner::Or) && FoldTotals::And == int(abi::Combiner::And));

int DeviceTotals::countSlots(const abi::GpuLoops &loops) {
  int slots = 0;
  for (const abi::GpuLoop &loop : loops)
    for (const abi::GpuTotal &total : loop.totals)
      slots += total.global < 0 ? 1 : 2;
  return slots;
}

DeviceTotals::DeviceTotals(Life &life, const abi::GpuLoops &loops, Device &device, Failures &failures)
    : life(life), loops(loops), device(device), failures(failures) {
  for (int slot = countSlots(loops); const abi::GpuLoop &loop : loops)
    for (const abi::GpuTotal &total : loop.totals)
      if (total.global >= 0)
        slotOfGlobal.try_emplace(total.global, --slot);
}

PartialTotal *DeviceTotals::makeRoom(int loop, int64_t &blocks) {
  // One block folds a total from every warp.
  constexpr int64_t kBlocksPerMultiprocessor = 4, kMostShares = 4 << 20;
  const int64_t perBlock =
      loops[loop].threads / device.info().leastWarpLanes * std::ssize(loops[loop].totals);
  blocks = std::min(
      {blocks, kBlocksPerMultiprocessor * device.info().multiprocessors, kMostShares / perBlock + 1});
  return shares.reserve<PartialTotal>(device, 1 + blocks * perBlock,
                                      {"this loop", life.description.loops[loop].trace});
}

void DeviceTotals::fold(int loop, bool hasRun) {
  const std::vector<abi::GpuTotal> &places = loops[loop].totals;
  FoldTotals job{failures.status(), hasRun ? shares.as<PartialTotal>() : nullptr, 0, std::ssize(places)};
  for (; job.first < job.perWarp; job.first += FoldTotals::kMostTotals) {
    const int64_t count = std::min<int64_t>(job.perWarp - job.first, FoldTotals::kMostTotals);
    for (int64_t number = 0; number < count; ++number) {
      const abi::GpuTotal &place = places[job.first + number];
      const auto [type, combiner] = life.description.loops[loop].totals[job.first + number];
      const bool isOnDevice = place.global >= 0 && !newerOnDevice.insert(place.global).second;
      job.totals[number] = {.slot = place.slot,
                            .global = place.global < 0 ? -1 : slotOfGlobal.at(place.global),
                            .combiner = uint8_t(combiner),
                            .isFloat = type == abi::Scalar::F32 || type == abi::Scalar::F64,
                            .size = uint8_t(abi::sizeOf(type)),
                            .continues = place.continues && isOnDevice,
                            .start = place.continues ? life.readGlobal(place.global) : place.start};
    }
    device.runBlocks(count, job);
    failures.expectTotals();
  }
}

void DeviceTotals::fetch() {
  failures.check();
  for (const int column : std::exchange(newerOnDevice, {}))
    life.writeGlobal(column, failures.total(slotOfGlobal.at(column)).value);
}

} // namespace mote::runtime::gpu
