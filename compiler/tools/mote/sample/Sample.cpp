#include "compiler/tools/mote/Commands.h"

#include <stdexcept>

namespace mote::tool {

void sample(const Options &options) { throw std::runtime_error("not written yet"); }

} // namespace mote::tool
