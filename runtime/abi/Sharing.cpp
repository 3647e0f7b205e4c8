#include "runtime/abi/Sharing.h"

#include <fmt/format.h>
#include <utility>

namespace mote::abi {

bool findsById(const Access &access) {
  // A search's records hold what is read of the particles that it finds.
  if (access.mode == Mode::Read && access.reach.kind == Reach::Kind::WithinRadius)
    return false;
  if (access.mode == Mode::Read || access.mode == Mode::Store)
    return access.owner.isSet() && access.reach.kind != Reach::Kind::Own;
  return access.owner.isSet() && (access.writesColumns() || access.mode == Mode::Find);
}

bool needsCells(const Description &description, const Access &access) {
  if (!access.owner.isGrid() || access.inTiles || access.reach.kind == Reach::Kind::Own)
    return false;
  if (access.mode == Mode::Find || access.mode == Mode::Count)
    return description.grids[access.owner.number].isSparse();
  return access.mode == Mode::Read || access.mode == Mode::Store;
}

bool needsCellsOnGpu(const Description &description, const Access &access) {
  if (access.inTiles || access.writesColumns())
    return access.owner.isGrid() && access.reach.kind != Reach::Kind::Own && access.mode != Mode::Add &&
           access.mode != Mode::Or;
  return needsCells(description, access);
}

bool isInspected(const Loop &loop, const Access &access) {
  return access.reach.kind == Reach::Kind::Anchored ||
         (access.reach.kind == Reach::Kind::Offsets && loop.kind == Loop::Kind::Particles);
}

std::optional<Spreading> whyWhole(const Description &description, int set) {
  const auto because = [&](const char *reason, const Trace &trace) {
    return Spreading{
        fmt::format("every rank holds all of `{}`, since {}", description.sets[set].name, reason), trace};
  };
  bool isBinned = false;
  for (const Loop &loop : description.loops) {
    isBinned |= loop.family >= 0 && loop.owner == set;
    for (const Access &access : loop.accesses)
      if (access.owner == OwnerId::set(set) && findsById(access))
        return because(access.mode == Mode::Read || access.mode == Mode::Find
                           ? "this finds its particles by id, or counts through them"
                           : "this changes other particles than the loop's own",
                       access.trace.empty() ? loop.trace : access.trace);
  }

  // A set that is split has just one order.
  std::optional<int> position, periodicAxes;
  const auto differs = [](std::optional<int> &known, int value) {
    return std::exchange(known, value).value_or(value) != value;
  };
  const auto findConflict = [&](int column, const Trace &trace) -> std::optional<Spreading> {
    if (isBinned)
      return because("it is kept in a grid's blocks, and this needs it in another order", trace);
    if (differs(position, column))
      return because("this needs it in the order of a second field", trace);
    return std::nullopt;
  };
  for (const Search &search : description.searches) {
    if (search.set != set)
      continue;
    if (search.loop < 0)
      return because("serial code searches it here", search.trace);
    if (differs(periodicAxes, search.periodicAxes) || search.periodicAxes < 0)
      return because("this searches it with a second period", search.trace);
    if (auto conflict = findConflict(search.positionColumn, search.trace))
      return conflict;
  }
  for (const Loop &loop : description.loops)
    if (loop.orderColumn >= 0 && loop.owner == set)
      if (auto conflict = findConflict(loop.orderColumn, loop.trace))
        return conflict;
  return std::nullopt;
}

std::vector<Spreading> findSpreadings(const Description &description, bool onGpu) {
  std::vector<Spreading> all;
  for (int set = 0; set < std::ssize(description.sets); ++set)
    if (std::optional<Spreading> spreading = whyWhole(description, set))
      all.push_back(*spreading);
  for (const Search &search : description.searches)
    if (!search.isForeseen && !whyWhole(description, search.set))
      all.push_back({fmt::format("every rank gets what this reads of `{}`, since where it searches is not "
                                 "known before the loop",
                                 description.sets[search.set].name),
                     search.trace});
  for (const Loop &loop : description.loops)
    for (const Access &access : loop.accesses)
      if ((onGpu ? needsCellsOnGpu : needsCells)(description, access) &&
          access.reach.kind == Reach::Kind::Anywhere)
        all.push_back(
            {fmt::format("every rank gets these fields of `{}`, since the index is not known before "
                         "the loop",
                         description.grids[access.owner.number].name),
             access.trace.empty() ? loop.trace : access.trace});
  return all;
}

} // namespace mote::abi
