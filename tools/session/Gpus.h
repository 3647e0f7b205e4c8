// Finds the device for a GPU target.
#pragma once

#include "compiler/driver/GpuTarget.h"
#include "runtime/gpu/Driver.h"

namespace mote::tool {

/// Throws if the machine has none.
const runtime::gpu::Driver &driverOf(GpuApi api);

/// Makes a target that of a device, which is found as by runtime::gpu::findDevice.
runtime::gpu::DeviceInfo aimAtDevice(GpuTarget &target, const std::string &wanted, int turn);

} // namespace mote::tool
