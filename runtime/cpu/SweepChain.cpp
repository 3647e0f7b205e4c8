#include "runtime/cpu/SweepChain.h"

#include <set>

namespace mote::runtime {
namespace {

constexpr size_t kMaxSweeps = 16;
/// A longer lag takes more of the cache than it saves in passes over memory.
constexpr int64_t kMaxLag = 7;
constexpr int64_t kLeastGridCells = 16384, kLeastCellsPerCall = 2048;
/// What the cells in flight should fit: a core's share of the last cache.
constexpr int64_t kCacheBytes = 3 << 20;
/// Spare parts let a thread that falls behind be helped.
constexpr int64_t kPartsPerThread = 2;

/// Into how many parts an axis may be cut, if a seam reaches `margin` cells into each side.
int64_t mostParts(int64_t size, int64_t margin) { return size / std::max<int64_t>(2 * margin, 1); }

} // namespace

bool SweepChain::add(const LoopCall &call, abi::LoopFunction body) {
  const abi::Loop &loop = call.loop;
  const Box &cells = world.grids[loop.owner]->bounds();
  const int axes = std::clamp(loop.rank - 1, 1, kCutAxes);
  PerAxis reach{}, lag{};
  for (const abi::Access &access : loop.accesses)
    for (int axis = 0; axis < axes && access.reach.kind == abi::Reach::Kind::Offsets; ++axis)
      reach[axis] = std::max({reach[axis], -access.reach.low[axis], access.reach.high[axis]});
  const auto fits = [&] {
    int64_t parts = 1;
    for (int axis = 0; axis < axes; ++axis)
      parts *= mostParts(cells.size(axis), lag[axis] + std::max(reach[axis], farthest[axis]));
    return std::ranges::max(lag) <= kMaxLag && parts >= world.team.plannedSize();
  };

  if (count > 0) {
    const Sweep &last = sweeps[count - 1];
    for (int axis = 0; axis < axes; ++axis)
      lag[axis] = last.lag[axis] + std::max(last.reach[axis], reach[axis]);
    if (count == kMaxSweeps || axes != cutAxes || cells.low != bounds.low || cells.high != bounds.high ||
        !fits()) {
      finish();
      lag = {};
    }
  }
  if (cells.volume() < kLeastGridCells || !fits())
    return false;

  bounds = cells;
  cutAxes = axes;
  for (int axis = 0; axis < axes; ++axis)
    farthest[axis] = std::max(farthest[axis], reach[axis]);
  sweeps.resize(std::max(sweeps.size(), count + 1));
  Sweep &sweep = sweeps[count++];
  sweep.loop = &loop;
  sweep.body = body;
  sweep.time = call.time;
  sweep.reach = reach;
  sweep.lag = lag;
  const auto *captures = static_cast<const std::byte *>(call.captures);
  sweep.captures.assign(captures, captures + loop.captureBytes);
  sweep.views = world.gridViews;
  sweep.planeOffsets.resize(sweep.views.size());
  for (const abi::Access &access : loop.accesses) {
    const int grid = access.owner.number;
    const int64_t *offsets = world.gridViews[grid].planeOffsets;
    sweep.planeOffsets[grid].assign(offsets, offsets + world.description.grids[grid].record.columns.size());
    sweep.views[grid].planeOffsets = sweep.planeOffsets[grid].data();
  }
  return true;
}

int64_t SweepChain::bytesPerCell() const {
  std::set<std::pair<int, int64_t>> planes;
  int64_t bytes = 0;
  for (const Sweep &sweep : std::span(sweeps).first(count))
    for (const abi::Access &access : sweep.loop->accesses)
      for (const int grid = access.owner.number; const int column : access.columns)
        if (planes.emplace(grid, sweep.planeOffsets[grid][column]).second)
          bytes += world.grids[grid]->columnSize(column);
  return bytes;
}

SweepChain::PerAxis SweepChain::chooseParts() const {
  const PerAxis &lag = sweeps[count - 1].lag;
  PerAxis most{1, 1}, parts{1, 1};
  for (int axis = 0; axis < cutAxes; ++axis)
    most[axis] = mostParts(bounds.size(axis), lag[axis] + farthest[axis]);
  // Half as many leave at most half the cells to the seams, which fetch them again.
  const auto cut = [&](int axis, int64_t wanted) { parts[axis] = std::min(wanted, ceilDiv(most[axis], 2)); };
  const int64_t threads = world.team.plannedSize(), slicesInFlight = lag[0] + 2 * farthest[0] + 1;
  cut(1, ceilDiv(slicesInFlight * (bounds.volume() / bounds.size(0)) * bytesPerCell() + 1, kCacheBytes));
  cut(0, ceilDiv(kPartsPerThread * threads, parts[1]));
  for (const int axis : {0, 1})
    parts[axis] = std::clamp(ceilDiv(threads, parts[1 - axis]), parts[axis], most[axis]);
  return parts;
}

SweepChain::Span SweepChain::spanOf(int axis, int64_t parts, int64_t number, bool isSeam) const {
  const auto cut = [&](int64_t part) { return bounds.low[axis] + bounds.size(axis) * part / parts; };
  return isSeam ? Span{cut(number), cut(number), 1} : Span{cut(number), cut(number + 1), -1};
}

void SweepChain::finish() {
  if (count == 0)
    return;
  const Stopwatch stopwatch;
  const PerAxis parts = chooseParts();
  // Bit k says that a region is a seam on axis k. It needs the regions whose bits are among its own.
  for (const unsigned seams : {0U, 1U, 2U, 3U}) {
    const PerAxis &lag = sweeps[count - 1].lag;
    if ((seams & 1 && lag[0] == 0) || (seams & 2 && lag[1] == 0))
      continue;
    world.team.forEach(parts[0] * parts[1], /*shared=*/true, [&](int thread, int64_t task) {
      runRegion(workers[thread], {spanOf(0, parts[0], task / parts[1], seams & 1),
                                  spanOf(1, parts[1], task % parts[1], seams & 2)});
    });
  }

  if (const std::span ran = std::span(sweeps).first(count); ran.front().time) {
    const double seconds = stopwatch.seconds();
    double cost = 0;
    for (const Sweep &sweep : ran)
      cost += double(sweep.loop->cost);
    for (const Sweep &sweep : ran)
      sweep.time->runSeconds += seconds * double(sweep.loop->cost) / cost;
    timedSeconds += seconds;
  }
  count = 0;
  farthest = {};
}

/// A front moves along the first axis, and each sweep follows it at its lag.
void SweepChain::runRegion(CpuWorker &worker, const Region &region) {
  const int64_t lastLag = sweeps[count - 1].lag[0];
  const int64_t sliceCells = bounds.volume() / bounds.size(0) / bounds.size(1) *
                             (region[1].high - region[1].low + sweeps[count - 1].lag[1]);
  const int64_t step = ceilDiv(kLeastCellsPerCall, sliceCells);
  for (int64_t front = region[0].low; front < region[0].high + (1 + region[0].growth) * lastLag;
       front += step)
    for (Sweep &sweep : std::span(sweeps).first(count)) {
      Box box = bounds;
      for (int axis = 0; axis < kCutAxes; ++axis) {
        box.low[axis] = region[axis].low - region[axis].growth * sweep.lag[axis];
        box.high[axis] = region[axis].high + region[axis].growth * sweep.lag[axis];
      }
      box.low[0] = std::max(box.low[0], front - sweep.lag[0]);
      box.high[0] = std::min(box.high[0], front + step - sweep.lag[0]);
      runBox(worker, sweep, box);
    }
}

/// The first seam of an axis starts before the grid, and that much of it stands for the grid's end.
void SweepChain::runBox(CpuWorker &worker, Sweep &sweep, Box box, int axis) {
  if (box.size(0) <= 0 || box.size(1) <= 0)
    return;
  if (axis == kCutAxes) {
    worker.grids = sweep.views.data();
    worker.call(sweep.body, {nullptr, box.volume(), box.low, box.high}, sweep.captures.data());
    worker.grids = world.gridViews.data();
    worker.pollAfter(double(box.volume()) * double(sweep.loop->cost));
    return;
  }
  Box wrapped = box;
  wrapped.low[axis] += bounds.size(axis);
  wrapped.high[axis] = std::min(box.high[axis], bounds.low[axis]) + bounds.size(axis);
  box.low[axis] = std::max(box.low[axis], bounds.low[axis]);
  runBox(worker, sweep, wrapped, axis + 1);
  runBox(worker, sweep, box, axis + 1);
}

} // namespace mote::runtime
