#include "runtime/program/Machine.h"

#include "runtime/program/Snapshots.h"

#include <chrono>

namespace mote::runtime {

static std::future<Snapshot> ready(Snapshot snapshot) {
  std::promise<Snapshot> promise;
  promise.set_value(std::move(snapshot));
  return promise.get_future();
}

Machine::Machine(const abi::Description &description, std::span<const LoopCode> code,
                 const RunOptions &options, Team &team, std::span<LoopTime> times)
    : world(description, team), scatters(world), events(world, options.print), serial(), workers(team.size()),
      loops(world, code, workers, scatters, events), times(times) {
  auto connect = [&](Worker &worker) {
    worker.services = &services();
    worker.globals = world.globals.data();
    worker.sets = world.setViews.data();
    worker.grids = world.gridViews.data();
    worker.seed = options.seed;
    worker.machine = this;
  };
  connect(serial);
  std::ranges::for_each(workers, connect);
}

void Machine::runKernel(abi::KernelFunction kernel, const void *arguments, void *results) {
  world.team.standBy([&] { kernel(&serial, arguments, results); });
  for (SparseGrid *grid : world.sparseGrids)
    grid->trim();
  loops.trim();
}

std::future<Snapshot> Machine::requestSet(int set) { return ready(snapshotOfSet(*world.sets.at(set))); }
std::future<Snapshot> Machine::requestGrid(int grid) { return ready(snapshotOfGrid(*world.grids.at(grid))); }

GridUsage Machine::gridUsage(int index) {
  Grid &grid = *world.grids.at(index);
  return {grid.activeBlocks(), grid.bytes()};
}

void Machine::runLoop(int index, const void *captures, const int64_t *box, void *totals) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = times.empty() ? Clock::time_point{} : Clock::now();
  int64_t elements = 0;
  try {
    elements = loops.run(index, captures, box, totals);
  } catch (RunError &error) {
    if (error.trace.empty())
      error.trace = world.description.loops[index].trace;
    throw;
  }
  if (times.empty())
    return;
  LoopTime &time = times[index];
  ++time.runs;
  time.elements += elements;
  time.seconds += std::chrono::duration<double>(Clock::now() - start).count();
}

} // namespace mote::runtime
