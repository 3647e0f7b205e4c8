#include "compiler/aot/Library.h"

#include <stdexcept>

namespace mote::aot {

void buildLibrary(const CompileOptions &compile, const LibraryOptions &library) {
  throw std::runtime_error("not written yet");
}

} // namespace mote::aot
