// The members of a world that take and restore its arrangement.
#include "runtime/abi/Sharing.h"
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
    add("set", set.name, set.record.columns.size(),
        abi::whyWhole(description, int(&set - description.sets.data())).has_value());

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

/// Visits the lists that belong to sets of which every rank holds all.
void forEachWholeList(const World &world, Arrangement &arrangement, auto visit) {
  for (size_t number = 0; SetArrangement &set : arrangement.sets)
    if (!world.sets[number++]->isSplit()) {
      visit(set.bins);
      visit(set.binnedIds);
      visit(set.looseIds);
    }
  for (TreeArrangement &tree : arrangement.searches.trees) {
    requireArranged(tree.set >= 0 && tree.set < std::ssize(world.sets));
    if (!world.sets[tree.set]->isSplit()) {
      visit(tree.ids);
      visit(tree.sortedLengths);
    }
  }
}

} // namespace

Arrangement World::arrangement() {
  Arrangement arrangement{.programHash = hashProgram(description), .searches = neighbours.arrangement()};
  for (int number = 0; number < std::ssize(sets); ++number)
    arrangement.sets.push_back(
        sets[number]->arrangement([&](int family) { return rankOfFamily(description, number, family); }));
  if (!ranks.isFirst())
    forEachWholeList(*this, arrangement, [](auto &list) { list.clear(); });
  return arrangement;
}

void World::arrange(Arrangement arrangement) {
  if (arrangement.programHash != hashProgram(description))
    return;
  requireArranged(arrangement.sets.size() == sets.size());
  forEachWholeList(*this, arrangement, [&](auto &list) { list = ranks.join(std::move(list)); });
  for (int number = 0; SetArrangement &set : arrangement.sets) {
    const int keyRank = rankOfFamily(description, number, set.family);
    sets[number++]->arrange(std::move(set), keyRank);
  }
  neighbours.arrange(arrangement.searches);
}

} // namespace mote::runtime
