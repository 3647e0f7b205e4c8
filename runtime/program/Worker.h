// What one thread owns while it runs generated code.
#pragma once

#include "runtime/fields/Windows.h"
#include "runtime/program/Events.h"
#include "runtime/program/Scatters.h"

namespace mote::runtime {

class Machine;

struct alignas(2 * kCacheLineBytes) Worker : abi::Worker {
  /// What a task has learnt about the keys of its bin.
  struct KeyReport {
    Bin *bin;
    Box seen;
    bool drifted;
  };

  Machine *machine = nullptr;
  const abi::Loop *loop = nullptr; ///< Null for the worker of serial code.
  uint64_t loopRun = 0;            ///< Which run of a loop it is set up for.
  std::exception_ptr fault;        ///< Held until the task returns, since services do not throw in a loop.

  std::vector<abi::Row> partialRows;
  EventLog events;
  Scatters::Queue queue;
  Neighbours::Cursor cursor;

  std::vector<std::unique_ptr<Windows>> windowsByLoop; ///< Made on first use.
  Windows *currentWindows = nullptr;
  PatchList patches;
  std::vector<KeyReport> keyReports;
};

} // namespace mote::runtime
