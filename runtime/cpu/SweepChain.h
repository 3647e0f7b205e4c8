// Runs consecutive sweeps of dense grids together, so that a cell goes through all of them while it is in the
// cache.
//
// Each sweep lags behind the one before it by as many cells as either reaches. An axis is cut into parts, of
// which each later sweep covers less at both ends, so that the parts need nothing of each other. The seams
// between them, which widen from sweep to sweep, come afterwards. Every cell sees what it would if the sweeps
// ran one by one, so no result depends on the cuts.
#pragma once

#include "runtime/cpu/CpuWorker.h"

namespace mote::runtime {

class SweepChain {
public:
  SweepChain(World &world, std::span<CpuWorker> workers) : world(world), workers(workers) {}

  /// Puts off a chained loop over its whole grid, unless that is too small to gain.
  bool add(const LoopCall &call, abi::LoopFunction body);
  void finish();
  /// How long all `finish`es have taken, if loops are timed.
  double seconds() const { return timedSeconds; }

private:
  /// Only the first axes are cut, and never the last of several, so that rows stay whole.
  static constexpr int kCutAxes = 2;
  using PerAxis = std::array<int64_t, kCutAxes>;

  struct Sweep {
    const abi::Loop *loop;
    abi::LoopFunction body;
    LoopTime *time;
    PerAxis reach, lag;
    std::vector<std::byte> captures;
    /// As they were when the loop was called, since fields may be swapped afterwards.
    std::vector<abi::GridView> views;
    std::vector<std::vector<int64_t>> planeOffsets;
  };

  /// What the first sweep covers of one axis. A part narrows by the lag at both ends, and a seam widens.
  struct Span {
    int64_t low, high, growth;
  };
  using Region = std::array<Span, kCutAxes>;

  PerAxis chooseParts() const;
  int64_t bytesPerCell() const;
  Span spanOf(int axis, int64_t parts, int64_t number, bool isSeam) const;
  void runRegion(CpuWorker &worker, const Region &region);
  void runBox(CpuWorker &worker, Sweep &sweep, Box box, int axis = 0);

  World &world;
  std::span<CpuWorker> workers;
  /// Those from `count` on only keep their memory.
  std::vector<Sweep> sweeps;
  size_t count = 0;
  Box bounds;
  int cutAxes = 0;
  PerAxis farthest{};
  double timedSeconds = 0;
};

} // namespace mote::runtime
