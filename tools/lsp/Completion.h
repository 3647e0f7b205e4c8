// The names that could stand at a place. The checker is asked about a name that does not exist, and its
// answer lists those that do.
#pragma once

#include "compiler/frontend/sema/Sema.h"

#include <set>

namespace mote::lsp {

/// `settings.text` is the file's text. Needs `limits::kStackBytes` of stack.
std::set<std::string> completeAt(const std::string &path, const frontend::Settings &settings, size_t offset);

} // namespace mote::lsp
