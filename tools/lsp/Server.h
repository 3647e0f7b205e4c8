// The language server.
#pragma once

namespace mote::lsp {

/// Speaks the Language Server Protocol on standard input and output, until the editor ends it.
void serve();

} // namespace mote::lsp
