// Copies state out in element order. Taking a copy never changes later results.
#pragma once

#include "runtime/program/Program.h"
#include "runtime/program/World.h"

namespace mote::runtime {

Snapshot snapshotOfSet(ParticleSet &set);
Snapshot snapshotOfGrid(Grid &grid);
Snapshot snapshotOfGlobals(const World &world);

} // namespace mote::runtime
