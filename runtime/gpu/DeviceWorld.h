// The sets, grids and searches of a program on a GPU.
#pragma once

#include "runtime/gpu/DeviceGrid.h"
#include "runtime/gpu/Searches.h"

namespace mote::runtime::gpu {

struct DeviceWorld {
  /// Everything starts with its initial value.
  DeviceWorld(const abi::Description &description, abi::GpuLoops plans, Device &device)
      : description(description), loops(std::move(plans)), device(device), setViews(description.sets.size()),
        gridViews(description.grids.size()), failures(description, loops, device),
        searches(description, sets, device, failures) {
    for (size_t set = 0; set < setViews.size(); ++set)
      sets.emplace_back(description.sets[set], setViews[set], device);
    for (const abi::Grid &grid : description.grids)
      grids.emplace_back(grid, device);
  }
  DeviceWorld(const DeviceWorld &) = delete;

  const abi::Description &description;
  const abi::GpuLoops loops;
  Device &device;
  std::vector<abi::SetView> setViews;
  std::vector<abi::GridView> gridViews;
  std::deque<DeviceSet> sets;
  std::deque<DeviceGrid> grids;
  Failures failures;
  Searches searches;
};

} // namespace mote::runtime::gpu
