// The programs of dsl-examples, embedded in the binary.
#pragma once

#include "compiler/frontend/stdlib/StandardModules.h"

namespace mote::tool {

std::span<const frontend::EmbeddedProgram> examples();

} // namespace mote::tool
