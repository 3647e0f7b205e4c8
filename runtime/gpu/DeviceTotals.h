// Folds loops' totals on the device. They, and the globals that they go into, stay there until the host asks.
#pragma once

#include "runtime/core/Life.h"
#include "runtime/gpu/Failures.h"

#include <set>

namespace mote::runtime::gpu {

class DeviceTotals {
public:
  /// Those of the totals, and then of the globals.
  static int countSlots(const abi::GpuLoops &loops);

  DeviceTotals(Life &life, const abi::GpuLoops &loops, Device &device, Failures &failures);

  /// Gives Launch::totals, and lowers `blocks` to as many as are worth folding.
  PartialTotal *makeRoom(int loop, int64_t &blocks);
  /// Follows the loop's launch, if it `hasRun`.
  void fold(int loop, bool hasRun);
  /// Throws the first failure, or brings the totals and the globals up to date.
  void fetch();
  /// The host is about to overwrite a global.
  void forget(int column) { newerOnDevice.erase(column); }

private:
  Life &life;
  const abi::GpuLoops &loops;
  Device &device;
  Failures &failures;
  DeviceBuffer shares;
  std::map<int, int> slotOfGlobal;
  std::set<int> newerOnDevice;
};

} // namespace mote::runtime::gpu
