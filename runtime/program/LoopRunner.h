// Runs parallel loops. Whatever tasks produce is gathered per task and combined in task order.
#pragma once

#include "runtime/fields/PatchSums.h"
#include "runtime/particles/Binner.h"
#include "runtime/program/TaskPlan.h"
#include "runtime/program/Totals.h"
#include "runtime/program/Worker.h"

namespace mote::runtime {

struct LoopCode {
  abi::LoopFunction body = nullptr, key = nullptr;
};

class LoopRunner {
public:
  /// There is a worker for each thread of the world's team.
  LoopRunner(World &world, std::span<const LoopCode> code, std::span<Worker> workers, Scatters &scatters,
             EventRunner &events, Poller &poller);

  /// See abi::Services::runLoop. Returns the number of elements.
  int64_t run(int index, const void *captures, const int64_t *box, void *results);
  /// Gives back memory that has not been needed lately.
  void trim() { patchSums.trim(); }

private:
  struct Run {
    int index;
    const abi::Loop &loop;
    const void *captures;
    uint64_t number;
  };

  /// Where a task's output lies among its worker's.
  struct TaskOutput {
    Worker *worker;
    size_t firstPatch, endPatch, firstScatter, endScatter;
  };

  Worker &enter(const Run &run, int thread);
  void prepare(const Run &run);
  void runWaves(const Run &run, const TaskPlan &plan, bool shared);
  void runTask(const Run &run, const TaskPlan &plan, Worker &worker, int64_t task, int64_t place);
  /// Returns how many scatters the wave had queued.
  size_t finishWave(const Run &run, int64_t first, int64_t count);
  /// Hands the merger the patches of the tasks before `end` that it has not had.
  void takePatches(const TaskPlan &plan, int64_t end, bool toSums);
  void limitPatches(const Run &run, const TaskPlan &plan, int64_t end, bool shared);
  void finishWindows(const Run &run, const TaskPlan &plan, bool shared);
  void finishEvents(const Run &run);

  World &world;
  std::span<const LoopCode> code;
  std::span<Worker> workers;
  Scatters &scatters;
  EventRunner &events;
  Poller &poller;
  Binner binner;
  PatchMerger merger;
  PatchSums patchSums;
  bool sumsPatches = false, sumsWide = false;
  int64_t summedTasks = 0; ///< How many of the loop's tasks have their patches in `patchSums`.

  uint64_t runs = 0;
  std::vector<TaskOutput> outputs; ///< Per task of a wave, or of the whole loop if it has windows.
  std::vector<Partial> totals, taskTotals;
  std::vector<EventLog *> logs;
};

} // namespace mote::runtime
