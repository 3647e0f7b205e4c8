#pragma once

#include "runtime/abi/Description.h"

namespace mote {

/// Adds to each loop's remarks the registers and spills that `ptxas` reports, or that it is not on the PATH.
void addRegisterRemarks(abi::Description &description, const std::string &ptx, int capability);

} // namespace mote
