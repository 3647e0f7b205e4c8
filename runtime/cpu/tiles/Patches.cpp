#include "runtime/cpu/tiles/Patches.h"

#include "runtime/grids/DenseGrid.h"

namespace mote::runtime {

void PatchList::drain(const abi::Tile &tile, const TileRegion &region) {
  size_t byteOffset = planes.size();
  drainTile(tile, region, planes.extend(roundUp(int64_t(patchBytes(tile, region.cells)), 16)));
  // So far out only failed particles go.
  const Box &cells = region.cells;
  if (std::ranges::min(cells.low) >= -kIndexLimit && std::ranges::max(cells.high) <= kIndexLimit)
    *entries.extend(1) = {&tile, cells, byteOffset};
}

void PatchList::clear() {
  entries.clear();
  planes.clear();
}

Patch PatchList::operator[](size_t position) const {
  const Entry &entry = entries.data()[position];
  return {entry.tile, entry.cells, planes.data() + entry.byteOffset};
}

void PatchMerger::add(const Patch &patch, int64_t binLow) {
  *patches.extend(1) = patch;
  if (layers.empty() || layers.back().low != binLow)
    layers.push_back({binLow, 0});
  layers.back().cells += patch.cells.volume();
}

void PatchMerger::cutSlabs(int count, int64_t binSide) {
  int64_t total = 0;
  for (const Layer &layer : layers)
    total += layer.cells;
  slabs.assign(count, Slab{});
  int64_t before = 0;
  auto layer = layers.begin();
  for (int next = 1; next < count; ++next) {
    int64_t goal = total * next / count;
    while (before + layer->cells <= goal)
      before += layer++->cells;
    slabs[next - 1].high = slabs[next].low = layer->low + 1 + binSide * (goal - before) / layer->cells;
  }
}

void PatchMerger::merge(Grids grids, std::span<const int> clears, Team &team, bool shared) {
  clearedBySlab.clear();
  for (int index : clears) {
    DenseGrid *dense = grids[index]->asDense();
    if (dense && dense->knowsTouched() && patches.size()) {
      dense->beginClear();
      clearedBySlab.push_back(dense);
    } else {
      grids[index]->clear();
    }
  }
  if (!patches.size())
    return;

  for (const Patch &patch : patches)
    touchPatch(patch, grids);
  int rank = grids[patches.begin()->tile->columns.front().grid]->rank();
  cutSlabs(shared ? team.size() : 1, abi::binSide(rank));
  team.forEach(std::ssize(slabs), shared, [&](int, int64_t index) {
    for (const DenseGrid *dense : clearedBySlab)
      dense->finishClear(slabs[index]);
    for (const Patch &patch : patches)
      addPatch(patch, slabs[index], grids);
  });
  patches.clear();
  layers.clear();
}

} // namespace mote::runtime
