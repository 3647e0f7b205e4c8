// The .mote files of this folder, embedded in the binary.
#pragma once

#include <span>
#include <string_view>

namespace mote::frontend {

/// The text of a .mote file, in the binary.
struct EmbeddedProgram {
  std::string_view name;
  std::string_view text;
};

std::span<const EmbeddedProgram> standardModules();

} // namespace mote::frontend
