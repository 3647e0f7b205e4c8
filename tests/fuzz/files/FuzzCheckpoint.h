// Feeds the checkpoint reader, for the program that seeds.py describes in the working folder.
#pragma once

#include <string_view>

namespace mote {

/// With `asParts`, the bytes are parts with a separator after each, which get a valid archive around them.
void loadCheckpointAndCheck(std::string_view bytes, bool asParts);

} // namespace mote
