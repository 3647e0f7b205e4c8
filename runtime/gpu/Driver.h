// Everything that the runtime asks of a GPU, as one table: NVIDIA's driver and CUB fill it, or the emulator.
// It needs no header of the toolkit. Sorting.cu checks it against them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace mote::runtime::gpu {

using Result = int;
inline constexpr Result kSuccess = 0, kOutOfMemory = 2;

/// The driver takes device addresses as 64-bit integers, which are passed just as pointers are.
using Address = void *;
using Context = struct OpaqueContext *;
using Module = struct OpaqueModule *;
using Kernel = struct OpaqueKernel *;
using Stream = struct OpaqueStream *;
using Marker = struct OpaqueMarker *; ///< What CUDA calls an event.

inline constexpr int kMultiprocessorCount = 16, kCapabilityMajor = 75, kCapabilityMinor = 76;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr int kErrorLog = 5, kErrorLogBytes = 6;

// The member, the driver's symbol, and the parameters.
#define MOTE_CUDA_FUNCTIONS(X)                                                                               \
  X(version, cuDriverGetVersion, int *)                                                                      \
  X(init, cuInit, unsigned)                                                                                  \
  X(errorString, cuGetErrorString, Result, const char **)                                                    \
  X(deviceCount, cuDeviceGetCount, int *)                                                                    \
  X(deviceAt, cuDeviceGet, int *, int)                                                                       \
  X(deviceName, cuDeviceGetName, char *, int, int)                                                           \
  X(deviceAttribute, cuDeviceGetAttribute, int *, int, int)                                                  \
  X(deviceMemory, cuDeviceTotalMem_v2, size_t *, int)                                                        \
  X(retainContext, cuDevicePrimaryCtxRetain, Context *, int)                                                 \
  X(releaseContext, cuDevicePrimaryCtxRelease_v2, int)                                                       \
  X(pushContext, cuCtxPushCurrent_v2, Context)                                                               \
  X(popContext, cuCtxPopCurrent_v2, Context *)                                                               \
  X(loadModule, cuModuleLoadDataEx, Module *, const void *, unsigned, int *, void **)                        \
  X(unloadModule, cuModuleUnload, Module)                                                                    \
  X(findKernel, cuModuleGetFunction, Kernel *, Module, const char *)                                         \
  X(launch, cuLaunchKernel, Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
    Stream, void **, void **)                                                                                \
  X(allocate, cuMemAlloc_v2, Address *, size_t)                                                              \
  X(release, cuMemFree_v2, Address)                                                                          \
  X(allocatePinned, cuMemAllocHost_v2, void **, size_t)                                                      \
  X(releasePinned, cuMemFreeHost, void *)                                                                    \
  X(fill, cuMemsetD32Async, Address, unsigned, size_t, Stream)                                               \
  X(copy, cuMemcpyDtoDAsync_v2, Address, const void *, size_t, Stream)                                       \
  X(upload, cuMemcpyHtoDAsync_v2, Address, const void *, size_t, Stream)                                     \
  X(download, cuMemcpyDtoHAsync_v2, void *, const void *, size_t, Stream)                                    \
  X(createStream, cuStreamCreate, Stream *, unsigned)                                                        \
  X(destroyStream, cuStreamDestroy_v2, Stream)                                                               \
  X(waitForStream, cuStreamSynchronize, Stream)                                                              \
  X(streamAwait, cuStreamWaitEvent, Stream, Marker, unsigned)                                                \
  X(createMarker, cuEventCreate, Marker *, unsigned)                                                         \
  X(destroyMarker, cuEventDestroy_v2, Marker)                                                                \
  X(recordMarker, cuEventRecord, Marker, Stream)                                                             \
  X(waitForMarker, cuEventSynchronize, Marker)                                                               \
  X(millisecondsBetween, cuEventElapsedTime, float *, Marker, Marker)

/// With null `scratch`, a sort or scan only sets `scratchBytes`.
struct Work {
  void *scratch;
  size_t scratchBytes;
  int count;
  Stream stream;
};

struct Driver {
#define MOTE_DECLARE(member, symbol, ...) Result (*member)(__VA_ARGS__);
  MOTE_CUDA_FUNCTIONS(MOTE_DECLARE)
#undef MOTE_DECLARE

  /// These two give an error's text, or null. The sort is stable, and looks at the low `bits` of each key.
  const char *(*sortPairs)(Work &, const uint64_t *keys, uint64_t *sortedKeys, const int32_t *values,
                           int32_t *sortedValues, int bits);
  const char *(*runningTotals)(Work &, const int32_t *values, int32_t *totals);
};

/// Throws unless the result is success.
void check(const Driver &driver, Result result, const char *action);

struct DeviceInfo {
  int handle = 0;
  std::string name;
  int capability = 0; ///< 75 for sm_75.
  int multiprocessors = 0;
  size_t memoryBytes = 0;
};

/// Processes take the devices that CUDA_VISIBLE_DEVICES shows in turn. Throws if there is none, or it is too
/// old.
DeviceInfo findDevice(const Driver &driver, int turn);

} // namespace mote::runtime::gpu
