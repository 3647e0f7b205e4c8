// The data of a program that runs on a GPU. Only the globals are on the host.
#pragma once

#include "runtime/cuda/DeviceGrid.h"
#include "runtime/cuda/Searches.h"

namespace mote::runtime::cuda {

struct DeviceWorld {
  /// Everything starts with its initial value.
  DeviceWorld(const abi::Description &description, const abi::GpuLoops &loops, Device &device,
              const RunOptions &options);
  DeviceWorld(const DeviceWorld &) = delete;

  /// Gives the new id for an Emit. In a loop's log, removals leave their sets to be flushed.
  int32_t carryOut(const abi::Event &event, std::span<const uint64_t> values, bool fromLoop);

  const abi::Description &description;
  const abi::GpuLoops &loops;
  Device &device;
  const RunOptions &options;
  std::vector<std::byte> globals;
  std::vector<abi::SetView> setViews;
  std::vector<abi::GridView> gridViews;
  std::deque<DeviceSet> sets;
  std::deque<DeviceGrid> grids;
  Failures failures;
  Searches searches;
};

} // namespace mote::runtime::cuda
