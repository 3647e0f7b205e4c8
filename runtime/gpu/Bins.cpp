#include "runtime/gpu/Bins.h"

#include "runtime/base/Box.h"

namespace mote::runtime::gpu {

/// A particle outside its tiles costs about as much as sorting this many.
static constexpr uint64_t kSortedPerStray = 4;
/// Particles that only mix within their bins are not counted, but spoil the order of the cells.
static constexpr int kMostLoopsPerSort = 256;
/// Large pieces spread the cost of their tiles, and small ones spread a small set over the device.
static constexpr int64_t kMostParticlesPerThread = 8, kPiecesPerMultiprocessor = 4;

bool Bins::hasDrifted() {
  strayed += drift.read().value_or(0);
  return ++age == kMostLoopsPerSort || strayed * kSortedPerStray > uint64_t(set.count());
}

void Bins::refresh(int family, const abi::GpuLoop &loop, FunctionRef<void(int32_t *)> computeKeys) {
  if (family == sortedFamily && set.lastMove() == sortedMove && !hasDrifted())
    return;
  const int64_t count = set.count();
  const int64_t share = ceilDiv(count, kPiecesPerMultiprocessor * device.info().multiprocessors);
  computeKeys(keys.reserve<int32_t>(device, ByteCount(count) * loop.keyRank, set.purpose));
  const Binning binning{
      keys.as<int32_t>(),
      count,
      loop.keyRank,
      std::countr_zero(unsigned(loop.binSide)),
      /*binBits=*/30 / loop.keyRank,
      int32_t(std::min(roundUp(share, loop.threads), kMostParticlesPerThread * loop.threads))};
  device.run(count, KeyByBin{binning, device.unsorted(count, set.purpose)});
  const Pairs sorted = device.sort(count, binning.rank * (binning.sideBits + binning.binBits), set.purpose);

  auto *const perItem = counts.reserve<int32_t>(device, count, set.purpose);
  auto *const running = totals.reserve<int32_t>(device, count, set.purpose);
  device.run(count, CountPieces{binning, sorted.keys, perItem});
  device.runningTotals(perItem, running, count, set.purpose);
  device.run(count, ListPieces{binning, sorted.keys, sorted.values, running,
                               pieceBuffer.reserve<Piece>(device, count + 1, set.purpose)});
  if (!loop.sumsInWarps)
    device.run(count, SpreadPieces{count, sorted.values, running, pieces(), perItem});
  set.reorder(loop.sumsInWarps ? sorted.values : perItem, count);
  lastTotal = running + count - 1;
  sortedFamily = family;
  sortedMove = set.lastMove();
  strayed = age = 0;
  drift.restart();
}

} // namespace mote::runtime::gpu
