// Runs a program on the CPU.
#pragma once

#include "runtime/core/Life.h"

namespace mote::runtime {

/// A BackendFactory.
std::unique_ptr<Backend> startOnCpu(Life &life);

} // namespace mote::runtime
