// Whether compiled code can run here. None of it runs before this is known.
#pragma once

#include "runtime/capi/Runtime.h"

#include <stdexcept>

namespace mote::capi {

class Incompatible : public std::runtime_error {
public:
  using runtime_error::runtime_error;
};

const char *runtimeAbi();

/// Throws unless the code fits this runtime, this processor and the host's `signature`, which may be null.
void checkCompatibility(const MoteCode &code, const char *signature);

} // namespace mote::capi
