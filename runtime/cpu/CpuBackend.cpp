#include "runtime/cpu/CpuBackend.h"

#include "runtime/base/Stopwatch.h"

namespace mote::runtime {

using KeptSet = std::pair<Note, std::vector<Neighbours::KeptTree>>;

CpuBackend::CpuBackend(Life &life, Ranks &ranks)
    : life(life), world(life.description, life.setting.team, ranks), scatters(world),
      workers(world.team.size()), loops(std::make_unique<LoopRunner>(life, world, workers, scatters)) {}

void CpuBackend::remakeGrid(int number) {
  loops->noteResize();
  // What has been learnt about scatters' targets no longer holds.
  scatters.beginKernel();
  world.makeGrid(number);
}

void CpuBackend::runKernel(abi::KernelFunction kernel, const void *arguments, void *results) {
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
  loops->trim();
}

void CpuBackend::time(FunctionRef<void()> work, double &seconds) {
  const Stopwatch stopwatch;
  const double chained = loops->chainedSeconds();
  work();
  seconds += stopwatch.seconds() - (loops->chainedSeconds() - chained);
}

KeptSize CpuBackend::sizeToKeep(const abi::Part &part) {
  if (part.owner.isGrid())
    return world.grids[part.owner.number]->sizeToKeep(part.columns);
  ParticleSet &particles = *world.sets[part.owner.number];
  KeptSize size = particles.sizeToKeep(part.columns);
  size.noteBytes += world.neighbours.sizeToKeep(particles);
  return size;
}

Note CpuBackend::keep(const abi::Part &part, std::byte *bytes) {
  if (part.owner.isGrid())
    return world.grids[part.owner.number]->keep(part.columns, bytes);
  ParticleSet &particles = *world.sets[part.owner.number];
  return std::make_shared<KeptSet>(particles.keep(part.columns, bytes), world.neighbours.keep(particles));
}

void CpuBackend::bringBack(const abi::Part &part, const Note &note, const std::byte *bytes, Return what) {
  if (part.owner.isGrid())
    return world.grids[part.owner.number]->bringBack(part.columns, note, bytes, what);
  ParticleSet &particles = *world.sets[part.owner.number];
  const auto &[ofSet, trees] = *static_cast<const KeptSet *>(note.get());
  particles.bringBack(part.columns, ofSet, bytes);
  world.neighbours.bringBack(particles, trees, what);
}

void CpuBackend::connect(CpuWorker &worker, const abi::Services &services) {
  life.connect(worker);
  worker.services = &services;
  worker.sets = world.setViews.data();
  worker.grids = world.gridViews.data();
  worker.world = &world;
  worker.scatters = &scatters;
}

std::unique_ptr<Backend> startOnCpu(Life &life) { return std::make_unique<CpuBackend>(life, Ranks::alone()); }

} // namespace mote::runtime
