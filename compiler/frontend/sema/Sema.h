// From a source file to a checked program.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"
#include "compiler/frontend/support/Diagnostics.h"

#include <map>

namespace mote::frontend {

class Observer;

struct Settings {
  Type realOr(Type declared) const { return !realBits ? declared : *realBits == 64 ? Type::F64 : Type::F32; }

  /// Each `-D name=value`, as typed.
  std::vector<std::string> definitions;
  /// Overrides every `type real`.
  std::optional<unsigned> realBits;
  /// Stands for the main file's contents.
  std::optional<std::string> text;
  /// Stand for the contents of imported files, by `identityOf` their paths.
  std::map<std::string, std::string> unsavedFiles;
  /// With one, checking goes on past syntax errors in the main file, and may report errors that follow from
  /// them.
  Observer *observer = nullptr;
};

/// Fills in `program`, which is complete if no error is reported. Needs `limits::kStackBytes` of stack.
void checkProgram(const std::string &path, const Settings &settings, Diagnostics &diagnostics,
                  CheckedProgram &program);

} // namespace mote::frontend
