// Takes a loop's patches to their grids. A cell's sum has one association, which follows from the loop's
// accesses and not from how many patches there are.
#pragma once

#include "runtime/cpu/tiles/PatchSums.h"

namespace mote::runtime {

class PatchRouter {
public:
  PatchRouter(const abi::Description &description, Grids grids, Team &team);

  /// With `wide`, f32 patches are summed in f64.
  void begin(int loop, bool wide, bool shared);
  /// Whether patches of this size, which have yet to be added, should go now and not at the loop's end.
  bool wantsFlush(size_t waitingBytes);
  /// Takes patches in task order, with where their bin starts on the first axis.
  void add(const Patch &patch, int64_t binLow);
  /// Is done with the patches so far, without a change to anything that the loop may read.
  void flush();
  /// Carries out the loop's clears, and then all that it adds.
  void finish();
  /// Gives back memory that has not been needed lately.
  void trim() { sums.trim(); }
  void noteResize() { sums.forget(); }

private:
  enum class Route : uint8_t {
    /// The loop does nothing else with the tile's columns, so patches may be added at any time.
    Direct,
    /// They start from zero, so summing the patches elsewhere first gives the same bits.
    Either,
    ThroughSums,
  };
  struct LoopRoutes {
    std::vector<std::pair<const abi::Tile *, Route>> tiles;
    std::vector<int> clears;
    bool wasLarge = false;
  };

  static Route routeOf(const abi::Description &description, const abi::Loop &loop, const abi::Tile &tile);

  Grids grids;
  Team &team;
  std::vector<LoopRoutes> loops;
  PatchMerger toGrids, toSums;
  PatchSums sums;

  LoopRoutes *current = nullptr;
  bool isWide = false, isShared = false, flushes = false;
  size_t flushedBytes = 0;
};

} // namespace mote::runtime
