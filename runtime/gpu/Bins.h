// Sorts a set by bin and cell, and cuts it into the pieces that thread blocks take.
#pragma once

#include "runtime/abi/GpuDescription.h"
#include "runtime/gpu/DeviceSet.h"

namespace mote::runtime::gpu {

class Bins {
public:
  /// Sorts again if need be. `computeKeys` queues the loop's key kernel.
  void refresh(DeviceSet &set, int family, const abi::GpuLoop &loop, Device &device,
               const std::function<void(int32_t *keys)> &computeKeys);

  const Piece *pieces() const { return pieceBuffer.as<Piece>(); }
  const int32_t *pieceCount() const { return lastTotal; }

private:
  DeviceBuffer keys, flags, totals, pieceBuffer;
  const int32_t *lastTotal = nullptr;
  int sortedFamily = -1, age = 0;
  uint64_t sortedMove = 0;
};

} // namespace mote::runtime::gpu
