// Runs parallel loops. Whatever tasks produce is gathered per task and combined in task order.
#pragma once

#include "runtime/cpu/CpuWorker.h"
#include "runtime/cpu/SweepChain.h"
#include "runtime/cpu/TaskPlan.h"
#include "runtime/cpu/particles/Binner.h"
#include "runtime/cpu/tiles/PatchRouter.h"

namespace mote::runtime {

class LoopRunner {
public:
  /// There is a worker for each thread of the world's team.
  LoopRunner(Life &life, World &world, std::span<CpuWorker> workers, Scatters &scatters);

  void run(const LoopCall &call, Outcome &outcome);
  /// Runs the loops that have been put off.
  void wait() { chain.finish(); }
  /// The time that such loops have taken. They are charged with it themselves.
  double chainedSeconds() const { return chain.seconds(); }
  /// Gives back memory that has not been needed lately.
  void trim() { router.trim(); }
  void noteResize() { router.noteResize(); }

private:
  struct LoopCode {
    abi::LoopFunction body, key;
  };

  struct Run : LoopCall {
    uint64_t number;
    std::span<LoopTotal> totals;
    ChoreTimes *chores;
  };

  /// Where a task's output lies among its worker's.
  struct TaskOutput {
    CpuWorker *worker;
    size_t firstPatch, endPatch, firstScatter, endScatter;
  };

  CpuWorker &enter(const Run &run, int thread);
  void prepare(const Run &run);
  void runWaves(const Run &run, const TaskPlan &plan, bool shared);
  void runTask(const Run &run, const TaskPlan &plan, CpuWorker &worker, int64_t task, int64_t place);
  /// Returns how many words the wave had queued.
  size_t finishWave(const Run &run, int64_t first, int64_t count, Scatters::Wave wave);
  /// Hands the router the patches of the tasks before `end` that it has not had.
  void routePatches(const TaskPlan &plan, int64_t end);
  void limitPatches(const Run &run, const TaskPlan &plan, int64_t end);
  void finishWindows(const Run &run, const TaskPlan &plan);
  bool anyLog(bool (EventLog::*test)() const) const;

  World &world;
  std::vector<LoopCode> code;
  std::span<CpuWorker> workers;
  Scatters &scatters;
  Poller &poller;
  Binner binner;
  PatchRouter router;
  SweepChain chain;
  int64_t routedTasks = 0;

  uint64_t runs = 0;
  std::vector<TaskOutput> outputs; ///< Per task of a wave, or of the whole loop if it has windows.
  std::vector<Partial> taskTotals;
  std::vector<Scatters::Parcels> waveParcels;
};

} // namespace mote::runtime
