// The programs of dsl-examples, embedded in the binary.
#pragma once

#include <span>
#include <string_view>

namespace mote::tool {

struct Example {
  std::string_view name;
  std::string_view text;
};

std::span<const Example> examples();

} // namespace mote::tool
