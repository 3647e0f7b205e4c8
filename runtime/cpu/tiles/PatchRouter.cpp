#include "runtime/cpu/tiles/PatchRouter.h"

namespace mote::runtime {

static constexpr size_t kMaxWaitingBytes = 32 << 20;

PatchRouter::PatchRouter(const abi::Description &description, Grids grids, Team &team)
    : grids(grids), team(team), sums(grids, team) {
  for (const abi::Loop &loop : description.loops) {
    LoopRoutes &routes = loops.emplace_back(LoopRoutes{.clears = loop.clears()});
    for (const abi::Window &window : loop.windows)
      for (const abi::Tile &tile : window.tiles)
        if (tile.adds)
          routes.tiles.emplace_back(&tile, routeOf(description, loop, tile));
  }
}

PatchRouter::Route PatchRouter::routeOf(const abi::Description &description, const abi::Loop &loop,
                                        const abi::Tile &tile) {
  const std::vector<int> clears = loop.clears();
  bool isCleared = true, isAlone = true;
  for (const abi::GridColumn column : tile.columns) {
    const abi::OwnerId owner = abi::OwnerId::grid(column.grid);
    isCleared &= std::ranges::count(clears, column.grid) > 0;
    for (const abi::Access &access : loop.accesses)
      if (access.owner == owner && access.mode != abi::Mode::Add)
        isAlone &= !access.columns.empty() && !std::ranges::count(access.columns, column.column) &&
                   !description.grids[column.grid].isSparse();
    for (const abi::Scatter &scatter : loop.scatters)
      isAlone &= scatter.owner != owner;
    // Sums come in blocks as large as bins, and so may activate more than their patches would.
    if (const abi::Grid &grid = description.grids[column.grid];
        grid.isSparse() && grid.activeColumn < 0 &&
        grid.levelSides.back() % abi::binSide(int(grid.origin.size())) != 0)
      return Route::ThroughSums;
    // Each list of columns has sums of its own.
    for (const abi::Window &window : loop.windows)
      for (const abi::Tile &other : window.tiles)
        if (other.adds && other.columns != tile.columns && std::ranges::count(other.columns, column))
          return Route::ThroughSums;
  }
  return isAlone ? Route::Direct : isCleared ? Route::Either : Route::ThroughSums;
}

void PatchRouter::begin(int loop, bool wide, bool shared) {
  current = &loops[loop];
  isWide = wide;
  isShared = shared;
  // Patches that go wave by wave are still in the cache.
  flushes = wide || current->wasLarge;
  flushedBytes = 0;
}

bool PatchRouter::wantsFlush(size_t waitingBytes) {
  current->wasLarge = flushedBytes + waitingBytes > kMaxWaitingBytes;
  flushes |= current->wasLarge;
  flushedBytes += flushes ? waitingBytes : 0;
  return flushes;
}

void PatchRouter::add(const Patch &patch, int64_t binLow) {
  const Route route =
      std::ranges::find(current->tiles, patch.tile, [](auto &tile) { return tile.first; })->second;
  if (isWide || route == Route::ThroughSums || (route == Route::Either && flushes))
    toSums.add(sums.redirect(patch, isWide), binLow);
  else
    toGrids.add(patch, binLow);
}

void PatchRouter::flush() {
  toSums.merge(sums.grids(), {}, team, isShared);
  toGrids.merge(grids, {}, team, isShared);
}

void PatchRouter::finish() {
  toSums.merge(sums.grids(), {}, team, isShared);
  toGrids.merge(grids, current->clears, team, isShared);
  sums.deliver(toGrids, isShared);
}

} // namespace mote::runtime
