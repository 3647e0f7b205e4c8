// What one thread owns while it runs generated code.
#pragma once

#include "runtime/core/Life.h"
#include "runtime/cpu/EventLog.h"
#include "runtime/cpu/Scatters.h"
#include "runtime/cpu/tiles/Windows.h"

namespace mote::runtime {

/// What a worker's code calls in a loop. Serial code has the core's services on top of these.
extern const abi::Services kLoopServices;

struct alignas(2 * kCacheLineBytes) CpuWorker : HostWorker {
  /// What a task has learnt about the keys of its bin.
  struct KeyReport {
    Bin *bin;
    Box seen;
    bool drifted;
  };

  /// Polls once the work since the last time has grown to where reading the clock costs nothing.
  void pollAfter(double operations) {
    constexpr double kOperationsPerPoll = 1 << 17;
    if ((unpolledOperations += operations) >= kOperationsPerPoll)
      poll();
  }
  void poll() {
    unpolledOperations = 0;
    isHelper ? life->poller.check() : life->poller.poll();
  }

  /// Throws what a service has held back.
  void call(abi::LoopFunction function, const abi::Task &task, const void *captures) {
    function(this, &task, captures);
    if (fault)
      std::rethrow_exception(fault);
  }

  World *world = nullptr;
  Scatters *scatters = nullptr;
  bool isHelper = false; ///< Whether it runs on another thread than the kernel's caller.
  double unpolledOperations = 0;
  const abi::Loop *loop = nullptr; ///< Null for the worker of serial code.
  uint64_t loopRun = 0;            ///< Which run of a loop it is set up for.
  std::exception_ptr fault;        ///< Held until the task returns, since services do not throw in a loop.

  ChoreTimes choresInTasks{};
  ChoreTimes *timedChores = nullptr; ///< Points to them if loops are timed.

  std::vector<abi::Row> partialRows;
  EventLog events;
  Scatters::Outbox outbox;
  Neighbours::Cursor cursor;

  std::vector<std::unique_ptr<Windows>> windowsByLoop; ///< Made on first use.
  Windows *currentWindows = nullptr;
  PatchList patches;
  std::vector<KeyReport> keyReports;
};

} // namespace mote::runtime
