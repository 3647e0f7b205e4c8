// Runs a program on the CPU.
#pragma once

#include "runtime/cpu/LoopRunner.h"

namespace mote::runtime {

class CpuBackend : public Backend {
public:
  /// With several ranks, each takes its part of the sets.
  CpuBackend(Life &life, Ranks &ranks);

  StoredSet &set(int number) override { return *world.sets.at(number); }
  StoredGrid &grid(int number) override { return *world.grids.at(number); }
  void remakeGrid(int number) override;
  void runKernel(abi::KernelFunction kernel, const void *arguments, void *results) override;
  void prepareSearch(int search, const double *period) override { world.neighbours.prepare(search, period); }
  void run(const LoopCall &call, Outcome &outcome) override { loops->run(call, outcome); }
  void wait() override { loops->wait(); }
  void time(FunctionRef<void()> work, double &seconds) override;
  KeptSize sizeToKeep(const abi::Part &part) override;
  Note keep(const abi::Part &part, std::byte *bytes) override;
  void bringBack(const abi::Part &part, const Note &note, const std::byte *bytes, Return what) override;
  Arrangement arrangement() override { return world.arrangement(); }
  void arrange(const Arrangement &arrangement) override { world.arrange(arrangement); }

protected:
  void connect(CpuWorker &worker, const abi::Services &services);

  CpuWorker serial{};
  Life &life;
  abi::Services serialServices = Life::withCoreServices(kLoopServices);
  World world;
  Scatters scatters;
  std::vector<CpuWorker> workers;
  std::unique_ptr<LoopRunner> loops;
};

/// A BackendFactory.
std::unique_ptr<Backend> startOnCpu(Life &life);

} // namespace mote::runtime
