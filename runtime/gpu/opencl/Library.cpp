#include "runtime/gpu/opencl/Library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <vector>

namespace mote::runtime::gpu::opencl {

/// A driver often brings another version of LLVM than Mote's, and must bind to its own. libOpenCL would let
/// it bind to ours, but leaves alone a driver that is already loaded.
static void loadDriversApart() {
  const char *const chosen = std::getenv("OCL_ICD_VENDORS");
  const std::filesystem::path place = chosen ? chosen : "/etc/OpenCL/vendors";
  std::error_code isNoFolder;
  std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(place, isNoFolder), {});
  files.push_back(place);
  for (const std::filesystem::path &file : files)
    if (std::string driver; file.extension() == ".icd" && std::getline(std::ifstream(file), driver))
      dlopen(driver.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_DEEPBIND);
}

static Library openLibrary() {
  loadDriversApart();
  void *const handle = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw std::runtime_error(fmt::format("there is no OpenCL library: {}", dlerror()));
  const auto find = [&]<class Function>(Function &member, const char *symbol) {
    member = reinterpret_cast<Function>(dlsym(handle, symbol));
    if (!member)
      throw std::runtime_error(fmt::format("libOpenCL is older than OpenCL 3.0: it has no `{}`", symbol));
  };
  Library functions{};
#define MOTE_FIND(name) find(functions.cl##name, "cl" #name);
  MOTE_OPENCL_FUNCTIONS(MOTE_FIND)
#undef MOTE_FIND
  return functions;
}

const Library &library() {
  static const Library functions = openLibrary();
  return functions;
}

const char *nameOfError(cl_int error) {
  switch (error) {
  case CL_DEVICE_NOT_AVAILABLE:
    return "the device is not available";
  case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    return "the device is out of memory";
  case CL_OUT_OF_RESOURCES:
    return "the device is out of resources";
  case CL_OUT_OF_HOST_MEMORY:
    return "the host is out of memory";
  case CL_BUILD_PROGRAM_FAILURE:
    return "the driver cannot compile the code";
  case CL_INVALID_WORK_GROUP_SIZE:
    return "the device cannot run so many threads of it in a block";
  default:
    return "the driver refuses";
  }
}

} // namespace mote::runtime::gpu::opencl
