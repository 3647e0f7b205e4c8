// The back end for several ranks with a GPU each.
#pragma once

#include "runtime/core/Life.h"
#include "runtime/gpu/Driver.h"

namespace mote::runtime::gpu {

/// Takes code that was compiled for ranks.
BackendFactory startOnRanks(const Driver &driver, DeviceInfo info);

} // namespace mote::runtime::gpu
