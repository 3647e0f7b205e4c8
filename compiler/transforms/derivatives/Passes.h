// The passes that take derivatives. Passes.td describes them.
#pragma once

#include "compiler/transforms/Passes.h"

namespace mote::derivatives {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/transforms/derivatives/Passes.h.inc"

} // namespace mote::derivatives
