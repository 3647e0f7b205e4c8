#include "runtime/gpu/cuda/Cuda.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace mote::runtime::gpu {
namespace {

/// An older driver starts and runs Mote's own kernels, and fails only at the first sort.
void requireVersion(const Driver &driver, int needed) {
  const auto spell = [](int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); };
  int found = 0;
  if (driver.version(&found) != kSuccess || found == 0)
    throw std::runtime_error("the CUDA driver does not give its version; it may be the toolkit's stub");
  if (found < needed)
    throw std::runtime_error(fmt::format("the driver supports CUDA {}, but this mote was built with CUDA {}; "
                                         "update the driver, or build Mote with an older toolkit",
                                         spell(found), spell(needed)));
}

Driver openLibrary() {
  void *const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw std::runtime_error(fmt::format("there is no CUDA driver: {}", dlerror()));
  const auto find = [&]<class Function>(Function &member, const char *symbol) {
    member = reinterpret_cast<Function>(dlsym(library, symbol));
    if (!member)
      throw std::runtime_error(fmt::format("the CUDA driver is too old: it has no `{}`", symbol));
  };
  Driver driver{.name = "CUDA", .listDevices = listCudaDevices};
#ifdef MOTE_HAS_CUDA_TOOLKIT
  const int toolkitVersion = addCub(driver);
#else
  const int toolkitVersion = 0;
#endif
  if (!driver.sortPairs)
    throw std::runtime_error("this mote was built without the CUDA toolkit, so it cannot use a GPU");
  find(driver.version, "cuDriverGetVersion");
  requireVersion(driver, toolkitVersion);
#define MOTE_FIND(member, symbol, ...) find(driver.member, #symbol);
  MOTE_CUDA_FUNCTIONS(MOTE_FIND)
#undef MOTE_FIND
  return driver;
}

} // namespace

const Driver &loadCuda() {
  static const Driver driver = openLibrary();
  return driver;
}

} // namespace mote::runtime::gpu
