// The words of a hover.
#pragma once

#include "compiler/frontend/sema/Observer.h"

namespace mote::lsp {

/// Such as `dx: float = 0.25`, or a function's signature. Empty for a name whose declaration has an error.
std::string describeName(llvm::StringRef name, const frontend::Value &value);

/// The comment that ends the declaration's line, or else those just above it, if it starts that line.
std::string commentOn(frontend::Location declaration);

/// Keeps `a * b * c` and `<n>` as written. Code in backticks stays code.
std::string escapeMarkdown(llvm::StringRef text);

} // namespace mote::lsp
