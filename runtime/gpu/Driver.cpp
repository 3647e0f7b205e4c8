#include "runtime/gpu/Driver.h"

#include <fmt/format.h>

#include <array>

namespace mote::runtime::gpu {

static constexpr int kOldestCapability = 75;

void check(const Driver &driver, Result result, const char *action) {
  if (result == kSuccess)
    return;
  const char *text = nullptr;
  if (driver.errorString(result, &text) != kSuccess)
    text = "unknown error";
  throw std::runtime_error(fmt::format("CUDA cannot {}: {} (error {})", action, text, result));
}

DeviceInfo findDevice(const Driver &driver, int turn) {
  int count = 0;
  check(driver, driver.init(0), "find a device");
  check(driver, driver.deviceCount(&count), "count the devices");
  if (count == 0)
    throw std::runtime_error("there is no CUDA device");
  DeviceInfo info;
  std::array<char, 256> name{};
  check(driver, driver.deviceAt(&info.handle, turn % count), "open the device");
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
  if (info.capability < kOldestCapability)
    throw std::runtime_error(fmt::format("{} is sm_{}, and Mote needs sm_{} or later", info.name,
                                         info.capability, kOldestCapability));
  return info;
}

} // namespace mote::runtime::gpu
