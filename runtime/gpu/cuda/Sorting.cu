// The only part that nvcc compiles. CUB launches through cudart, which joins the driver's primary context.
#include "runtime/gpu/cuda/Cuda.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda.h>

namespace mote::runtime::gpu {
namespace {

template <class... Ours, class... Theirs>
constexpr bool passAlike(Result (*)(Ours...), CUresult (*)(Theirs...)) {
  return ((sizeof(Ours) == sizeof(Theirs) &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>) &&
          ...);
}

#define MOTE_COMPARE(member, symbol, ...)                                                                    \
  static_assert(passAlike(decltype(Driver::member){}, decltype(&::symbol){}));
MOTE_CUDA_FUNCTIONS(MOTE_COMPARE)

static_assert(kSuccess == CUDA_SUCCESS && kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(kMultiprocessorCount == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(kCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kNonBlockingStream == CU_STREAM_NON_BLOCKING);
static_assert(sizeof(NodeSettings) == sizeof(CUDA_KERNEL_NODE_PARAMS_v2) &&
              offsetof(NodeSettings, threads) == offsetof(CUDA_KERNEL_NODE_PARAMS_v2, blockDimX) &&
              offsetof(NodeSettings, sharedBytes) == offsetof(CUDA_KERNEL_NODE_PARAMS_v2, sharedMemBytes) &&
              offsetof(NodeSettings, parameters) == offsetof(CUDA_KERNEL_NODE_PARAMS_v2, kernelParams));
static_assert(kErrorLog == CU_JIT_ERROR_LOG_BUFFER && kErrorLogBytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);

const char *textOf(cudaError_t error) { return error == cudaSuccess ? nullptr : cudaGetErrorString(error); }

const char *sortPairs(Work &work, const uint64_t *keys, uint64_t *sortedKeys, const int32_t *values,
                      int32_t *sortedValues, int bits) {
  return textOf(cub::DeviceRadixSort::SortPairs(work.scratch, work.scratchBytes, keys, sortedKeys, values,
                                                sortedValues, work.count, 0, bits,
                                                reinterpret_cast<cudaStream_t>(work.stream)));
}

const char *runningTotals(Work &work, const int32_t *values, int32_t *totals) {
  return textOf(cub::DeviceScan::InclusiveSum(work.scratch, work.scratchBytes, values, totals, work.count,
                                              reinterpret_cast<cudaStream_t>(work.stream)));
}

} // namespace

int addCub(Driver &driver) {
  driver.sortPairs = sortPairs;
  driver.runningTotals = runningTotals;
  return CUDART_VERSION;
}

} // namespace mote::runtime::gpu
