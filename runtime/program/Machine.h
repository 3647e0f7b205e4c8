// One life of a program, from its initial state until it is destroyed or fails.
#pragma once

#include "runtime/program/LoopRunner.h"
#include "runtime/program/Program.h"

namespace mote::runtime {

/// The services of abi/Abi.h, for workers that belong to a Machine.
const abi::Services &services();

class Machine {
public:
  /// `times` has an entry per loop, or none if loops are not timed.
  Machine(const abi::Description &description, std::span<const LoopCode> code, const RunOptions &options,
          Team &team, std::span<LoopTime> times);

  void runKernel(abi::KernelFunction kernel, const void *arguments, void *results);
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
