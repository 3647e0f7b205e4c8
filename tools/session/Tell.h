#pragma once

#include "tools/session/Launch.h"

#include <fmt/format.h>

namespace mote::tool {

/// Writes to standard error, on the first rank. Unlike fmt::print it does not throw, so a run can end well
/// after its terminal.
template <class... Arguments>
void tell(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
  if (isFirstLaunched())
    std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stderr);
}

} // namespace mote::tool
