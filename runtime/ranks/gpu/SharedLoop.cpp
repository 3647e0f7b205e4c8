#include "runtime/ranks/gpu/SharedLoop.h"

#include "runtime/ranks/Tally.h"

namespace mote::runtime::gpu {

using LoopKind = abi::Loop::Kind;
using ReachKind = abi::Reach::Kind;

static const Purpose kPurpose{"sharing a loop among the ranks", {}};

void checkSearch(SplitWorld &world, int search) {
  const uint64_t id = world.ranks.reduce(world.held.failures.readStatus().firstFailure, std::ranges::min);
  if (id != kNoFailure)
    throw positionNotFinite(world.held.description, world.held.description.searches[search], Id(id));
}

SharedLoop::SharedLoop(SplitWorld &world, int index)
    : world(world), device(world.held.device), loop(world.held.description.loops[index]),
      plan(world.held.loops[index]), anchors(device) {
  for (int number = 0; const abi::Search &search : world.held.description.searches)
    if (++number; search.loop == index && world.sets[search.set])
      searches[search.set].push_back(number - 1);
  groupAccesses();
  listWrites();
}

void SharedLoop::groupAccesses() {
  std::map<std::pair<int, bool>, std::vector<int>> sorted;
  for (int number = 0; number < std::ssize(loop.accesses); ++number)
    if (const abi::Access &access = loop.accesses[number]; needsCellsOnGpu(world.held.description, access))
      sorted[{access.owner.number, access.reach.kind == ReachKind::Anywhere}].push_back(number);
  for (const auto &[key, accesses] : sorted) {
    std::set<int> columns;
    for (const int number : accesses)
      columns.insert(loop.accesses[number].columns.begin(), loop.accesses[number].columns.end());
    groups.emplace_back(world, key.first, accesses, std::vector(columns.begin(), columns.end()));
  }
}

void SharedLoop::listWrites() {
  std::map<int, Writes> ofGrids, ofSets;
  for (const abi::Access &access : loop.accesses)
    if (const int number = access.owner.number;
        access.writesColumns() &&
        (access.owner.isSet() ? !world.sets[number] : access.reach.kind != ReachKind::Own))
      for (const int column : access.columns)
        (access.owner.isSet() ? ofSets : ofGrids)[number][column] = access.mode;
  for (auto &[grid, writes] : ofGrids)
    gridChanges.try_emplace(grid, world.held, grid, *world.grids[grid], std::move(writes));
  for (auto &[set, writes] : ofSets)
    setChanges.emplace_back(device, world.held.sets[set], std::move(writes));
}

void SharedLoop::chooseCells() {
  MirroredGrid &grid = *world.grids[loop.owner];
  const Grid &cells = grid.split.local;
  if (cells.description().isSparse()) {
    std::vector<int32_t> own;
    for (int32_t number = 0; const Index &low : world.held.grids[loop.owner].listBlocks())
      if (++number; cells.owns(low)) {
        own.push_back(number - 1);
        items.count += parts.emplace_back(cells.units().around(Box::around(low))).volume();
      }
    items.order = device.upload(listed, own, kPurpose);
    return;
  }
  parts = grid.ownBoxes();
  std::vector<Piece> bricks;
  for (const Box &brick : parts)
    std::ranges::copy(brick.low, bricks.emplace_back().low);
  std::ranges::copy(cells.bricks().sides, items.size);
  items.count = std::ssize(bricks) * Box{{}, cells.bricks().sides}.volume();
  items.pieces = device.upload(listed, bricks, kPurpose);
}

void SharedLoop::chooseItems(const LoopCall &call, bool isSearched) {
  items = {};
  parts.clear();
  // A loop that counts through a sparse grid's blocks gives them new numbers.
  for (const abi::GpuView &view : plan.views)
    if (view.kind == abi::GpuView::Kind::Grid && view.indexed)
      world.held.grids[view.number].view(/*ordered=*/true, /*written=*/false);
  if (loop.kind == LoopKind::Cells)
    return chooseCells();
  const auto share = [&](int64_t all) {
    const Slices slices = Slices::even(all, world.ranks.size());
    items.first = slices.begin(world.ranks.rank());
    items.count = slices.end(world.ranks.rank());
  };
  if (loop.kind == LoopKind::Box) {
    share(call.iterations);
    if (items.first == items.count)
      return;
    for (int axis = 0; axis < loop.rank; ++axis) {
      items.low[axis] = call.box.low[axis];
      items.size[axis] = call.box.size(axis);
    }
    Box &part = parts.emplace_back(call.box);
    part.low[0] = call.box.at(items.first)[0];
    part.high[0] = call.box.at(items.count - 1)[0] + 1;
    return;
  }

  SplitSet *split = world.sets[loop.owner].get();
  items.count = items.slots = (split ? split->held() : world.held.sets[loop.owner]).storage().count;
  if (loop.orderSearch >= 0 && !plan.binSide && (isSearched || !split)) {
    items.order = world.held.searches.order(loop.orderSearch);
    items.count = world.held.searches.view(loop.orderSearch).count;
  }
  if (!split)
    share(items.count);
}

std::vector<Needs> SharedLoop::inspect(const LoopCall &call, uint64_t seed) {
  constexpr int64_t kItemsAtOnce = 1 << 22;
  std::vector<Needs> all;
  for (const Group &group : groups)
    all.emplace_back(group.halo.grid.local);
  for (Launch some = items; !loop.inspector.empty() && some.first < items.count; some.first = some.count) {
    some.count = std::min(items.count, some.first + kItemsAtOnce);
    const int64_t count = some.count - some.first, words = plan.inspectedWords;
    auto *first = rows.reserve<double>(device, ByteCount(count) * words, kPurpose);
    // An item that lies outside its grid writes nothing.
    device.fill(first, 0, count * words * sizeof(double));
    world.launcher.runAside(call, seed, loop.inspector, some, first);
    for (const auto &[search, word] : plan.queryWords)
      if (const int set = world.held.description.searches[search].set; world.sets[set])
        world.neighbourhoods.at(set).noteQueries(search, first + word, count, words);
    for (size_t group = 0; group < groups.size(); ++group)
      for (const int access : groups[group].accesses)
        if (const auto word = plan.anchorWords.find(access); word != plan.anchorWords.end()) {
          const int rank = groups[group].halo.grid.local.rank(), side = abi::binSide(rank) / 2;
          anchors.take({reinterpret_cast<const int32_t *>(first + word->second), count, 2 * words, rank},
                       side);
          for (const Census::Cell &cell : anchors.cells())
            all[group].add(widen(Box::cube(cell.low, rank, side), loop.accesses[access].reach));
        }
  }
  return all;
}

/// All that the cells at constant offsets depend on.
std::vector<uint64_t> SharedLoop::circumstances(const LoopCall &call) const {
  std::vector<uint64_t> all(call.box.low.begin(), call.box.low.end());
  all.insert(all.end(), call.box.high.begin(), call.box.high.end());
  for (const Group &group : groups)
    all.push_back(group.halo.grid.lastConform());
  if (SplitGrid *swept = loop.kind == LoopKind::Cells ? &world.grids[loop.owner]->split : nullptr)
    all.insert(all.end(), {swept->lastConform(), swept->local.asSparse() ? swept->lastActivity() : 0});
  return all;
}

void SharedLoop::planHalos(const LoopCall &call, std::vector<Needs> needs) {
  const bool isAsBefore = std::exchange(plannedFor, circumstances(call)) == circumstances(call);
  for (auto next = needs.begin(); Group &group : groups) {
    Needs &wanted = *next++;
    if (isAsBefore &&
        std::ranges::none_of(group.accesses, [&](int access) { return plan.anchorWords.contains(access); }))
      continue;
    for (const int number : group.accesses)
      if (const abi::Reach &reach = loop.accesses[number].reach; reach.kind == ReachKind::Anywhere)
        wanted.addEverything();
      else if (!plan.anchorWords.contains(number))
        for (const Box &part : parts)
          wanted.add(widen(part, reach));
    group.halo.plan(std::move(wanted));
  }
}

void SharedLoop::fetch(const LoopCall &call, uint64_t seed) {
  std::vector<Needs> needs;
  for (bool isSuited = false; !isSuited;) {
    for (const int set : std::views::keys(searches))
      world.neighbourhoods.at(set).settle();
    chooseItems(call, /*isSearched=*/false);
    needs = inspect(call, seed);
    isSuited = true;
    for (const auto &[set, numbers] : searches)
      isSuited &= world.neighbourhoods.at(set).suits(numbers);
  }
  for (const auto &[set, numbers] : searches) {
    world.neighbourhoods.at(set).prepare(numbers);
    checkSearch(world, numbers.front());
  }

  planHalos(call, std::move(needs));
  for (Group &group : groups)
    group.halo.refresh(
        {[&](std::span<const Box> boxes, Message &message) { group.cargo.pack(boxes, message); },
         [&](std::span<const Box> boxes, Message &message) { group.cargo.unpack(boxes, message); },
         [&] { world.grids[group.grid]->fetchAllBlocks(group.cargo); }});
  if (!searches.empty() || std::ranges::any_of(plan.views, &abi::GpuView::indexed))
    chooseItems(call, /*isSearched=*/true);
}

SharedLoop::Tally SharedLoop::run(const LoopCall &call, uint64_t seed, Outcome &outcome) {
  const Launcher::Share share{items, [&] {
                                for (GridChanges &changes : std::views::values(gridChanges))
                                  changes.begin();
                                for (SetChanges &changes : setChanges)
                                  changes.begin();
                              }};
  world.launcher.run(call, seed, outcome, &share);

  Tally tally{};
  if (loop.raises || !loop.totals.empty() || !gridChanges.empty()) {
    Mail mail;
    for (auto &[grid, changes] : gridChanges)
      changes.send([&](int owner) -> Message & {
        mail[owner].put(grid);
        return mail[owner];
      });
    const auto isFailure = [](const LoggedEvent &logged) {
      return logged.event->kind == abi::Event::Kind::Fail;
    };
    tally = exchangeWithTotals(world.ranks, mail,
                               Tally{outcome.events.size(), std::ranges::any_of(outcome.events, isFailure)},
                               outcome.totals);
    for (auto &[from, message] : mail)
      while (message.hasMore())
        gridChanges.at(message.take<int>()).take(message);
  }
  for (SetChanges &changes : setChanges)
    changes.share(world.ranks);
  return tally;
}

} // namespace mote::runtime::gpu
