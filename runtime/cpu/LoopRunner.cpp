#include "runtime/cpu/LoopRunner.h"
#include "runtime/abi/Sharing.h"

namespace mote::runtime {
namespace {

constexpr size_t kWaveWordsPerThread = 1 << 20;
/// The first wave of a loop that queues goes by its cost, and later ones by what has been queued.
constexpr double kFirstWaveOperations = 1 << 25;
constexpr int64_t kWindowedTasksPerThread = 128;

} // namespace

LoopRunner::LoopRunner(Life &life, World &world, std::span<CpuWorker> workers, Scatters &scatters)
    : world(world), workers(workers), scatters(scatters), poller(life.poller), binner(world.team),
      router(world.description, world.grids, world.team), chain(world, workers) {
  size_t mostTotals = 0, mostScatters = 0;
  for (const abi::Loop &loop : world.description.loops) {
    mostTotals = std::max(mostTotals, loop.totals.size());
    mostScatters = std::max(mostScatters, loop.scatters.size());
    code.push_back(
        {life.setting.require<abi::LoopFunction>(loop.function),
         loop.windows.empty() ? nullptr : life.setting.require<abi::LoopFunction>(loop.keyFunction)});
  }
  for (CpuWorker &worker : workers) {
    worker.windowsByLoop.resize(code.size());
    worker.partialRows.resize(2 * mostTotals);
    worker.partials = worker.partialRows.data();
    worker.queues = worker.outbox.makeQueues(mostScatters);
    worker.timedChores = life.setting.times.empty() ? nullptr : &worker.choresInTasks;
  }
}

LoopRunner::Run LoopRunner::begin(const LoopCall &call, Outcome &outcome) {
  return {call, ++runs, outcome.totals, call.time ? &call.time->chores : nullptr};
}

TaskPlan LoopRunner::plan(Run &run, Outcome &outcome, Partition::Pointer *partition) {
  const abi::Loop &loop = run.loop;
  if (!loop.windows.empty())
    timeChore(run.chores, Chore::Sort, [&] {
      binner.refresh(
          *world.sets[loop.owner], loop,
          [&](int thread, const abi::Task &task) {
            enter(run, thread).call(code[run.index].key, task, run.captures);
          },
          partition);
    });
  for (SparseGrid *grid : world.sparseGrids)
    grid->settle();
  TaskPlan tasks(world, run);
  // Planning may have sorted the set.
  for (const abi::Access &access : loop.accesses)
    if (findsById(access))
      world.sets[access.owner.number]->shareSlotIndex();
  outcome.elements = tasks.elements();
  run.isShared = tasks.size() > 1 && world.team.isWorthSharing(double(tasks.elements()) * double(loop.cost));
  return tasks;
}

void LoopRunner::run(const LoopCall &call, Outcome &outcome) {
  const abi::Loop &loop = call.loop;
  Run run = begin(call, outcome);
  const TaskPlan tasks = plan(run, outcome);
  for (const int grid : loop.writtenAnywhere)
    world.gridViews[grid].writtenAnywhere = 1;
  if (loop.isChained && tasks.coversBox() && chain.add(call, code[call.index].body))
    return;
  chain.finish();

  world.neighbours.beginLoop(tasks.positions());
  routedTasks = 0;
  router.begin(call.index, countPiledTasks(loop, tasks) > kMaxPiledTasks, run.isShared);
  scatters.begin(call, tasks.elements(), run.isShared);
  runWaves(run, tasks);
  if (!anyLog(&EventLog::hasFailed)) {
    noteKeys(run);
    routePatches(tasks, loop.windows.empty() ? 0 : tasks.size());
    finishWindows(run);
  }
  report(run, outcome);
}

void LoopRunner::report(const Run &run, Outcome &outcome) {
  for (CpuWorker &worker : workers) {
    if (worker.loopRun != run.number)
      continue;
    worker.events.report(outcome.events);
    for (size_t chore = 0; run.chores && chore < run.chores->size(); ++chore)
      (*run.chores)[chore] +=
          std::exchange(worker.choresInTasks[chore], 0) / (run.isShared ? world.team.size() : 1);
  }
}

/// They pile up in a crowded bin, and beyond a boundary that sends what they add back into the grid.
int64_t LoopRunner::countPiledTasks(const abi::Loop &loop, const TaskPlan &plan) const {
  if (loop.windows.empty())
    return 0;
  std::set<const Grid *> folding;
  for (const abi::Window &window : loop.windows)
    for (const abi::Tile &tile : window.tiles)
      for (const abi::GridColumn column : tile.columns)
        if (tile.adds && world.description.grids[column.grid].foldsAnyAxis())
          folding.insert(world.grids[column.grid].get());
  int64_t piled = 0;
  for (int64_t task = 0; task < plan.size(); ++task) {
    const Bin &bin = plan.binOf(task);
    piled +=
        bin.count > kMaxPiledTasks * ParticleSet::kMaxPieceParticles ||
        std::ranges::any_of(folding, [&](const Grid *grid) { return !bin.seen.overlaps(grid->bounds()); });
  }
  return piled;
}

bool LoopRunner::anyLog(bool (EventLog::*test)() const) const {
  return std::ranges::any_of(workers, test, &CpuWorker::events);
}

/// Each thread sets up its own worker, which so stays in that thread's cache.
CpuWorker &LoopRunner::enter(const Run &run, int thread) {
  CpuWorker &worker = workers[thread];
  if (worker.loopRun == run.number)
    return worker;
  worker.loopRun = run.number;
  worker.loop = &run.loop;
  worker.events.clear();
  if (!run.loop.windows.empty()) {
    std::unique_ptr<Windows> &windows = worker.windowsByLoop[run.index];
    if (!windows)
      windows = std::make_unique<Windows>(run.loop, world.grids, worker.patches);
    worker.currentWindows = windows.get();
    windows->beforeFilling = &beforeFilling;
    worker.windows = windows->states();
    worker.tiles = windows->tiles();
    worker.patches.clear();
    worker.keyReports.clear();
  }
  return worker;
}

void LoopRunner::runWave(const Run &run, const TaskPlan &plan, int64_t first, int64_t count) {
  outputs.resize(std::max<size_t>(outputs.size(), run.loop.windows.empty() ? count : plan.size()));
  taskTotals.resize(std::max(taskTotals.size(), count * run.totals.size()));
  // Only this thread may ask the host, and the one that is stuck may be a helper.
  std::function<void()> whileWaiting;
  if (poller.hasHost())
    whileWaiting = [this] { poller.ask(); };
  world.team.forEach(
      count, run.isShared,
      [&, first](int thread, int64_t place) {
        runTask(run, plan, enter(run, thread), first + place, place);
        if (afterTask)
          afterTask();
      },
      plan.workBefore(first, count), whileWaiting);
  poller.check();
  for (size_t total = 0; total < run.totals.size(); ++total)
    for (int64_t place = 0; place < count; ++place)
      run.totals[total].add(taskTotals[place * run.totals.size() + total]);
}

void LoopRunner::runWaves(const Run &run, const TaskPlan &plan) {
  const abi::Loop &loop = run.loop;
  const int64_t threads = run.isShared ? world.team.plannedSize() : 1;
  const double operations = double(plan.elements()) * double(loop.cost);
  int64_t waveSize = kMaxWaveTasks;
  if (!loop.scatters.empty() && operations > kFirstWaveOperations)
    waveSize = std::max(threads, int64_t(kFirstWaveOperations / operations * double(plan.size())));
  for (int64_t first = 0; first < plan.size();) {
    const int64_t count =
        std::min({waveSize, plan.size() - first,
                  loop.windows.empty() ? kMaxWaveTasks : kWindowedTasksPerThread * threads});
    runWave(run, plan, first, count);
    const bool isLast =
        first + count == plan.size() || (plan.coversBox() && anyLog(&EventLog::hasFailedInFirstPhase));
    const size_t queued = loop.scatters.empty() ? 0 : applyScatters(run, first, count, isLast);
    first += count;
    if (!loop.windows.empty())
      limitPatches(run, plan, first);
    if (isLast)
      return;
    if (!loop.scatters.empty())
      waveSize = std::clamp<int64_t>(count * threads * kWaveWordsPerThread / (queued + 1), threads,
                                     std::min(2 * waveSize, kMaxWaveTasks));
  }
}

void LoopRunner::runTask(const Run &run, const TaskPlan &plan, CpuWorker &worker, int64_t task,
                         int64_t place) {
  const abi::Loop &loop = run.loop;
  bool windowed = !loop.windows.empty();
  TaskOutput output{&worker, worker.patches.size(), 0, worker.outbox.parcels.size(), 0};
  Partial *partials = taskTotals.data() + place * loop.totals.size();
  for (size_t total = 0; total < loop.totals.size(); ++total)
    (partials[total] = Partial(loop.totals[total])).fillLanes(&worker.partials[2 * total]);
  plan.forEachPart(task, [&](const abi::Task &part) {
    if (windowed)
      worker.currentWindows->begin(plan.binOf(task).low, plan.binOf(task).seen, part.count);
    worker.call(code[run.index].body, part, run.captures);
    worker.pollAfter(double(part.count) * double(loop.cost));
  });
  if (!loop.scatters.empty())
    timeChore(worker.timedChores, Chore::Scatter, [&] { scatters.drainAll(worker.outbox); });

  for (size_t total = 0; total < loop.totals.size(); ++total)
    partials[total].takeLanes(&worker.partials[2 * total]);
  if (windowed) {
    Windows &windows = *worker.currentWindows;
    windows.end();
    if (windows.hasOutgrown())
      worker.keyReports.push_back({&plan.binOf(task), windows.seenKeys(), windows.hasDrifted()});
  }
  if (windowed || !loop.scatters.empty()) {
    output.endPatch = worker.patches.size();
    output.endScatter = worker.outbox.parcels.size();
    outputs[windowed ? task : place] = output;
  }
}

size_t LoopRunner::applyScatters(const Run &run, int64_t first, int64_t count, bool isLast) {
  size_t queued = 0;
  waveParcels.clear();
  for (int64_t place = 0; place < count; ++place)
    queued += waveParcels.emplace_back(outputOf(run, first, place).parcels()).size();
  timeChore(run.chores, Chore::Scatter, [&] { scatters.apply(waveParcels, isLast); });
  for (CpuWorker &worker : workers)
    worker.outbox.parcels.clear();
  return queued;
}

void LoopRunner::routePatches(const TaskPlan &plan, int64_t end) {
  for (; routedTasks < end; ++routedTasks) {
    const TaskOutput &output = outputs[routedTasks];
    for (size_t index = output.firstPatch; index < output.endPatch; ++index)
      router.add(output.worker->patches[index], plan.binOf(routedTasks).low[0]);
  }
}

void LoopRunner::limitPatches(const Run &run, const TaskPlan &plan, int64_t end) {
  size_t bytes = 0;
  for (const CpuWorker &worker : workers)
    bytes += worker.loopRun == run.number ? worker.patches.bytes() : 0;
  if (!router.wantsFlush(bytes))
    return;
  routePatches(plan, end);
  timeChore(run.chores, Chore::Merge, [&] { router.flush(); });
  for (CpuWorker &worker : workers)
    worker.patches.clear();
}

void LoopRunner::noteKeys(const Run &run) {
  for (const CpuWorker &worker : workers)
    if (!run.loop.windows.empty() && worker.loopRun == run.number)
      for (const CpuWorker::KeyReport &report : worker.keyReports)
        world.sets[run.loop.owner]->noteKeys(*report.bin, report.seen, report.drifted);
}

void LoopRunner::finishWindows(const Run &run) {
  timeChore(run.loop.windows.empty() ? nullptr : run.chores, Chore::Merge, [&] { router.finish(); });
  for (SparseGrid *grid : world.sparseGrids)
    grid->releaseUnwritten();
}

} // namespace mote::runtime
