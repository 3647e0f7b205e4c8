// Packs what a search's loop reads of each neighbour side by side, in the order of its tree.
#pragma once

#include "runtime/cpu/particles/SearchTree.h"

namespace mote::runtime {

/// Writes the records from a position on, and after them the one that abi::Candidates gives to idle lanes.
void packRecords(const abi::Search &search, const SearchTree &tree, int64_t first, std::byte *records,
                 Team &team);

} // namespace mote::runtime
