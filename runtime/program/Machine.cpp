#include "runtime/program/Machine.h"

#include "runtime/program/Arranging.h"
#include "runtime/program/Nans.h"
#include "runtime/program/Snapshots.h"
#include "runtime/program/Stores.h"

#include <chrono>

namespace mote::runtime {

static std::future<Snapshot> ready(Snapshot snapshot) {
  std::promise<Snapshot> promise;
  promise.set_value(std::move(snapshot));
  return promise.get_future();
}

Machine::Machine(const abi::Description &description, std::span<const LoopCode> code,
                 const RunOptions &options, Team &team, std::span<LoopTime> times)
    : Engine(description, options), world(description, team), scatters(world), events(world, options.print),
      serial(), workers(team.size()), loops(world, code, workers, scatters, events, poller), times(times) {
  auto connect = [&](Worker &worker) {
    worker.services = &services();
    worker.globals = world.globals.data();
    worker.sets = world.setViews.data();
    worker.grids = world.gridViews.data();
    worker.machine = this;
  };
  connect(serial);
  std::ranges::for_each(workers, connect);
  for (Worker &worker : std::span(workers).subspan(1))
    worker.isHelper = true;
}

void Machine::runKernel(abi::KernelFunction kernel, const void *arguments, void *results) {
  // A checkpoint may have brought its own seed.
  serial.seed = options.seed;
  for (Worker &worker : workers)
    worker.seed = options.seed;
  kernel(&serial, arguments, results);
  for (SparseGrid *grid : world.sparseGrids)
    grid->trim();
  loops.trim();
}

std::future<Snapshot> Machine::requestSet(int set, const Fields &fields) {
  return ready(snapshotOfSet(*world.sets[set], fields, world.team));
}

std::future<Snapshot> Machine::requestGrid(int grid, const Fields &fields) {
  return ready(snapshotOfGrid(*world.grids[grid], fields));
}

void Machine::writeSet(int set, const Incoming &values) { storeInSet(*world.sets[set], values, world.team); }

void Machine::replaceSet(int set, const Incoming &particles, int64_t nextId) {
  world.sets[set]->restart(
      particles.count(), [&](int64_t element) { return particles.id(element); }, particles.idAfter(nextId));
  writeSet(set, particles);
}

void Machine::writeGrid(int grid, const Incoming &values) { storeInGrid(*world.grids[grid], values); }

Arrangement Machine::arrangement() { return arrangementOf(world); }
void Machine::arrange(const Arrangement &arrangement) { arrangeWorld(world, arrangement); }

GridUsage Machine::gridUsage(int index) {
  Grid &grid = *world.grids.at(index);
  return {grid.activeBlocks(), grid.bytes()};
}

bool Machine::setMayHoldNan(int set) { return mayHoldNan(*world.sets[set], world.team); }
bool Machine::gridMayHoldNan(int grid) { return mayHoldNan(*world.grids[grid]); }

void Machine::runLoop(int index, const void *captures, const int64_t *box, void *totals) {
  poller.poll();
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
