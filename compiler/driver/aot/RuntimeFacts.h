// What the compiler knows of the runtime library that was built with it.
#pragma once

#include <string_view>

namespace mote::aot {

/// What moteAbi() gives.
extern const std::string_view kRuntimeAbi;
/// The library's soname.
extern const std::string_view kRuntimeFile;
/// The text of the headers in runtime/capi.
extern const std::string_view kRuntimeHeader, kTypesHeader;

} // namespace mote::aot
