// The sets and grids of a program on several ranks' GPUs.
#pragma once

#include "runtime/gpu/Launcher.h"
#include "runtime/ranks/gpu/MirroredGrid.h"
#include "runtime/ranks/gpu/Neighbourhood.h"

namespace mote::runtime::gpu {

struct SplitWorld {
  DeviceWorld &held;
  Launcher &launcher;
  Ranks &ranks;
  /// Null for a set that every rank holds.
  std::vector<std::unique_ptr<SplitSet>> sets;
  /// By set, for the split ones that are searched.
  std::map<int, Neighbourhood> neighbourhoods;
  std::vector<std::unique_ptr<MirroredGrid>> grids;
};

} // namespace mote::runtime::gpu
