// One picture of a program's state, drawn as the preview's frames are.
#pragma once

#include "runtime/core/Program.h"

namespace mote::io {

/// Writes a PNG. An empty `colorField` means the speed of particles, or the first field of a grid.
void savePicture(const std::filesystem::path &path, const runtime::Program &program,
                 const std::string &colorField);

} // namespace mote::io
