// Looks for NaN in a program's state. Each device scans its own storage in any order, and only once that has
// found something is a copy taken to name the element.
#pragma once

#include "runtime/program/Engine.h"
#include "runtime/program/World.h"

namespace mote::runtime {

/// The first in the order of sets, grids and globals, then of fields, then of elements.
std::optional<Nan> findNan(Engine &engine);

/// The columns of the float fields that are not hidden.
std::vector<int> floatColumns(const abi::Record &record);

/// The CPU's scans.
bool mayHoldNan(ParticleSet &set, Team &team);
bool mayHoldNan(Grid &grid);

} // namespace mote::runtime
