// NVIDIA's driver.
#pragma once

#include "runtime/gpu/Driver.h"

namespace mote::runtime::gpu {

/// Throws if this build has no CUDA support, or the machine has no driver that is new enough.
const Driver &loadCuda();

/// Sets the table's sort and scan to CUB's, and gives the toolkit's version, as 12040 for 12.4. It is built
/// only with the toolkit.
int addCub(Driver &driver);

} // namespace mote::runtime::gpu
