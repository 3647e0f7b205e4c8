// Finds out whether a launcher such as `mpirun` has started this process as one of several.
#pragma once

#include "runtime/base/Ranks.h"

namespace mote::tool {

/// Whether this process is alone, or the first of the ranks. It takes no MPI to tell.
bool isFirstLaunched();

/// Starts MPI on the first call, if there is a launcher. Throws if that has started several processes, and
/// they cannot reach each other.
runtime::Ranks &launchedRanks();

/// Waits until all ranks are at their end, if they have been started. It is also done at exit.
void leaveRanks();

/// The library that Mote reaches MPI through, as one C file.
extern const std::string_view kMpiSource;

} // namespace mote::tool
