// Ahead of time: a shared library and a C header that need only the runtime.
#pragma once

#include "compiler/driver/Compilation.h"

namespace mote::aot {

struct LibraryOptions {
  std::string folder;
  /// Names the files and starts every C name. Empty for the source's own name.
  std::string name;
  /// Where to list the source files as a Makefile rule, if not empty.
  std::string dependencyFile;
};

void buildLibrary(const CompileOptions &compile, const LibraryOptions &library);

} // namespace mote::aot
