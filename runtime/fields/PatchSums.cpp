#include "runtime/fields/PatchSums.h"

#include "runtime/fields/SparseGrid.h"

namespace mote::runtime {

Patch PatchSums::redirect(const Patch &patch, int rank) {
  const abi::Tile &tile = *patch.tile;
  const auto isSame = [](abi::GridColumn a, abi::GridColumn b) {
    return a.grid == b.grid && a.column == b.column;
  };
  for (const auto &route : routes)
    if (std::ranges::equal(route->toTarget.columns, tile.columns, isSame))
      return {&route->toSum, patch.cells, patch.planes};

  auto route = std::make_unique<Route>(Route{tile, tile, {}});
  abi::Grid &grid = route->description;
  grid.name = "of partial sums";
  grid.origin = grid.rootOrigin = std::vector<int64_t>(rank);
  grid.levelSides = {abi::binSide(rank)};
  grid.planeCells = Box::cube({}, rank, abi::binSide(rank)).volume();
  for (abi::GridColumn &column : route->toSum.columns) {
    column = {int(sums.size()), int(grid.record.columns.size())};
    grid.record.columns.push_back({tile.type, grid.record.recordBytes});
    grid.record.recordBytes += abi::sizeOf(tile.type);
  }
  sums.push_back(Grid::create(grid, route->view, team));
  return {&routes.emplace_back(std::move(route))->toSum, patch.cells, patch.planes};
}

void PatchSums::deliver(PatchMerger &merger, Grids targets, std::span<const int> clears, bool shared) {
  for (size_t index = 0; index < sums.size(); ++index) {
    SparseGrid &sum = *sums[index]->asSparse();
    sum.settle();
    // A block is laid out as a patch is.
    for (const SparseGrid::Block &block : sum.settledBlocks())
      merger.add({&routes[index]->toTarget, sum.cellsOf(block), block.data}, block.low[0]);
    merger.merge(targets, std::exchange(clears, {}), team, shared);
    sum.clear();
  }
}

void PatchSums::trim() {
  for (const auto &sum : sums)
    sum->asSparse()->trim();
}

} // namespace mote::runtime
