// Finds out whether a launcher such as `mpirun` has started this process as one of several.
#pragma once

#include "runtime/base/Ranks.h"

namespace mote::tool {

/// Starts MPI on the first call, if there is a launcher. Throws if that has started several processes, and
/// they cannot reach each other.
runtime::Ranks &launchedRanks();

} // namespace mote::tool
