#include "runtime/cpu/tiles/PatchSums.h"

#include "runtime/grids/SparseGrid.h"

namespace mote::runtime {

Patch PatchSums::redirect(const Patch &patch, bool wide) {
  const abi::Tile &tile = *patch.tile;
  auto route = std::ranges::find_if(
      routes, [&](const Route &known) { return known.wide == wide && known.columns == tile.columns; });
  const abi::Tile &toSums = route != routes.end() ? route->toSums : addRoute(tile, wide);
  for (const abi::GridColumn column : toSums.columns)
    if (!std::ranges::count(used, column.grid))
      used.push_back(column.grid);
  return {&toSums, patch.cells, patch.planes};
}

const abi::Tile &PatchSums::addRoute(const abi::Tile &tile, bool wide) {
  abi::Tile &toSums = routes.emplace_back(Route{tile.columns, wide, tile}).toSums;
  for (std::span left(toSums.columns); !left.empty();) {
    const auto isOfOtherGrid = [&](abi::GridColumn column) { return column.grid != left.front().grid; };
    const size_t count = std::ranges::find_if(left, isOfOtherGrid) - left.begin();
    addSum(wide && tile.type == abi::Scalar::F32 ? abi::Scalar::F64 : tile.type, left.first(count));
    left = left.subspan(count);
  }
  return toSums;
}

/// Makes a grid for some columns of one target, and replaces those with its own.
void PatchSums::addSum(abi::Scalar type, std::span<abi::GridColumn> columns) {
  const abi::Grid &target = targets[columns.front().grid]->description();
  const auto rank = int(target.origin.size());
  Sum &sum = details.emplace_back(
      Sum{.toTarget = {.adds = true, .type = type, .columns = {columns.begin(), columns.end()}},
          .description = {.name = target.name,
                          .trace = target.trace,
                          .origin = target.origin,
                          .shape = target.shape,
                          .boundaries = target.boundaries,
                          .planeCells = Box::cube({}, rank, abi::binSide(rank)).volume(),
                          .levelSides = {abi::binSide(rank)},
                          .rootOrigin = std::vector<int64_t>(rank)}});
  abi::Record &record = sum.description.record;
  for (abi::GridColumn &column : columns) {
    column = {int(sums.size()), int(record.columns.size())};
    record.columns.push_back({type, record.recordBytes});
    record.recordBytes += abi::sizeOf(type);
  }
  sums.push_back(Grid::create(sum.description, sum.view, team));
}

void PatchSums::deliver(PatchMerger &merger, bool shared) {
  for (const int index : std::exchange(used, {})) {
    SparseGrid &sum = *sums[index]->asSparse();
    sum.settle();
    // A block is laid out as a patch is.
    for (const SparseGrid::Block &block : sum.settledBlocks())
      merger.add({&details[index].toTarget, sum.cellsOf(block), block.data}, block.low[0]);
    merger.merge(targets, {}, team, shared);
    sum.clear();
  }
}

void PatchSums::forget() {
  sums.clear();
  details.clear();
  routes.clear();
}

void PatchSums::trim() {
  for (const auto &sum : sums)
    sum->asSparse()->trim();
}

} // namespace mote::runtime
