#include "runtime/program/LoopRunner.h"

namespace mote::runtime {
namespace {

/// Tasks run in waves, between which their totals and scatters are taken, so memory stays bounded. Everything
/// is combined in task order, so the size of a wave does not affect results.
constexpr int64_t kMaxWaveTasks = 16384;
constexpr size_t kWaveScattersPerThread = 32768;
/// A loop whose patches outgrow this sums them wave by wave. Whether it does is the same for any waves.
constexpr size_t kMaxPatchBytes = 32 << 20;
constexpr int64_t kMaxWindowedWaveTasks = 256;
/// Where more tasks than this may add to one cell, their patches are summed in f64.
constexpr int64_t kMaxPiledTasks = 64;

void call(abi::LoopFunction function, Worker &worker, const abi::Task &task, const void *captures) {
  function(&worker, &task, captures);
  if (worker.fault)
    std::rethrow_exception(worker.fault);
}

/// What a loop's patches will take if no particle strays.
size_t expectedPatchBytes(const abi::Loop &loop, const TaskPlan &plan) {
  size_t bytes = 0;
  for (const abi::Window &window : loop.windows)
    for (const abi::Tile &tile : window.tiles)
      for (int64_t task = 0; tile.adds && task < plan.size(); ++task) {
        Box cells = plan.binOf(task).seen;
        for (size_t axis = 0; axis < window.extent.size(); ++axis)
          cells.high[axis] += window.extent[axis] - 1;
        bytes += patchBytes(tile, cells);
      }
  return bytes;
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
        if (!tile.adds || !grid.foldsIndices())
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

LoopRunner::LoopRunner(World &world, std::span<const LoopCode> code, std::span<Worker> workers,
                       Scatters &scatters, EventRunner &events, Poller &poller)
    : world(world), code(code), workers(workers), scatters(scatters), events(events), poller(poller),
      binner(world.team), patchSums(world.grids, world.team) {
  size_t mostTotals = 0;
  for (const abi::Loop &loop : world.description.loops)
    mostTotals = std::max(mostTotals, loop.totals.size());
  for (Worker &worker : workers) {
    worker.windowsByLoop.resize(code.size());
    worker.partialRows.resize(2 * mostTotals);
    worker.partials = worker.partialRows.data();
    logs.push_back(&worker.events);
  }
}

int64_t LoopRunner::run(int index, const void *captures, const int64_t *box, void *results) {
  const abi::Loop &loop = world.description.loops[index];
  const Run run{index, loop, captures, ++runs};
  prepare(run);
  const TaskPlan plan(world, index, box);
  world.neighbours.beginLoop(plan.positions());

  summedTasks = 0;
  sumsWide = patchesPileUp(loop, plan, world.grids);
  sumsPatches = sumsWide || expectedPatchBytes(loop, plan) > kMaxPatchBytes;
  totals.clear();
  for (abi::Total total : loop.totals)
    totals.emplace_back(total);
  bool shared = plan.size() > 1 && world.team.isWorthSharing(double(plan.elements()) * double(loop.cost));
  runWaves(run, plan, shared);
  scatters.finish();

  if (std::ranges::none_of(logs, &EventLog::hasFailed))
    finishWindows(run, plan, shared);
  finishEvents(run);
  for (size_t total = 0; total < totals.size(); ++total)
    store(static_cast<uint64_t *>(results) + total, totals[total].result());
  return plan.elements();
}

/// Each thread sets up its own worker, which so stays in that thread's cache.
Worker &LoopRunner::enter(const Run &run, int thread) {
  Worker &worker = workers[thread];
  if (worker.loopRun == run.number)
    return worker;
  worker.loopRun = run.number;
  worker.loop = &run.loop;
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
    binner.refresh(*world.sets[loop.owner], loop, [&](int thread, const abi::Task &task) {
      call(code[run.index].key, enter(run, thread), task, run.captures);
    });
  for (int set : loop.slotSets)
    world.sets[set]->slotIndex().closeGaps();
  if (loop.queuesScatters)
    scatters.prepare();
  for (SparseGrid *grid : world.sparseGrids)
    grid->settle();
}

void LoopRunner::runWaves(const Run &run, const TaskPlan &plan, bool shared) {
  const abi::Loop &loop = run.loop;
  int64_t threads = shared ? world.team.size() : 1, waveSize = loop.queuesScatters ? threads : kMaxWaveTasks;
  // Only this thread may ask the host, and the one that is stuck may be a helper.
  std::function<void()> whileWaiting;
  if (poller.hasHost())
    whileWaiting = [this] { poller.ask(); };
  for (int64_t first = 0; first < plan.size();) {
    int64_t count = std::min(
        {waveSize, plan.size() - first, loop.windows.empty() ? kMaxWaveTasks : kMaxWindowedWaveTasks});
    outputs.resize(std::max<size_t>(outputs.size(), loop.windows.empty() ? count : plan.size()));
    taskTotals.resize(std::max(taskTotals.size(), count * totals.size()));
    world.team.forEach(
        count, shared,
        [&, first](int thread, int64_t place) {
          runTask(run, plan, enter(run, thread), first + place, place);
        },
        plan.workBefore(first, count), whileWaiting);
    poller.check();
    size_t queued = finishWave(run, first, count);
    first += count;
    if (!loop.windows.empty())
      limitPatches(run, plan, first, shared);

    if (plan.followsElementOrder() && std::ranges::any_of(logs, &EventLog::hasFailedInFirstPhase))
      return;
    if (loop.queuesScatters)
      waveSize = std::clamp(queued < threads * kWaveScattersPerThread ? 2 * waveSize : waveSize / 2, threads,
                            kMaxWaveTasks);
  }
}

void LoopRunner::runTask(const Run &run, const TaskPlan &plan, Worker &worker, int64_t task, int64_t place) {
  const abi::Loop &loop = run.loop;
  bool windowed = !loop.windows.empty();
  TaskOutput output{&worker, worker.patches.size(), 0, worker.queue.size(), 0};
  Partial *partials = taskTotals.data() + place * loop.totals.size();
  for (size_t total = 0; total < loop.totals.size(); ++total)
    (partials[total] = Partial(loop.totals[total])).fillLanes(&worker.partials[2 * total]);
  if (windowed)
    worker.currentWindows->begin(plan.binOf(task).low, plan.binOf(task).seen, plan[task].count);

  const abi::Task share = plan[task];
  call(code[run.index].body, worker, share, run.captures);
  worker.pollAfter(poller, double(share.count) * double(loop.cost));

  for (size_t total = 0; total < loop.totals.size(); ++total)
    partials[total].addLanes(&worker.partials[2 * total]);
  if (windowed) {
    Windows &windows = *worker.currentWindows;
    windows.end();
    if (windows.hasOutgrown())
      worker.keyReports.push_back({&plan.binOf(task), windows.seenKeys(), windows.hasDrifted()});
  }
  if (windowed || loop.queuesScatters) {
    output.endPatch = worker.patches.size();
    output.endScatter = worker.queue.size();
    outputs[windowed ? task : place] = output;
  }
}

size_t LoopRunner::finishWave(const Run &run, int64_t first, int64_t count) {
  for (size_t total = 0; total < totals.size(); ++total)
    for (int64_t place = 0; place < count; ++place)
      totals[total].add(taskTotals[place * totals.size() + total]);
  if (!run.loop.queuesScatters)
    return 0;

  size_t queued = 0;
  for (const TaskOutput &output : std::span(outputs).subspan(run.loop.windows.empty() ? 0 : first, count)) {
    const Scatters::Contribution *queue = output.worker->queue.data();
    scatters.apply({queue + output.firstScatter, queue + output.endScatter});
    queued += output.endScatter - output.firstScatter;
  }
  for (Worker &worker : workers)
    worker.queue.clear();
  return queued;
}

void LoopRunner::takePatches(const TaskPlan &plan, int64_t end, bool toSums) {
  for (int64_t task = summedTasks; task < end; ++task) {
    const TaskOutput &output = outputs[task];
    for (size_t index = output.firstPatch; index < output.endPatch; ++index) {
      const Patch patch = output.worker->patches[index];
      merger.add(toSums ? patchSums.redirect(patch, sumsWide) : patch, plan.binOf(task).low[0]);
    }
  }
}

void LoopRunner::limitPatches(const Run &run, const TaskPlan &plan, int64_t end, bool shared) {
  size_t bytes = 0;
  for (const Worker &worker : workers)
    bytes += worker.loopRun == run.number ? worker.patches.bytes() : 0;
  sumsPatches |= bytes > kMaxPatchBytes;
  if (!sumsPatches)
    return;
  takePatches(plan, end, /*toSums=*/true);
  merger.merge(patchSums.grids(), {}, world.team, shared);
  summedTasks = end;
  for (Worker &worker : workers)
    worker.patches.clear();
}

void LoopRunner::finishWindows(const Run &run, const TaskPlan &plan, bool shared) {
  const abi::Loop &loop = run.loop;
  if (!loop.windows.empty()) {
    for (const Worker &worker : workers)
      if (worker.loopRun == run.number)
        for (const Worker::KeyReport &report : worker.keyReports)
          world.sets[loop.owner]->noteKeys(*report.bin, report.seen, report.drifted);
    takePatches(plan, plan.size(), /*toSums=*/false);
  }
  if (sumsPatches)
    patchSums.deliver(merger, loop.clears, shared);
  else
    merger.merge(world.grids, loop.clears, world.team, shared);
  for (SparseGrid *grid : world.sparseGrids)
    grid->releaseUnwritten();
}

void LoopRunner::finishEvents(const Run &run) {
  if (!std::ranges::all_of(logs, &EventLog::empty))
    events.finishLoop(run.loop, logs);
}

} // namespace mote::runtime
