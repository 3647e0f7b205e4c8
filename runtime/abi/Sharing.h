// What follows from the table of accesses when several ranks share a program.
#pragma once

#include "runtime/abi/Description.h"

#include <optional>

namespace mote::abi {

bool findsById(const Access &access);

/// Whether a loop's direct reads or stores need a grid's cells, or its blocks, to be at hand.
bool needsCells(const Description &description, const Access &access);
/// On a GPU so do its tiles' reads, and the scatters that cannot start from zero.
bool needsCellsOnGpu(const Description &description, const Access &access);
/// Whether it takes an inspector to know which.
bool isInspected(const Loop &loop, const Access &access);

/// Something that forces data onto every rank.
struct Spreading {
  std::string reason;
  Trace trace;
};

/// Why every rank holds all of a set, or nothing if the set can be split. One process asks too, since it must
/// keep a set in the order that several would.
std::optional<Spreading> whyWhole(const Description &description, int set);

/// All of them, the sets' first.
std::vector<Spreading> findSpreadings(const Description &description, bool onGpu);

} // namespace mote::abi
