// Where Mote's own libraries are.
#pragma once

#include <filesystem>

namespace mote {

/// The folder of Python's extension module, or `../lib` from `mote` itself.
std::filesystem::path findLibraryFolder();

} // namespace mote
