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

  KeptSize sizeToKeep(const abi::Part &part) override {
    if (part.owner.isGrid())
      return world.grids[part.owner.number]->sizeToKeep(part.columns);
    ParticleSet &particles = *world.sets[part.owner.number];
    KeptSize size = particles.sizeToKeep(part.columns);
    size.noteBytes += world.neighbours.sizeToKeep(particles);
    return size;
  }

  Note keep(const abi::Part &part, std::byte *bytes) override {
    if (part.owner.isGrid())
      return world.grids[part.owner.number]->keep(part.columns, bytes);
    ParticleSet &particles = *world.sets[part.owner.number];
    return std::make_shared<KeptSet>(particles.keep(part.columns, bytes), world.neighbours.keep(particles));
  }

  void bringBack(const abi::Part &part, const Note &note, const std::byte *bytes, Return what) override {
    if (part.owner.isGrid())
      return world.grids[part.owner.number]->bringBack(part.columns, note, bytes, what);
    ParticleSet &particles = *world.sets[part.owner.number];
    const auto &[ofSet, trees] = *static_cast<const KeptSet *>(note.get());
    particles.bringBack(part.columns, ofSet, bytes);
    world.neighbours.bringBack(particles, trees, what);
  }

  Arrangement arrangement() override { return world.arrangement(); }
  void arrange(const Arrangement &arrangement) override { world.arrange(arrangement); }

private:
  using KeptSet = std::pair<Note, std::vector<Neighbours::KeptTree>>;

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
