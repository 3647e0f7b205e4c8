// One thread's block-local storage for one loop.
#pragma once

#include "runtime/cpu/tiles/Patches.h"
#include <functional>

namespace mote::runtime {

/// The cells that a window has room for, around a bin.
Box roomOf(const abi::Window &window, const Index &binLow);

/// Add tiles are zero between tasks.
class Windows {
public:
  /// If set, it is told which cells a tile is about to be filled from.
  const std::function<void(const abi::Tile &, const Box &)> *beforeFilling = nullptr;

  Windows(const abi::Loop &loop, Grids grids, PatchList &patches);

  std::byte *tiles() const { return memory.data(); }
  abi::WindowState *states() { return windowStates.data(); }

  /// Places the windows over the keys that a bin has `seen`, and fills the read tiles.
  void begin(const Index &binLow, const Box &seen, int64_t particles);
  /// See abi::Services::locate.
  void locate(int window, uint32_t mask, const abi::Row *corner, abi::Row &nodes);
  /// Turns the add tiles into patches.
  void end();

  /// Whether this task met corners outside its windows, so that the next two have news.
  bool hasOutgrown() const { return outgrown; }
  /// The keys that the corners so far imply, cut off at the bin's margin.
  const Box &seenKeys() const { return seen; }
  /// Whether some key has used up the margin.
  bool hasDrifted() const { return drifted; }

private:
  struct Window {
    const abi::Window *info;
    Index strides;
    Index origin{};
    Box corners;
    int64_t sparesLent = 0;
    std::array<Index, abi::kSparePatches> spareCorners{};
  };

  void publish(size_t index);
  void noteCorner(const abi::Window &info, const Index &corner);
  int64_t lendSpare(Window &window, const Index &corner);
  Box cellsUnder(const Window &window, const Box &corners) const;
  /// Fills the read tiles, or drains the add tiles, for cells that start at a node.
  void transfer(const Window &window, bool adds, int64_t node, const Box &cells);
  void transferWindow(const Window &window, bool adds);
  void transferSpare(const Window &window, bool adds, int64_t spare);

  Grids grids;
  PatchList &patches;
  int rank;
  Mapping memory;
  std::vector<Window> windows;
  std::vector<abi::WindowState> windowStates;

  Index binLow{};
  Box seen;
  bool outgrown = false, drifted = false, packsRows = false;
};

} // namespace mote::runtime
