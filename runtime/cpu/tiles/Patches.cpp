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
    layers.push_back({binLow, 0, 0, patch.cells});
  layers.back().cells += patch.cells.volume();
  layers.back().endPatch = patches.size();
  layers.back().around.include(patch.cells);
}

/// Slabs are no thinner than a layer on average, or each would get a sliver of many patches. If that leaves
/// too few, they are cut on the second axis.
void PatchMerger::cutSlabs(int count, int rank) {
  int64_t total = 0;
  Box around = Box::nothing();
  for (const Layer &layer : layers) {
    total += layer.cells;
    around.include(layer.around);
  }
  const int64_t binSide = abi::binSide(rank), across = rank > 1 ? ceilDiv(count, std::ssize(layers)) : 1,
                along = ceilDiv(count, across);
  slabs.assign(along * across, Slab{});
  int64_t before = 0;
  auto layer = layers.begin();
  for (int64_t next = 1; next < along; ++next) {
    const int64_t goal = total * next / along;
    while (before + layer->cells <= goal)
      before += layer++->cells;
    for (int64_t part = 0; part < across; ++part)
      slabs[(next - 1) * across + part].high[0] = slabs[next * across + part].low[0] =
          layer->low + 1 + binSide * (goal - before) / layer->cells;
  }
  for (size_t number = 0; number < slabs.size(); ++number)
    if (const int64_t part = int64_t(number) % across; part > 0)
      slabs[number - 1].high[1] = slabs[number].low[1] = around.low[1] + around.size(1) * part / across;
}

void PatchMerger::addSlab(const Slab &slab, Grids grids) const {
  const auto mayReach = [&](const Box &cells) {
    for (int axis = 0; axis < Slab::kAxes; ++axis) {
      const bool staysPut = cells.low[axis] >= unfolded.low[axis] && cells.high[axis] <= unfolded.high[axis];
      if (staysPut && (cells.high[axis] <= slab.low[axis] || cells.low[axis] >= slab.high[axis]))
        return false;
    }
    return true;
  };
  for (size_t first = 0; const Layer &layer : layers) {
    for (size_t number = mayReach(layer.around) ? first : layer.endPatch; number < layer.endPatch; ++number)
      if (const Patch &patch = patches.data()[number]; mayReach(patch.cells))
        addPatch(patch, slab, grids);
    first = layer.endPatch;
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

  constexpr int64_t kPatchesPerTask = 32, kTouchCost = 256;
  team.forRanges(std::ssize(patches), kPatchesPerTask, kTouchCost, [&](int64_t begin, int64_t end) {
    for (const Patch &patch : std::span(patches).subspan(begin, end - begin))
      touchPatch(patch, grids);
  });
  const int rank = grids[patches.begin()->tile->columns.front().grid]->rank();
  unfolded = Box::cube({-kIndexLimit, -kIndexLimit}, Slab::kAxes, 2 * kIndexLimit);
  for (const std::unique_ptr<Grid> &grid : grids)
    if (grid->rank() == rank && grid->description().foldsAnyAxis())
      unfolded = unfolded.within(grid->bounds());
  cutSlabs(shared ? team.plannedSize() : 1, rank);
  team.forEach(std::ssize(slabs), shared, [&](int, int64_t index) {
    for (const DenseGrid *dense : clearedBySlab)
      dense->finishClear(slabs[index]);
    addSlab(slabs[index], grids);
  });
  patches.clear();
  layers.clear();
}

} // namespace mote::runtime
