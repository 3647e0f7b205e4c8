#include "runtime/cuda/Driver.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

namespace mote::runtime::cuda {
namespace {

constexpr int kOldestCapability = 75;

Driver openLibrary() {
  void *const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw std::runtime_error(fmt::format("there is no CUDA driver: {}", dlerror()));
  const auto find = [&]<class Function>(Function &member, const char *symbol) {
    member = reinterpret_cast<Function>(dlsym(library, symbol));
    if (!member)
      throw std::runtime_error(fmt::format("the CUDA driver is too old: it has no `{}`", symbol));
  };
  Driver driver{};
#define MOTE_FIND(member, symbol, ...) find(driver.member, #symbol);
  MOTE_CUDA_FUNCTIONS(MOTE_FIND)
#undef MOTE_FIND
#ifdef MOTE_HAS_CUDA_TOOLKIT
  addCub(driver);
#endif
  if (!driver.sortPairs)
    throw std::runtime_error("this mote was built without the CUDA toolkit, so it cannot use a GPU");
  return driver;
}

} // namespace

const Driver &loadDriver() {
  static const Driver driver = openLibrary();
  return driver;
}

void check(const Driver &driver, Result result, const char *action) {
  if (result == kSuccess)
    return;
  const char *text = nullptr;
  if (driver.errorString(result, &text) != kSuccess)
    text = "unknown error";
  throw std::runtime_error(fmt::format("CUDA cannot {}: {} (error {})", action, text, result));
}

DeviceInfo findDevice(const Driver &driver) {
  int count = 0;
  check(driver, driver.init(0), "find a device");
  check(driver, driver.deviceCount(&count), "count the devices");
  if (count == 0)
    throw std::runtime_error("there is no CUDA device");
  DeviceInfo info;
  std::array<char, 256> name{};
  check(driver, driver.deviceAt(&info.handle, 0), "open the device");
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

} // namespace mote::runtime::cuda
