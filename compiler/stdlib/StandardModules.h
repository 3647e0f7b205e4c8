// The .mote files of this folder, embedded in the binary.
#pragma once

#include <span>
#include <string_view>

namespace mote::frontend {

struct StandardModule {
  std::string_view name;
  std::string_view text;
};

std::span<const StandardModule> standardModules();

} // namespace mote::frontend
