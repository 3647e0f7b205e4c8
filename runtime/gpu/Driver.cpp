#include "runtime/gpu/Driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace mote::runtime::gpu {

static constexpr int kOldestCapability = 75;

void check(const Driver &driver, Result result, const char *action) {
  if (result == kSuccess)
    return;
  const char *text = nullptr;
  if (driver.errorString(result, &text) != kSuccess)
    text = "unknown error";
  throw std::runtime_error(fmt::format("{} cannot {}: {} (error {})", driver.name, action, text, result));
}

std::vector<DeviceInfo> listCudaDevices(const Driver &driver) {
  int count = 0;
  check(driver, driver.init(0), "find a device");
  check(driver, driver.deviceCount(&count), "count the devices");
  std::vector<DeviceInfo> devices(count);
  for (int number = 0; DeviceInfo &info : devices) {
    std::array<char, 256> name{};
    check(driver, driver.deviceAt(&info.handle, number++), "open the device");
    check(driver, driver.deviceName(name.data(), name.size() - 1, info.handle), "name the device");
    check(driver, driver.deviceMemory(&info.memoryBytes, info.handle), "measure the device's memory");
    const auto attribute = [&](int which) {
      int value = 0;
      check(driver, driver.deviceAttribute(&value, which, info.handle), "describe the device");
      return value;
    };
    info.name = name.data();
    info.capability = 10 * attribute(kCapabilityMajor) + attribute(kCapabilityMinor);
    info.multiprocessors = attribute(kMultiprocessorCount);
    info.features = abi::kCudaFeatures;
    if (info.capability < kOldestCapability)
      info.refusal =
          fmt::format("is sm_{}, and Mote needs sm_{} or later", info.capability, kOldestCapability);
  }
  return devices;
}

DeviceInfo findDevice(const Driver &driver, std::string wanted, int turn) {
  if (const char *preset = std::getenv("MOTE_DEVICE"); preset && wanted.empty())
    wanted = preset;
  std::vector<DeviceInfo> devices = driver.listDevices(driver);
  if (devices.empty())
    throw std::runtime_error(fmt::format("there is no {} device", driver.name));
  size_t first = 0;
  while (first < devices.size() && wanted != std::to_string(first))
    ++first;
  // Longer numbers are names, as in 4090.
  const bool isNumber = !wanted.empty() && wanted.size() < 3 && std::ranges::all_of(wanted, isdigit);
  if (!isNumber)
    first =
        std::ranges::find_if(
            devices, [&](const DeviceInfo &info) { return strcasestr(info.name.c_str(), wanted.c_str()); }) -
        devices.begin();
  if (first == devices.size())
    throw std::runtime_error(fmt::format(
        "there is no {} device `{}`; `mote devices` lists those that there are", driver.name, wanted));
  if (!isNumber) {
    std::erase_if(devices,
                  [name = devices[first].name](const DeviceInfo &info) { return info.name != name; });
    first = turn % devices.size();
  }
  if (!devices[first].refusal.empty())
    throw std::runtime_error(devices[first].name + " " + devices[first].refusal);
  return devices[first];
}

} // namespace mote::runtime::gpu
