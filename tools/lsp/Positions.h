// Between byte offsets and the protocol's positions, whose columns count UTF-16 units.
#pragma once

#include "compiler/frontend/support/Source.h"

#include "llvm/Support/LSP/Protocol.h"

namespace mote::lsp {

/// `editorsText` is the text that the editor sent, if any. A byte-order mark in it takes up a column.
llvm::lsp::Range rangeOf(frontend::Location where, llvm::StringRef editorsText);
/// A position past the end of its line, or of the text, stands for that end.
uint32_t offsetOf(llvm::lsp::Position position, const frontend::Source &source, llvm::StringRef editorsText);

} // namespace mote::lsp
