// A stand-in for the CUDA driver, which runs kernels on the CPU and is stricter than any GPU.
#pragma once

#include "runtime/gpu/Driver.h"

namespace mote::emulator {

/// Its modules are abi::emulation::Image. Only one thread may use it at a time.
const runtime::gpu::Driver &driver();

} // namespace mote::emulator
