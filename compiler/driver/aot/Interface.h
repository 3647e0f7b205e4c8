// A program's typed C functions, each of which calls one of runtime/capi/Runtime.h.
#pragma once

#include "runtime/abi/Description.h"

namespace mote::aot {

struct Interface {
  /// The header's text between its includes and its end.
  std::string declarations;
  /// They need the declarations, Runtime.h and a MoteCode called `code`.
  std::string definitions;
  std::vector<std::string> functions;
  /// Changes whenever a function's name or types do.
  std::string signature;
};

Interface makeInterface(const abi::Description &description, const std::string &prefix);

} // namespace mote::aot
