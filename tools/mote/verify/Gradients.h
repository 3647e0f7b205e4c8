// The part of `--verify` that checks a program's gradients against differences.
#pragma once

#include "tools/mote/Options.h"

namespace mote::tool {

/// Runs the program again in f64, and reports on standard error. Throws if a gradient is wrong.
void verifyGradients(Options options);

} // namespace mote::tool
