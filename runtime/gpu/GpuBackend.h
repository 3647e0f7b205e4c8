// Runs a program with its loops on a GPU and its serial code on the host.
#pragma once

#include "runtime/core/Life.h"
#include "runtime/gpu/Driver.h"

namespace mote::runtime::gpu {

/// For one program, whose lives share the device and its loaded kernels.
BackendFactory startOn(const Driver &driver);

} // namespace mote::runtime::gpu
