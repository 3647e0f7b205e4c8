// From a source file to a checked program.
#pragma once

#include "compiler/sema/CheckedTree.h"
#include "compiler/support/Diagnostics.h"

namespace mote::frontend {

struct Settings {
  /// Each `-D name=value`, as typed.
  std::vector<std::string> definitions;
  /// Overrides every `type real`.
  std::optional<Type> real;
  /// Stands for the main file's contents.
  std::optional<std::string> text;
};

/// Fills in `program`, which is complete if no error is reported. Needs `limits::kStackBytes` of stack.
void checkProgram(const std::string &path, const Settings &settings, Diagnostics &diagnostics,
                  CheckedProgram &program);

} // namespace mote::frontend
