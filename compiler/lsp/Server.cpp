#include "compiler/lsp/Server.h"

#include <stdexcept>

namespace mote::lsp {

void serve() { throw std::runtime_error("not written yet"); }

} // namespace mote::lsp
