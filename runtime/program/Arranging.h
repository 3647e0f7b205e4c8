// Takes and restores the arrangement of a whole world.
#pragma once

#include "runtime/program/World.h"

namespace mote::runtime {

Arrangement arrangementOf(World &world);

/// Does nothing if it was taken from other code. Throws std::invalid_argument if it was not taken from this
/// state.
void arrangeWorld(World &world, const Arrangement &arrangement);

} // namespace mote::runtime
