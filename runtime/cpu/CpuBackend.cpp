#include "runtime/cpu/CpuBackend.h"

#include "runtime/base/Stopwatch.h"
#include "runtime/cpu/LoopRunner.h"

namespace mote::runtime {
namespace {

class CpuBackend final : public Backend {
public:
  explicit CpuBackend(Life &life)
      : life(life), world(life.description, life.setting.team), scatters(world), workers(world.team.size()),
        loops(life, world, workers, scatters) {}

  StoredSet &set(int number) override { return *world.sets.at(number); }
  StoredGrid &grid(int number) override { return *world.grids.at(number); }

  void remakeGrid(int number) override {
    loops.noteResize();
    // What has been learnt about scatters' targets no longer holds.
    scatters.beginKernel();
    world.makeGrid(number);
  }

  void runKernel(abi::KernelFunction kernel, const void *arguments, void *results) override {
    connect(serial, serialServices);
    for (CpuWorker &worker : workers) {
      connect(worker, kLoopServices);
      worker.isHelper = &worker != workers.data();
    }
    world.neighbours.beginKernel();
    scatters.beginKernel();
    kernel(&serial, arguments, results);
    for (SparseGrid *grid : world.sparseGrids)
      grid->trim();
    loops.trim();
  }

  void prepareSearch(int search, const double *period) override { world.neighbours.prepare(search, period); }
  void run(const LoopCall &call, Outcome &outcome) override { loops.run(call, outcome); }
  void wait() override { loops.wait(); }

  void time(FunctionRef<void()> work, double &seconds) override {
    const Stopwatch stopwatch;
    const double chained = loops.chainedSeconds();
    work();
    seconds += stopwatch.seconds() - (loops.chainedSeconds() - chained);
  }

  Arrangement arrangement() override { return world.arrangement(); }
  void arrange(const Arrangement &arrangement) override { world.arrange(arrangement); }

private:
  void connect(CpuWorker &worker, const abi::Services &services) {
    life.connect(worker);
    worker.services = &services;
    worker.sets = world.setViews.data();
    worker.grids = world.gridViews.data();
    worker.world = &world;
    worker.scatters = &scatters;
  }

  CpuWorker serial{};
  Life &life;
  const abi::Services serialServices = Life::withCoreServices(kLoopServices);
  World world;
  Scatters scatters;
  std::vector<CpuWorker> workers;
  LoopRunner loops;
};

} // namespace

std::unique_ptr<Backend> startOnCpu(Life &life) { return std::make_unique<CpuBackend>(life); }

} // namespace mote::runtime
