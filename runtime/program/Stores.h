// Copies incoming data into the CPU's sets and grids.
#pragma once

#include "runtime/fields/Grid.h"
#include "runtime/particles/ParticleSet.h"
#include "runtime/program/Incoming.h"

namespace mote::runtime {

/// Takes values for every particle, in id order.
void storeInSet(ParticleSet &set, const Incoming &values, Team &team);

/// A cell that is listed becomes active. If all cells are given, one that is zero is left as active as it
/// was.
void storeInGrid(Grid &grid, const Incoming &values);

} // namespace mote::runtime
