// The devices of all OpenCL platforms, and what each can do.
#pragma once

#include "runtime/gpu/Driver.h"
#include "runtime/gpu/opencl/Library.h"

namespace mote::runtime::gpu::opencl {

struct KnownDevice {
  cl_device_id id;
  /// Its handle is its place in the list.
  DeviceInfo info;
  /// Of cl_ext_buffer_device_address. Without those it has shared virtual memory.
  bool hasAddresses;
  size_t mostBufferBytes;
};

/// GPUs come first.
const std::vector<KnownDevice> &knownDevices();

} // namespace mote::runtime::gpu::opencl
