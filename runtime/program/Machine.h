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
  std::future<Snapshot> requestSet(int set, const Fields &fields) override;
  std::future<Snapshot> requestGrid(int grid, const Fields &fields) override;
  std::byte *globals() override { return world.globals.data(); }
  int64_t particleCount(int set) const override { return world.sets.at(set)->count(); }
  int64_t nextId(int set) const override { return world.sets.at(set)->firstUnusedId(); }
  GridUsage gridUsage(int grid) override;
  bool setMayHoldNan(int set) override;
  bool gridMayHoldNan(int grid) override;

  void writeSet(int set, const Incoming &values) override;
  void emit(int set, std::span<const uint64_t> values) override { world.sets[set]->emit(values); }
  void replaceSet(int set, const Incoming &particles, int64_t nextId) override;
  void writeGrid(int grid, const Incoming &values) override;
  void clearGrid(int grid) override { world.grids[grid]->clear(); }

  Arrangement arrangement() override;
  void arrange(const Arrangement &arrangement) override;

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
