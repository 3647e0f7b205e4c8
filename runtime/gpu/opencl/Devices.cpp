#include "runtime/gpu/opencl/Devices.h"

#include <fmt/ranges.h>

namespace mote::runtime::gpu::opencl {
namespace {

// From cl_ext_float_atomics, which older headers lack.
constexpr cl_device_info kF32Atomics = 0x4231, kF64Atomics = 0x4232;
constexpr cl_bitfield kGlobalAndLocalAdd = 1 << 1 | 1 << 17;

/// What a device cannot answer is zero.
template <class T>
T ask(cl_device_id device, cl_device_info question) {
  T answer{};
  library().clGetDeviceInfo(device, question, sizeof answer, &answer, nullptr);
  return answer;
}

std::string askText(cl_device_id device, cl_device_info question) {
  size_t size = 0;
  library().clGetDeviceInfo(device, question, 0, nullptr, &size);
  std::string text(size, '\0');
  library().clGetDeviceInfo(device, question, size, text.data(), nullptr);
  text.erase(text.find_last_not_of({" \0", 2}) + 1);
  return text;
}

template <class Item, class List>
std::vector<Item> listAll(List list) {
  cl_uint count = 0;
  std::vector<Item> items(list(0, nullptr, &count) == CL_SUCCESS ? count : 0);
  if (!items.empty())
    list(count, items.data(), nullptr);
  return items;
}

KnownDevice describe(cl_device_id id) {
  const std::string extensions = " " + askText(id, CL_DEVICE_EXTENSIONS) + " ";
  const auto has = [&](const std::string &name) {
    return extensions.find(" " + name + " ") != std::string::npos;
  };
  const auto adds = [&](cl_device_info type) {
    return has("cl_ext_float_atomics") &&
           (ask<cl_bitfield>(id, type) & kGlobalAndLocalAdd) == kGlobalAndLocalAdd;
  };
  const bool hasAddresses = has("cl_ext_buffer_device_address");

  std::vector<std::string> lacking;
  const auto require = [&](bool holds, const std::string &name) { holds ? void() : lacking.push_back(name); };
  require(askText(id, CL_DEVICE_IL_VERSION).find("SPIR-V_1.3") != std::string::npos, "SPIR-V 1.3");
  require(ask<cl_uint>(id, CL_DEVICE_ADDRESS_BITS) == 64, "64-bit addresses");
  require(hasAddresses ||
              ask<cl_bitfield>(id, CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
          "shared virtual memory or cl_ext_buffer_device_address");
  require(ask<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE) >= abi::gpu::kBlockThreads,
          fmt::format("work-groups of {}", abi::gpu::kBlockThreads));
  for (const char *name : {"cl_khr_fp64", "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics",
                           "cl_khr_subgroup_shuffle"})
    require(has(name), name);

  const abi::GpuFeatures features{
      .sharedBytes = int64_t(ask<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE)),
      .addsF32 = adds(kF32Atomics),
      .addsF64 = adds(kF64Atomics),
      .dividesExactly =
          (ask<cl_bitfield>(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
      .hasDivergentWarps = has("cl_khr_subgroup_non_uniform_vote") && has("cl_khr_subgroup_ballot")};
  return {id,
          {.name = askText(id, CL_DEVICE_NAME),
           .multiprocessors = int(ask<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS)),
           .leastWarpLanes = 1,
           .memoryBytes = ask<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
           .features = features,
           .refusal = lacking.empty() ? "" : fmt::format("lacks {}", fmt::join(lacking, ", "))},
          hasAddresses,
          ask<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE)};
}

std::vector<KnownDevice> findDevices() {
  std::vector<KnownDevice> devices;
  for (const bool wantsGpus : {true, false})
    for (cl_platform_id platform : listAll<cl_platform_id>(library().clGetPlatformIDs))
      for (cl_device_id id : listAll<cl_device_id>([&](cl_uint size, cl_device_id *ids, cl_uint *count) {
             return library().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, size, ids, count);
           }))
        if (bool(ask<cl_device_type>(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) == wantsGpus)
          devices.push_back(describe(id));
  for (int handle = 0; KnownDevice &device : devices)
    device.info.handle = handle++;
  return devices;
}

} // namespace

const std::vector<KnownDevice> &knownDevices() {
  static const std::vector<KnownDevice> devices = findDevices();
  return devices;
}

} // namespace mote::runtime::gpu::opencl
