// Any driver of OpenCL that takes SPIR-V.
#pragma once

#include "runtime/gpu/Driver.h"

namespace mote::runtime::gpu {

/// Throws if the machine has no OpenCL library. Its modules are abi::spirv::Images.
const Driver &loadOpenCl();

} // namespace mote::runtime::gpu
