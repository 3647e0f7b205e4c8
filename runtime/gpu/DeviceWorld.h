// The sets, grids and searches of a program on a GPU.
#pragma once

#include "runtime/abi/Sharing.h"
#include "runtime/base/Slices.h"
#include "runtime/gpu/DeviceGrid.h"
#include "runtime/gpu/DeviceTotals.h"
#include "runtime/gpu/Searches.h"

namespace mote::runtime::gpu {

struct DeviceWorld {
  /// Everything starts with its initial value. Of a set that the ranks can split, it holds this one's share.
  DeviceWorld(Life &life, abi::GpuLoops plans, Device &device)
      : description(life.description), loops(std::move(plans)), device(device),
        setViews(description.sets.size()), viewsOfShares(setViews.size()),
        gridViews(description.grids.size()),
        failures(description, loops, device, DeviceTotals::countSlots(loops)),
        totals(life, loops, device, failures), searches(description, sets, device, failures) {
    const Ranks &ranks = life.ranks;
    for (int set = 0; const abi::Set &info : description.sets) {
      const bool isSplit = !ranks.isAlone() && !abi::whyWhole(description, set);
      const Slices slices = Slices::even(info.count, ranks.size());
      sets.emplace_back(info, (isSplit ? viewsOfShares : setViews)[set++], device,
                        isSplit ? slices.begin(ranks.rank()) : 0,
                        isSplit ? slices.end(ranks.rank()) : info.count);
    }
    for (const abi::Grid &grid : description.grids)
      grids.emplace_back(grid, device, /*hasFlags=*/!ranks.isAlone());
  }
  DeviceWorld(const DeviceWorld &) = delete;

  const abi::Description &description;
  const abi::GpuLoops loops;
  Device &device;
  /// Serial code sees the first.
  std::vector<abi::SetView> setViews, viewsOfShares;
  std::vector<abi::GridView> gridViews;
  std::deque<DeviceSet> sets;
  std::deque<DeviceGrid> grids;
  Failures failures;
  DeviceTotals totals;
  Searches searches;
};

} // namespace mote::runtime::gpu
