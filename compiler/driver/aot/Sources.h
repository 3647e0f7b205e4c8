// The C files around a program's object code.
#pragma once

#include "compiler/driver/Target.h"
#include "compiler/driver/aot/Interface.h"
#include "compiler/driver/aot/ProgramObject.h"

namespace mote::aot {

/// How each header starts, which tells it from a user's own.
inline constexpr std::string_view kHeaderMark = "/* Written by `mote build`";

/// The header, which needs no other file.
std::string writeHeader(const std::string &name, const std::string &sourcePath, const Interface &interface);

/// The functions that `header` declares. They need Runtime.h beside them.
std::string writeGlue(const std::string &name, const std::string &header, const Interface &interface,
                      const ProgramObject &object, const Target &target);

} // namespace mote::aot
