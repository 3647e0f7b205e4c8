#include "runtime/ranks/LoopNeeds.h"

#include "runtime/abi/Sharing.h"
#include "runtime/cpu/tiles/Windows.h"
#include "runtime/grids/DenseGrid.h"

namespace mote::runtime {

using ReachKind = abi::Reach::Kind;

/// One thread's worker for the inspector.
struct alignas(2 * kCacheLineBytes) LoopNeeds::Inspection : HostWorker {
  static void noteReach(abi::Worker *worker, int32_t access, uint32_t mask, const abi::Row *rows) {
    // Lanes this close together are taken as one.
    constexpr double kMostCells = 1024;
    auto &self = *static_cast<Inspection *>(worker);
    if (self.needs.empty() || !mask)
      return;
    const abi::Reach &reach = self.owner->loop.accesses[access].reach;
    Needs &needs = self.needs[self.owner->groupOfAccess[access]];
    const auto anchorIn = [&](int lane) {
      return Box::around(indexInLane<int32_t>(rows, int(reach.low.size()), lane));
    };
    Box all = Box::nothing();
    forEachBit(mask, [&](int lane) { all.include(anchorIn(lane)); });
    if (double(all.size(0)) * double(all.size(1)) * double(all.size(2)) * double(all.size(3)) <= kMostCells)
      return needs.add(widen(all, reach));
    forEachBit(mask, [&](int lane) { needs.add(widen(anchorIn(lane), reach)); });
  }

  static void noteQuery(abi::Worker *worker, int32_t search, uint32_t mask, const abi::Row *rows) {
    auto &self = *static_cast<Inspection *>(worker);
    if (const auto found = self.owner->claims.find(search);
        self.notesQueries && found != self.owner->claims.end())
      found->second.note(self.task, mask, rows);
  }

  LoopNeeds *owner;
  std::vector<Needs> needs;
  bool notesQueries;
  int64_t task;
};

LoopNeeds::LoopNeeds(Life &life, World &world, const SplitGrids &grids, int index)
    : life(life), world(world), grids(grids), loop(world.description.loops[index]),
      groupOfAccess(loop.accesses.size(), -1) {
  if (!loop.inspector.empty())
    inspector = life.setting.require<abi::LoopFunction>(loop.inspector);
  std::map<std::pair<int, Kind>, std::vector<int>> sorted;
  for (int number = 0; number < std::ssize(loop.accesses); ++number) {
    const abi::Access &access = loop.accesses[number];
    const Kind kind = access.inTiles                             ? Kind::Tiles
                      : access.mode == abi::Mode::Store          ? Kind::Stores
                      : access.reach.kind == ReachKind::Anywhere ? Kind::ReadsAnywhere
                                                                 : Kind::Reads;
    if (access.inTiles ? access.mode == abi::Mode::Read : needsCells(world.description, access))
      sorted[{access.owner.number, kind}].push_back(number);
  }
  for (const auto &[key, accesses] : sorted) {
    std::vector<int> columns;
    for (const int number : accesses) {
      groupOfAccess[number] = int(groups.size());
      std::ranges::copy(loop.accesses[number].columns, std::back_inserter(columns));
    }
    groups.emplace_back(key.first, key.second, accesses, *grids[key.first], std::move(columns));
  }
  for (int number = 0; number < std::ssize(world.description.searches); ++number)
    if (const abi::Search &search = world.description.searches[number];
        search.loop == index && world.sets[search.set]->isSplit())
      claims.try_emplace(number, search);
}

std::vector<uint64_t> LoopNeeds::circumstances(const LoopCall &call) const {
  std::vector<uint64_t> all(call.box.low.begin(), call.box.low.end());
  all.insert(all.end(), call.box.high.begin(), call.box.high.end());
  for (const abi::Access &access : loop.accesses)
    if (access.owner.isGrid())
      all.push_back(grids[access.owner.number]->lastConform());
  SplitGrid *swept = loop.kind == abi::Loop::Kind::Cells ? grids[loop.owner].get() : nullptr;
  if (swept)
    all.insert(all.end(), {swept->lastConform(), swept->local.asSparse() ? swept->lastActivity() : 0});
  if (loop.kind == abi::Loop::Kind::Particles) {
    all.push_back(world.sets[loop.owner]->lastMove());
    // A set that is not split may be in any order.
    all.push_back(loop.orderColumn < 0 || world.sets[loop.owner]->isSplit()
                      ? 0
                      : world.neighbours.orderVersionFor(call.index));
  }
  if (!inspector)
    return all;

  for (const abi::Access &access : loop.accesses)
    if (const std::vector<int> &anchors = access.reach.anchorColumns;
        needsCells(world.description, access) && !anchors.empty())
      all.push_back(swept ? swept->lastWrite(anchors) : world.sets[loop.owner]->lastWrite(anchors));
  // Any write may give such a sweep more cells.
  if (loop.touchedOnly) {
    all.push_back(swept->now());
    for (const int other : loop.sweptWith)
      all.push_back(grids[other]->now());
  }
  addInspectedValues(call, all);
  return all;
}

void LoopNeeds::addInspectedValues(const LoopCall &call, std::vector<uint64_t> &all) const {
  for (const auto [slot, bytes] : loop.inspectedCaptures)
    all.push_back(loadBits(static_cast<const std::byte *>(call.captures) + slot * abi::kSlotBytes, bytes));
  for (const int column : loop.inspectedGlobals)
    all.push_back(life.readGlobal(column));
}

std::optional<std::vector<uint64_t>> LoopNeeds::circumstancesOfRadii(const LoopCall &call) const {
  std::vector<uint64_t> all;
  for (const int search : std::views::keys(claims)) {
    if (!world.description.searches[search].isAroundOwnPosition)
      return std::nullopt;
    for (const abi::Access &access : loop.accesses)
      if (access.reach.search == search)
        all.push_back(world.sets[loop.owner]->lastWrite(access.reach.anchorColumns));
  }
  addInspectedValues(call, all);
  return all;
}

std::vector<Needs> LoopNeeds::blankNeeds() const {
  std::vector<Needs> all;
  for (const Group &group : groups)
    all.emplace_back(group.halo.grid.local);
  return all;
}

/// Gives each group's needs, or else tells the claims.
std::vector<Needs> LoopNeeds::inspect(const LoopCall &call, const TaskPlan &plan, bool wantsCells) {
  static constexpr abi::Services kServices{.noteReach = Inspection::noteReach,
                                           .noteQuery = Inspection::noteQuery};
  std::vector<Inspection> workers(world.team.size());
  for (Inspection &worker : workers) {
    worker = {{{.services = &kServices, .sets = world.setViews.data(), .grids = world.gridViews.data()}},
              this,
              wantsCells ? blankNeeds() : std::vector<Needs>(),
              !wantsCells};
    life.connect(worker);
  }
  world.team.forEach(
      plan.size(), world.team.isWorthSharing(4 * double(plan.elements())), [&](int thread, int64_t task) {
        workers[thread].task = task;
        plan.forEachPart(task,
                         [&](const abi::Task &part) { inspector(&workers[thread], &part, call.captures); });
      });
  std::vector<Needs> all = std::move(workers.front().needs);
  for (const Inspection &worker : std::span(workers).subspan(1))
    for (size_t group = 0; group < all.size(); ++group)
      all[group].add(worker.needs[group]);
  return all;
}

void LoopNeeds::addOffsets(const TaskPlan &plan, const abi::Reach &reach, Needs &needs) const {
  // A dense grid's touched cells change more often than its bricks.
  if (DenseGrid *dense = loop.kind == abi::Loop::Kind::Cells ? world.grids[loop.owner]->asDense() : nullptr) {
    for (const Box &brick : dense->ownBricks())
      needs.add(widen(brick, reach));
    return;
  }
  for (int64_t task = 0; task < plan.size(); ++task)
    plan.forEachPart(task, [&](const abi::Task &part) { needs.add(widen({part.low, part.high}, reach)); });
}

void LoopNeeds::planCells(const LoopCall &call, const TaskPlan &plan) {
  const auto isDirect = [](const Group &group) { return group.kind != Kind::Tiles; };
  if (std::ranges::none_of(groups, isDirect))
    return;
  if (std::vector<uint64_t> now = circumstances(call); now != plannedFor)
    plannedFor = std::move(now);
  else
    return;
  const auto isAnchored = [&](const abi::Access &access) {
    return needsCells(world.description, access) && isInspected(loop, access);
  };
  std::vector<Needs> all = std::ranges::any_of(loop.accesses, isAnchored)
                               ? inspect(call, plan, /*wantsCells=*/true)
                               : blankNeeds();
  for (auto next = all.begin(); Group &group : groups) {
    Needs &needs = *next++;
    if (!isDirect(group))
      continue;
    for (const int number : group.accesses)
      if (const abi::Access &access = loop.accesses[number]; access.reach.kind == ReachKind::Anywhere)
        plan.size() > 0 ? needs.addEverything() : void();
      else if (!isInspected(loop, access))
        addOffsets(plan, access.reach, needs);
    group.halo.plan(std::move(needs));
  }
}

/// Goes by the room that the bins' windows have.
void LoopNeeds::planTiles(const TaskPlan &plan) {
  // Only a new plan drops the cells that the particles have left.
  constexpr int64_t kMostRuns = 64;
  uint64_t conformed = 0;
  for (const Group &group : groups)
    conformed += group.halo.grid.lastConform();
  if (std::exchange(tilesPlannedFor, conformed) == conformed && tilesPlannedAgo &&
      ++*tilesPlannedAgo < kMostRuns)
    return;
  tilesPlannedAgo = 0;
  for (Group &group : groups) {
    if (group.kind != Kind::Tiles)
      continue;
    Needs needs(group.halo.grid.local);
    for (const abi::Window &window : loop.windows) {
      const auto readsGrid = [&](const abi::Tile &tile) {
        return !tile.adds && std::ranges::count(tile.columns, group.grid, &abi::GridColumn::grid) > 0;
      };
      for (int64_t task = 0; task < plan.size() && std::ranges::any_of(window.tiles, readsGrid); ++task)
        needs.add(roomOf(window, plan.binOf(task).low));
    }
    group.halo.plan(std::move(needs));
  }
}

void LoopNeeds::fetchNeighbours(const LoopCall &call, const TaskPlan &plan) {
  const auto isForeseen = [&](int search) { return world.description.searches[search].isForeseen; };
  const std::optional<std::vector<uint64_t>> radii = circumstancesOfRadii(call);
  const auto pass = [&](bool renews) {
    bool isPointless = !renews, isNeedless = !renews && radii && radii == claimedFor;
    for (auto &[search, some] : claims)
      if (isForeseen(search)) {
        some.begin(world.neighbours.treeOf(search), plan.size(), renews);
        isPointless &= some.haveExpired();
        isNeedless &= some.surelyHold();
      }
    if (!isPointless && !isNeedless)
      inspect(call, plan, /*wantsCells=*/false);
  };
  if (std::ranges::any_of(std::views::keys(claims), isForeseen)) {
    pass(/*renews=*/false);
    const auto hasExpired = [&](const auto &entry) {
      return isForeseen(entry.first) && entry.second.haveExpired();
    };
    if (world.ranks.any(std::ranges::any_of(claims, hasExpired))) {
      pass(/*renews=*/true);
      claimedFor = radii;
      for (auto &[search, some] : claims)
        isForeseen(search) ? some.send() : void();
    }
  }
  for (const int search : std::views::keys(claims))
    if (!isForeseen(search))
      Claims::claimEverything(world.neighbours.treeOf(search));
  // Searches may share a tree, so all must have their ghosts first.
  for (const int search : std::views::keys(claims))
    world.neighbours.complete(search);
}

void LoopNeeds::fetch(const LoopCall &call, const TaskPlan &plan) {
  fetchNeighbours(call, plan);
  planCells(call, plan);
  if (readsTiles())
    planTiles(plan);
  for (Group &group : groups)
    group.halo.refresh();
  for (Group &group : groups)
    if (group.kind == Kind::Stores)
      group.halo.rememberGhosts();
}

void LoopNeeds::require(const abi::Tile &tile, const Box &indices) {
  for (int number = 0; Group &group : groups)
    if (++number;
        group.kind == Kind::Tiles && std::ranges::count(tile.columns, group.grid, &abi::GridColumn::grid) > 0)
      group.halo.require(indices, number - 1);
}

bool LoopNeeds::hasMissed() const {
  return std::ranges::any_of(groups, [](const Group &group) { return group.halo.hasMissed(); });
}

bool LoopNeeds::storesInGhosts() const {
  return std::ranges::any_of(
      groups, [](const Group &group) { return group.kind == Kind::Stores && group.halo.isUsed(); });
}

void LoopNeeds::sendChanges(FunctionRef<Message &(int)> messageTo) {
  for (int number = 0; number < std::ssize(groups); ++number)
    if (groups[number].kind == Kind::Stores)
      groups[number].halo.sendChanges([&](int owner) -> Message & {
        Message &message = messageTo(owner);
        message.put(number);
        return message;
      });
}

} // namespace mote::runtime
