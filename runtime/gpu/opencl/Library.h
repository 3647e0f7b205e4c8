// The functions of libOpenCL, which is loaded at their first use.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>

namespace mote::runtime::gpu::opencl {

#define MOTE_OPENCL_FUNCTIONS(X)                                                                             \
  X(BuildProgram)                                                                                            \
  X(CreateBuffer)                                                                                            \
  X(CreateBufferWithProperties)                                                                              \
  X(CreateCommandQueueWithProperties)                                                                        \
  X(CreateContext)                                                                                           \
  X(CreateKernel)                                                                                            \
  X(CreateProgramWithIL)                                                                                     \
  X(EnqueueBarrierWithWaitList)                                                                              \
  X(EnqueueMarkerWithWaitList)                                                                               \
  X(EnqueueNDRangeKernel)                                                                                    \
  X(EnqueueReadBuffer)                                                                                       \
  X(EnqueueWriteBuffer)                                                                                      \
  X(Finish)                                                                                                  \
  X(Flush)                                                                                                   \
  X(GetDeviceIDs)                                                                                            \
  X(GetDeviceInfo)                                                                                           \
  X(GetEventProfilingInfo)                                                                                   \
  X(GetMemObjectInfo)                                                                                        \
  X(GetPlatformIDs)                                                                                          \
  X(GetProgramBuildInfo)                                                                                     \
  X(ReleaseCommandQueue)                                                                                     \
  X(ReleaseContext)                                                                                          \
  X(ReleaseEvent)                                                                                            \
  X(ReleaseKernel)                                                                                           \
  X(ReleaseMemObject)                                                                                        \
  X(ReleaseProgram)                                                                                          \
  X(SVMAlloc)                                                                                                \
  X(SVMFree)                                                                                                 \
  X(SetKernelArg)                                                                                            \
  X(SetKernelExecInfo)                                                                                       \
  X(WaitForEvents)

struct Library {
#define MOTE_DECLARE(name) decltype(&::cl##name) cl##name;
  MOTE_OPENCL_FUNCTIONS(MOTE_DECLARE)
#undef MOTE_DECLARE
};

/// Throws if there is no such library.
const Library &library();

const char *nameOfError(cl_int error);

} // namespace mote::runtime::gpu::opencl
