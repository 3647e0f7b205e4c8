// Everything that the runtime asks of a GPU, as one table in the shape of NVIDIA's driver. That and CUB fill
// it, or the emulator, or OpenCL. It needs no header of the toolkit. Sorting.cu checks it against them.
#pragma once

#include "runtime/abi/GpuDescription.h"

#include <cstddef>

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
using Graph = struct OpaqueGraph *;
using Node = struct OpaqueNode *;
using Replay = struct OpaqueReplay *; ///< A graph that is ready to launch.

struct NodeSettings {
  Kernel kernel;
  unsigned blocks[3], threads[3], sharedBytes;
  void **parameters;
  void *unused[3];
};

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
  X(millisecondsBetween, cuEventElapsedTime, float *, Marker, Marker)                                        \
  X(createGraph, cuGraphCreate, Graph *, unsigned)                                                           \
  X(destroyGraph, cuGraphDestroy, Graph)                                                                     \
  X(addNode, cuGraphAddKernelNode_v2, Node *, Graph, const Node *, size_t, const NodeSettings *)             \
  X(createReplay, cuGraphInstantiateWithFlags, Replay *, Graph, unsigned long long)                          \
  X(destroyReplay, cuGraphExecDestroy, Replay)                                                               \
  X(changeNode, cuGraphExecKernelNodeSetParams_v2, Replay, Node, const NodeSettings *)                       \
  X(replay, cuGraphLaunch, Replay, Stream)

/// With null `scratch`, a sort or scan only sets `scratchBytes`.
struct Work {
  void *scratch;
  size_t scratchBytes;
  int count;
  Stream stream;
};

struct DeviceInfo {
  int handle = 0;
  std::string name;
  int capability = 0; ///< 75 for sm_75.
  int multiprocessors = 0;
  /// A driver may choose the width for each kernel.
  int leastWarpLanes = abi::gpu::kMaxWarpLanes;
  size_t memoryBytes = 0;
  abi::GpuFeatures features;
  /// Why Mote cannot use it, as in "lacks cl_khr_fp64".
  std::string refusal;
};

/// OpenCL leaves out graphs, sorts, and the functions that only `listCudaDevices` calls.
struct Driver {
  const char *name;
  /// Throws if the driver cannot start.
  std::vector<DeviceInfo> (*listDevices)(const Driver &);

#define MOTE_DECLARE(member, symbol, ...) Result (*member)(__VA_ARGS__);
  MOTE_CUDA_FUNCTIONS(MOTE_DECLARE)
#undef MOTE_DECLARE

  /// Stands for `releaseContext` where each `retainContext` makes a new one.
  Result (*destroyContext)(Context);
  /// These two give an error's text, or null. The sort is stable, and looks at the low `bits` of each key.
  const char *(*sortPairs)(Work &, const uint64_t *keys, uint64_t *sortedKeys, const int32_t *values,
                           int32_t *sortedValues, int bits);
  const char *(*runningTotals)(Work &, const int32_t *values, int32_t *totals);
};

/// Throws unless the result is success.
void check(const Driver &driver, Result result, const char *action);

std::vector<DeviceInfo> listCudaDevices(const Driver &driver);

/// `wanted` is a device's number or a part of its name; if empty, $MOTE_DEVICE is. Otherwise the first device
/// is meant. Unless a number is given, processes take the devices of that name in turn. Throws if there is no
/// such device, or Mote cannot use it.
DeviceInfo findDevice(const Driver &driver, std::string wanted, int turn);

} // namespace mote::runtime::gpu
