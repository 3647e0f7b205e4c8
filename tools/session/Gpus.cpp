#include "tools/session/Gpus.h"

#include "runtime/gpu/cuda/Cuda.h"
#include "runtime/gpu/emulator/Emulator.h"
#include "runtime/gpu/opencl/OpenCl.h"

#include <algorithm>

namespace mote::tool {

const runtime::gpu::Driver &driverOf(GpuApi api) {
  if (api == GpuApi::Emulator)
    return emulator::driver();
  return api == GpuApi::OpenCl ? runtime::gpu::loadOpenCl() : runtime::gpu::loadCuda();
}

runtime::gpu::DeviceInfo aimAtDevice(GpuTarget &target, const std::string &wanted, int turn) {
  runtime::gpu::DeviceInfo device = runtime::gpu::findDevice(driverOf(target.api), wanted, turn);
  target.deviceName = device.name;
  target.features = device.features;
  if (target.api != GpuApi::OpenCl)
    target.capability = *std::prev(std::ranges::upper_bound(kGpuCapabilities, device.capability));
  return device;
}

} // namespace mote::tool
