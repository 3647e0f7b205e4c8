// Sorts a set by bin and cell, and cuts it into the pieces that thread blocks take.
#pragma once

#include "runtime/gpu/DeviceSet.h"
#include "runtime/gpu/Gauge.h"

namespace mote::runtime::gpu {

class Bins {
public:
  Bins(DeviceSet &set, Device &device) : set(set), device(device), drift(device) {}

  /// Sorts again if need be. `computeKeys` queues the loop's key kernel.
  void refresh(int family, const abi::GpuLoop &loop, FunctionRef<void(int32_t *keys)> computeKeys);

  const Piece *pieces() const { return pieceBuffer.as<Piece>(); }
  const int32_t *pieceCount() const { return lastTotal; }
  uint64_t *strays() const { return drift.word(); }

private:
  bool hasDrifted();

  DeviceSet &set;
  Device &device;
  DriftCounter drift;
  DeviceBuffer keys, counts, totals, pieceBuffer;
  const int32_t *lastTotal = nullptr;
  int sortedFamily = -1, age = 0;
  uint64_t sortedMove = 0, strayed = 0;
};

} // namespace mote::runtime::gpu
