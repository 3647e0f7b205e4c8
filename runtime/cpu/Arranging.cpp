// The members of a world that take and restore its arrangement.
#include "runtime/cpu/World.h"
#include "runtime/grids/DenseGrid.h"

#include <fmt/format.h>

namespace mote::runtime {
namespace {

/// Covers all that an arrangement refers to by number. Edits that leave it alone, such as to a constant or a
/// comment, keep the arrangement usable.
uint64_t hashProgram(const abi::Description &description) {
  std::string text;
  const auto add = [&](const auto &...values) {
    (fmt::format_to(std::back_inserter(text), "{} ", values), ...);
  };
  for (const abi::Set &set : description.sets)
    add("set", set.name, set.record.columns.size());
  for (const abi::Grid &grid : description.grids)
    add("grid", grid.name, grid.levelSides.size());
  for (const abi::Loop &loop : description.loops)
    add("loop", loop.owner, loop.family, loop.windows.empty() ? 0 : loop.windows.front().extent.size(),
        loop.orderColumn);
  for (const abi::Search &search : description.searches)
    add("search", search.set, search.positionColumn, search.rank);
  // FNV-1a, since std::hash may change from one build to the next.
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text)
    hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

int rankOfFamily(const abi::Description &description, int set, int family) {
  for (const abi::Loop &loop : description.loops)
    if (!loop.windows.empty() && loop.owner == set && loop.family == family)
      return int(loop.windows.front().extent.size());
  return 0;
}

} // namespace

Arrangement World::arrangement() {
  Arrangement arrangement{.programHash = hashProgram(description), .searches = neighbours.arrangement()};
  for (const std::unique_ptr<ParticleSet> &set : sets)
    arrangement.sets.push_back(set->arrangement());
  for (const std::unique_ptr<Grid> &grid : grids)
    arrangement.grids.push_back(grid->asDense() ? grid->asDense()->arrangement() : GridArrangement());
  return arrangement;
}

void World::arrange(const Arrangement &arrangement) {
  if (arrangement.programHash != hashProgram(description))
    return;
  requireArranged(arrangement.sets.size() == sets.size() && arrangement.grids.size() == grids.size());
  for (int index = 0; const SetArrangement &set : arrangement.sets) {
    sets[index]->arrange(set, rankOfFamily(description, index, set.family));
    ++index;
  }
  for (size_t index = 0; index < grids.size(); ++index)
    if (DenseGrid *dense = grids[index]->asDense())
      dense->arrange(arrangement.grids[index]);
  neighbours.arrange(arrangement.searches);
}

} // namespace mote::runtime
