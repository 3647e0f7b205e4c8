#include "runtime/gpu/Bins.h"

#include "runtime/base/Box.h"

namespace mote::runtime::gpu {

/// Asking the device whether particles have drifted would mean waiting for it, so bins are renewed after this
/// many loops. Tiles have a margin of one cell, and a particle beyond it only runs more slowly.
static constexpr int kLoopsPerSort = 16;
/// Large pieces spread the cost of their tiles, and small ones spread a small set over the device.
static constexpr int64_t kMaxPieceParticles = 2048, kPiecesPerMultiprocessor = 4;

void Bins::refresh(DeviceSet &set, int family, const abi::GpuLoop &loop, Device &device,
                   const std::function<void(int32_t *)> &computeKeys) {
  if (family == sortedFamily && set.lastMove() == sortedMove && ++age < kLoopsPerSort)
    return;
  const int64_t count = set.count();
  const int64_t share = ceilDiv(count, kPiecesPerMultiprocessor * device.info().multiprocessors);
  computeKeys(keys.reserve<int32_t>(device, ByteCount(count) * loop.keyRank, set.purpose));
  const Binning binning{keys.as<int32_t>(),
                        count,
                        loop.keyRank,
                        std::countr_zero(unsigned(loop.binSide)),
                        /*binBits=*/30 / loop.keyRank,
                        int32_t(std::min(roundUp(share, kBlockThreads), kMaxPieceParticles))};
  device.run(count, KeyByBin{binning, device.unsorted(count, set.purpose)});
  const Pairs sorted = device.sort(count, binning.rank * (binning.sideBits + binning.binBits), set.purpose);

  device.run(count, FlagPieces{binning, sorted.keys, flags.reserve<int32_t>(device, count, set.purpose)});
  device.runningTotals(flags.as<int32_t>(), totals.reserve<int32_t>(device, count, set.purpose), count,
                       set.purpose);
  device.run(count, ListPieces{binning, sorted.values, totals.as<int32_t>(),
                               pieceBuffer.reserve<Piece>(device, count + 1, set.purpose)});
  set.reorder(sorted.values, count);
  lastTotal = totals.as<int32_t>() + count - 1;
  sortedFamily = family;
  sortedMove = set.lastMove();
  age = 0;
}

} // namespace mote::runtime::gpu
