#include "tools/mote/Commands.h"
#include "tools/session/Gpus.h"

#include <fmt/format.h>

namespace mote::tool {

void listDevices() {
  for (const auto &[name, api] : kGpuTargetNames) {
    if (api == GpuApi::Emulator)
      continue;
    fmt::print("--target {}\n", name);
    try {
      const runtime::gpu::Driver &driver = driverOf(api);
      const std::vector<runtime::gpu::DeviceInfo> devices = driver.listDevices(driver);
      if (devices.empty())
        fmt::print("  none: the driver finds no device\n");
      for (const runtime::gpu::DeviceInfo &device : devices)
        fmt::print("  {}  {}: {} compute units, {:.1f} GiB, {} KiB to a block{}\n", device.handle,
                   device.name, device.multiprocessors, double(device.memoryBytes) / (1 << 30),
                   device.features.sharedBytes >> 10,
                   device.refusal.empty() ? "" : "; unusable, since it " + device.refusal);
    } catch (const std::runtime_error &error) {
      fmt::print("  none: {}\n", error.what());
    }
  }
}

} // namespace mote::tool
