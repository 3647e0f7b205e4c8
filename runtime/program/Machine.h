// Runs a program on the CPU.
#pragma once

#include "runtime/program/Engine.h"
#include "runtime/program/LoopRunner.h"

namespace mote::runtime {

/// The services of abi/Abi.h, for workers that belong to a Machine.
const abi::Services &services();

class Machine final : public Engine {
public:
  /// `times` has an entry per loop, or none if loops are not timed.
  Machine(const abi::Description &description, std::span<const LoopCode> code, const RunOptions &options,
          Team &team, std::span<LoopTime> times);

  void runKernel(abi::KernelFunction kernel, const void *arguments, void *results) override;
  std::future<Snapshot> requestSet(int set) override;
  std::future<Snapshot> requestGrid(int grid) override;
  const std::byte *globals() const override { return world.globals.data(); }
  int64_t particleCount(int set) const override { return world.sets.at(set)->count(); }
  GridUsage gridUsage(int grid) override;

  void runLoop(int index, const void *captures, const int64_t *box, void *totals);

  World world;
  Scatters scatters;
  EventRunner events;

private:
  Worker serial;
  std::vector<Worker> workers;
  LoopRunner loops;
  std::span<LoopTime> times;
};

} // namespace mote::runtime
