// A program's object code, made ready for C to refer to.
#pragma once

#include "runtime/abi/Description.h"

namespace mote::aot {

struct ProgramObject {
  /// Renames the global symbols, since those of an imported module hold its file's name, which may be
  /// anything.
  explicit ProgramObject(std::string_view compiled);

  struct Symbol {
    /// What the runtime asks for, and what the object now calls it.
    std::string name, identifier;
  };

  std::string bytes;
  std::vector<Symbol> symbols;
  abi::Description description;
};

} // namespace mote::aot
