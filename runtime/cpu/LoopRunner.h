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
  virtual ~LoopRunner() = default;

  virtual void run(const LoopCall &call, Outcome &outcome);
  /// Runs the loops that have been put off.
  void wait() { chain.finish(); }
  /// The time that such loops have taken. They are charged with it themselves.
  double chainedSeconds() const { return chain.seconds(); }
  /// Gives back memory that has not been needed lately.
  void trim() { router.trim(); }
  void noteResize() { router.noteResize(); }

protected:
  /// Tasks run in waves, between which their totals and scatters are taken, so memory stays bounded.
  /// Everything is combined in task order, so the size of a wave does not affect results.
  static constexpr int64_t kMaxWaveTasks = 16384;
  /// Where more tasks than this may add to one cell, their patches are summed in f64.
  static constexpr int64_t kMaxPiledTasks = 64;

  struct LoopCode {
    abi::LoopFunction body, key;
  };
  struct Run : LoopCall {
    uint64_t number;
    std::span<LoopTotal> totals;
    ChoreTimes *chores;
    bool isShared = false;
  };
  /// Where a task's output lies among its worker's.
  struct TaskOutput {
    Scatters::Parcels parcels() const {
      return {worker->outbox.parcels.data() + firstScatter, endScatter - firstScatter};
    }

    CpuWorker *worker;
    size_t firstPatch, endPatch, firstScatter, endScatter;
  };

  Run begin(const LoopCall &call, Outcome &outcome);
  /// Sorts the loop's set if it must, with Binner::refresh's `partition`.
  TaskPlan plan(Run &run, Outcome &outcome, Partition::Pointer *partition = nullptr);
  /// Adds up the tasks' totals, and leaves their `outputs`.
  void runWave(const Run &run, const TaskPlan &plan, int64_t first, int64_t count);
  const TaskOutput &outputOf(const Run &run, int64_t first, int64_t place) const {
    return outputs[run.loop.windows.empty() ? place : first + place];
  }
  /// How many tasks may add to one cell, as far as that matters.
  int64_t countPiledTasks(const abi::Loop &loop, const TaskPlan &plan) const;
  void noteKeys(const Run &run);
  /// Adds the patches that the router has been given.
  void finishWindows(const Run &run);
  void report(const Run &run, Outcome &outcome);
  bool anyLog(bool (EventLog::*test)() const) const;

  /// If set, each thread calls these after a task, and before it fills a tile.
  std::function<void()> afterTask;
  std::function<void(const abi::Tile &, const Box &)> beforeFilling;

  World &world;
  std::vector<LoopCode> code;
  std::span<CpuWorker> workers;
  Scatters &scatters;
  Poller &poller;
  Binner binner;
  PatchRouter router;

private:
  CpuWorker &enter(const Run &run, int thread);
  void runWaves(const Run &run, const TaskPlan &plan);
  void runTask(const Run &run, const TaskPlan &plan, CpuWorker &worker, int64_t task, int64_t place);
  /// Returns how many words the wave had queued.
  size_t applyScatters(const Run &run, int64_t first, int64_t count, bool isLast);
  /// Hands the router the patches of the tasks before `end` that it has not had.
  void routePatches(const TaskPlan &plan, int64_t end);
  void limitPatches(const Run &run, const TaskPlan &plan, int64_t end);

  SweepChain chain;
  int64_t routedTasks = 0;

  uint64_t runs = 0;
  std::vector<TaskOutput> outputs; ///< Per task of a wave, or of the whole loop if it has windows.
  std::vector<Partial> taskTotals;
  std::vector<Scatters::Parcels> waveParcels;
};

} // namespace mote::runtime
