#include "compiler/tools/mote/Commands.h"

#include <stdexcept>

namespace mote::tool {

void listExamples() { throw std::runtime_error("not written yet"); }
void startFromExample(const Options &options) { throw std::runtime_error("not written yet"); }

} // namespace mote::tool
