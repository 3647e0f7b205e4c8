#include "runtime/cpu/tiles/Windows.h"

#include "runtime/base/Scalars.h"

namespace mote::runtime {

Box roomOf(const abi::Window &window, const Index &binLow) {
  Box room;
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    room.low[axis] = binLow[axis] - abi::kBinMargin + window.shiftLow[axis];
    if (axis + 1 == window.size.size())
      room.low[axis] = roundDown(room.low[axis], abi::kNodeColumns);
    room.high[axis] = room.low[axis] + window.size[axis];
  }
  return room;
}

Windows::Windows(const abi::Loop &loop, Grids grids, PatchList &patches)
    : grids(grids), patches(patches), rank(int(loop.windows.front().extent.size())),
      memory(loop.tileBytes + abi::kNodeColumns * abi::kNodeColumns * sizeof(double),
             {"this loop", loop.trace}),
      windowStates(loop.windows.size()) {
  for (const abi::Window &info : loop.windows)
    windows.push_back({&info, toIndex(info.strides)});
}

void Windows::begin(const Index &low, const Box &keys, int64_t particles) {
  // Lines save some eight cycles a particle, and summing them takes two to eight a cell: the more
  // axes, the less of them the first-level cache holds.
  packsRows = particles * (rank == 2 ? 2 : 1) < keys.volume();
  binLow = low;
  seen = keys;
  outgrown = drifted = false;
  for (size_t index = 0; index < windows.size(); ++index) {
    Window &window = windows[index];
    for (int axis = 0; axis < rank; ++axis) {

      window.corners.low[axis] = seen.low[axis] + window.info->shiftLow[axis];
      window.corners.high[axis] = seen.high[axis] + window.info->shiftHigh[axis];
    }
    window.origin = roomOf(*window.info, binLow).low;
    window.sparesLent = 0;
    publish(index);
  }
}

void Windows::publish(size_t index) {
  const Window &window = windows[index];
  abi::WindowState &state = windowStates[index];
  for (int axis = 0; axis < rank; ++axis) {
    state.low[axis] = int32_t(window.corners.low[axis]);
    state.span[axis] = int32_t(window.corners.size(axis) - 1);
    state.origin[axis] = int32_t(window.origin[axis]);
  }
  state.packsRows = packsRows;
  transferWindow(window, /*adds=*/false);
}

void Windows::end() {
  for (const Window &window : windows) {
    for (int64_t spare = 0; spare < std::min<int64_t>(window.sparesLent, abi::kSparePatches); ++spare)
      transferSpare(window, /*adds=*/true, spare);
    transferWindow(window, /*adds=*/true);
  }
}

void Windows::locate(int index, uint32_t mask, const abi::Row *cornerRows, abi::Row &nodes) {
  Window &window = windows[index];
  const abi::Window &info = *window.info;
  Box room{window.origin};
  for (int axis = 0; axis < rank; ++axis)
    room.high[axis] = room.low[axis] + info.size[axis] - info.extent[axis] + 1;

  bool grown = false;
  forEachBit(mask, [&](int lane) {
    Index corner{};
    for (int axis = 0; axis < rank; ++axis)
      corner[axis] = getLane<int32_t>(cornerRows[axis], lane);
    noteCorner(info, corner);
    if (!room.contains(corner))
      return setLane(nodes, lane, int32_t(lendSpare(window, corner)));
    grown |= !window.corners.contains(corner);
    window.corners.include(Box::around(corner));
    setLane(nodes, lane, int32_t(offsetOf(corner, window.origin, window.strides)));
  });
  if (grown)
    publish(index);
}

void Windows::noteCorner(const abi::Window &info, const Index &corner) {
  outgrown = true;
  for (int axis = 0; axis < rank; ++axis) {
    // The key lies between these two, and is taken to be as near the bin as it can be.
    int64_t least = corner[axis] - info.shiftHigh[axis], greatest = corner[axis] - info.shiftLow[axis];
    int64_t lowLimit = binLow[axis] - abi::kBinMargin;
    int64_t highLimit = binLow[axis] + abi::binSide(rank) - 1 + abi::kBinMargin;
    drifted |= greatest <= lowLimit || least >= highLimit;
    seen.low[axis] = std::min(seen.low[axis], std::max(greatest, lowLimit));
    seen.high[axis] = std::max(seen.high[axis], std::min(least, highLimit) + 1);
  }
}

int64_t Windows::lendSpare(Window &window, const Index &corner) {
  int64_t spare = window.sparesLent % abi::kSparePatches;
  if (window.sparesLent++ >= abi::kSparePatches)
    transferSpare(window, /*adds=*/true, spare);
  window.spareCorners[spare] = corner;
  transferSpare(window, /*adds=*/false, spare);
  return window.info->firstSpare + spare * window.info->spareStride;
}

Box Windows::cellsUnder(const Window &window, const Box &corners) const {
  Box cells = corners;
  for (int axis = 0; axis < rank; ++axis)
    cells.high[axis] += window.info->extent[axis] - 1;
  return cells;
}

void Windows::transferWindow(const Window &window, bool adds) {
  // Whole groups of nodes move faster than parts of them.
  Box cells = cellsUnder(window, window.corners);
  int last = rank - 1;
  cells.low[last] = roundDown(cells.low[last], abi::kNodeColumns);
  cells.high[last] =
      std::min(roundUp(cells.high[last], abi::kNodeColumns), window.origin[last] + window.info->size[last]);
  transfer(window, adds, offsetOf(cells.low, window.origin, window.strides), cells);
}

void Windows::transferSpare(const Window &window, bool adds, int64_t spare) {
  transfer(window, adds, window.info->firstSpare + spare * window.info->spareStride,
           cellsUnder(window, Box::around(window.spareCorners[spare])));
}

void Windows::transfer(const Window &window, bool adds, int64_t node, const Box &cells) {
  for (const abi::Tile &tile : window.info->tiles) {
    if (tile.adds != adds)
      continue;
    const int64_t packed = packsRows ? node % window.info->size.back() : 0;
    TileRegion region{tiles() + tile.byteOffset +
                          ((node - packed) * tile.lineNodes() + packed) * nodeBytes(tile),
                      window.strides, cells, rank, packsRows ? 1 : tile.lineCells};
    for (int axis = 0; axis + 1 < rank; ++axis)
      region.strides[axis] *= tile.lineNodes();
    if (!adds && beforeFilling && *beforeFilling)
      (*beforeFilling)(tile, cells);
    if (adds)
      patches.drain(tile, region);
    else
      fillTile(tile, region, grids);
  }
}

} // namespace mote::runtime
