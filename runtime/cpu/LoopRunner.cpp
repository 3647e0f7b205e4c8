#include "runtime/cpu/LoopRunner.h"

namespace mote::runtime {
namespace {

/// Tasks run in waves, between which their totals and scatters are taken, so memory stays bounded. Everything
/// is combined in task order, so the size of a wave does not affect results.
constexpr int64_t kMaxWaveTasks = 16384;
constexpr size_t kWaveWordsPerThread = 1 << 20;
/// The first wave of a loop that queues goes by its cost, and later ones by what has been queued.
constexpr double kFirstWaveOperations = 1 << 25;
constexpr int64_t kMaxWindowedWaveTasks = 256;
/// Where more tasks than this may add to one cell, their patches are summed in f64.
constexpr int64_t kMaxPiledTasks = 64;

bool findsById(const abi::Access &access) {
  using Kind = abi::Reach::Kind;
  // A search's records hold what is read of the particles that it finds.
  if (access.mode == abi::Mode::Read && access.reach.kind == Kind::WithinRadius)
    return false;
  if (access.mode == abi::Mode::Read || access.mode == abi::Mode::Store)
    return access.owner.isSet() && access.reach.kind != Kind::Own;
  return access.owner.isSet() && (access.writesColumns() || access.mode == abi::Mode::Find);
}

/// Whether a bin is crowded, or many lie beyond a boundary that sends what they add back into the grid.
bool patchesPileUp(const abi::Loop &loop, const TaskPlan &plan, Grids grids) {
  if (loop.windows.empty() || plan.size() <= kMaxPiledTasks)
    return false;
  for (int64_t task = 0; task < plan.size(); ++task)
    if (plan.binOf(task).count > kMaxPiledTasks * ParticleSet::kMaxPieceParticles)
      return true;
  for (const abi::Window &window : loop.windows)
    for (const abi::Tile &tile : window.tiles)
      for (const abi::GridColumn column : tile.columns) {
        const Grid &grid = *grids[column.grid];
        if (!tile.adds || !grid.description().foldsAnyAxis())
          continue;
        int64_t beyond = 0;
        for (int64_t task = 0; task < plan.size(); ++task)
          beyond += !plan.binOf(task).seen.overlaps(grid.bounds());
        if (beyond > kMaxPiledTasks)
          return true;
      }
  return false;
}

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

void LoopRunner::run(const LoopCall &call, Outcome &outcome) {
  const abi::Loop &loop = call.loop;
  const Run run{call, ++runs, outcome.totals, call.time ? &call.time->chores : nullptr};
  prepare(run);
  const TaskPlan plan(world, call);
  // Planning may have sorted the set.
  for (const abi::Access &access : loop.accesses)
    if (findsById(access))
      world.sets[access.owner.number]->shareSlotIndex();
  outcome.elements = plan.elements();
  for (const int grid : loop.writtenAnywhere)
    world.gridViews[grid].writtenAnywhere = 1;
  if (loop.isChained && plan.coversBox() && chain.add(call, code[call.index].body))
    return;
  chain.finish();
  world.neighbours.beginLoop(plan.positions());

  bool shared = plan.size() > 1 && world.team.isWorthSharing(double(plan.elements()) * double(loop.cost));
  routedTasks = 0;
  router.begin(call.index, patchesPileUp(loop, plan, world.grids), shared);
  scatters.begin(call, plan.elements(), shared);
  runWaves(run, plan, shared);

  if (!anyLog(&EventLog::hasFailed))
    finishWindows(run, plan);
  for (CpuWorker &worker : workers) {
    if (worker.loopRun != run.number)
      continue;
    worker.events.report(outcome.events);
    for (size_t chore = 0; run.chores && chore < run.chores->size(); ++chore)
      (*run.chores)[chore] +=
          std::exchange(worker.choresInTasks[chore], 0) / (shared ? world.team.size() : 1);
  }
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
    worker.windows = windows->states();
    worker.tiles = windows->tiles();
    worker.patches.clear();
    worker.keyReports.clear();
  }
  return worker;
}

void LoopRunner::prepare(const Run &run) {
  const abi::Loop &loop = run.loop;
  if (!loop.windows.empty())
    timeChore(run.chores, Chore::Sort, [&] {
      binner.refresh(*world.sets[loop.owner], loop, [&](int thread, const abi::Task &task) {
        enter(run, thread).call(code[run.index].key, task, run.captures);
      });
    });
  for (SparseGrid *grid : world.sparseGrids)
    grid->settle();
}

void LoopRunner::runWaves(const Run &run, const TaskPlan &plan, bool shared) {
  const abi::Loop &loop = run.loop;
  int64_t threads = shared ? world.team.size() : 1;
  const bool isShort = double(plan.elements()) * double(loop.cost) <= kFirstWaveOperations;
  int64_t waveSize = kMaxWaveTasks;
  if (!loop.scatters.empty() && !isShort)
    waveSize = std::max(threads, int64_t(kFirstWaveOperations / double(loop.cost) / double(plan.elements()) *
                                         double(plan.size())));
  // Only this thread may ask the host, and the one that is stuck may be a helper.
  std::function<void()> whileWaiting;
  if (poller.hasHost())
    whileWaiting = [this] { poller.ask(); };
  for (int64_t first = 0; first < plan.size();) {
    int64_t count = std::min(
        {waveSize, plan.size() - first, loop.windows.empty() ? kMaxWaveTasks : kMaxWindowedWaveTasks});
    outputs.resize(std::max<size_t>(outputs.size(), loop.windows.empty() ? count : plan.size()));
    taskTotals.resize(std::max(taskTotals.size(), count * run.totals.size()));
    world.team.forEach(
        count, shared,
        [&, first](int thread, int64_t place) {
          runTask(run, plan, enter(run, thread), first + place, place);
        },
        plan.workBefore(first, count), whileWaiting);
    poller.check();
    const bool isLast =
        first + count == plan.size() || (plan.coversBox() && anyLog(&EventLog::hasFailedInFirstPhase));
    using Wave = Scatters::Wave;
    size_t queued = finishWave(run, first, count,
                               !isLast                 ? Wave::Early
                               : isShort && first == 0 ? Wave::Only
                                                       : Wave::Last);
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
    partials[total].addLanes(&worker.partials[2 * total]);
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

size_t LoopRunner::finishWave(const Run &run, int64_t first, int64_t count, Scatters::Wave wave) {
  for (size_t total = 0; total < run.totals.size(); ++total)
    for (int64_t place = 0; place < count; ++place)
      run.totals[total].add(taskTotals[place * run.totals.size() + total]);
  if (run.loop.scatters.empty())
    return 0;

  size_t queued = 0;
  waveParcels.clear();
  for (const TaskOutput &output : std::span(outputs).subspan(run.loop.windows.empty() ? 0 : first, count))
    queued += waveParcels
                  .emplace_back(output.worker->outbox.parcels.data() + output.firstScatter,
                                output.endScatter - output.firstScatter)
                  .size();
  timeChore(run.chores, Chore::Scatter, [&] { scatters.apply(waveParcels, wave); });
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

void LoopRunner::finishWindows(const Run &run, const TaskPlan &plan) {
  const abi::Loop &loop = run.loop;
  if (!loop.windows.empty()) {
    for (const CpuWorker &worker : workers)
      if (worker.loopRun == run.number)
        for (const CpuWorker::KeyReport &report : worker.keyReports)
          world.sets[loop.owner]->noteKeys(*report.bin, report.seen, report.drifted);
    routePatches(plan, plan.size());
  }
  timeChore(loop.windows.empty() ? nullptr : run.chores, Chore::Merge, [&] { router.finish(); });
  for (SparseGrid *grid : world.sparseGrids)
    grid->releaseUnwritten();
}

} // namespace mote::runtime
