// Runs a program on the CPUs of several ranks, with the bits of one process.
//
// Every rank runs all serial code, on globals of its own. Loops have the tasks that one process would have,
// and each task runs on one rank. The code must have been compiled for ranks.
#pragma once

#include "runtime/core/Life.h"

namespace mote::runtime {

/// A BackendFactory.
std::unique_ptr<Backend> startOnRanks(Life &life);

} // namespace mote::runtime
