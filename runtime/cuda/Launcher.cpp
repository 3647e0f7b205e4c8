#include "runtime/cuda/Launcher.h"

#include "runtime/program/TaskPlan.h"
#include "runtime/program/Totals.h"

namespace mote::runtime::cuda {
namespace {

using ViewKind = abi::GpuView::Kind;

constexpr int64_t kFirstLogWords = 1 << 12;
constexpr size_t kMaxTimings = 1024;
/// The host folds a total from every warp, so a loop with totals gets fewer blocks.
constexpr int64_t kTotalBlocksPerMultiprocessor = 4;
constexpr int64_t kBlockWarps = gpu::kBlockThreads / gpu::kWarpLanes;

template <class T>
void append(std::vector<uint64_t> &words, const T &item) {
  static_assert(sizeof item % sizeof(uint64_t) == 0);
  words.resize(words.size() + sizeof item / sizeof(uint64_t));
  store(words.data() + words.size() - sizeof item / sizeof(uint64_t), item);
}

/// Grids that share a bit only grow together.
uint64_t overflowBit(int grid) { return uint64_t{1} << grid % 64; }

gpu::GridView withOverflowBit(gpu::GridView view, int grid) {
  view.overflowBit = overflowBit(grid);
  return view;
}

} // namespace

Launcher::Launcher(DeviceWorld &world, std::span<LoopTime> times)
    : world(world), device(world.device), times(times), bins(world.sets.size()) {}

void Launcher::run(int index, const void *captures, const int64_t *box, void *results) {
  const abi::Loop &loop = world.description.loops[index];
  const abi::GpuLoop &plan = world.loops[index];
  Run run{index,
          loop,
          plan,
          {static_cast<const uint64_t *>(captures), size_t(plan.captures)},
          {"this loop", loop.trace}};
  if (times.empty()) {
    execute(run, box);
  } else {
    if (timingsInUse == kMaxTimings)
      collectTimes();
    if (timingsInUse == timings.size())
      timings.push_back({device.createMarker(), device.createMarker()});
    Timing &timing = timings[timingsInUse++];
    timing.loop = index;
    device.record(timing.start.get());
    execute(run, box);
    device.record(timing.end.get());
    ++times[index].runs;
    times[index].elements += run.launch.count;
  }
  foldTotals(run, static_cast<uint64_t *>(results));
}

void Launcher::collectTimes() {
  for (const Timing &timing : std::span(timings).first(std::exchange(timingsInUse, 0)))
    times[timing.loop].seconds += device.secondsBetween(timing.start.get(), timing.end.get());
}

void Launcher::chooseElements(Run &run, const int64_t *box) {
  const abi::Loop &loop = run.loop;
  gpu::Launch &launch = run.launch;
  if (loop.kind == abi::Loop::Kind::Particles) {
    world.sets[loop.owner].flush();
    launch.count = world.sets[loop.owner].count();
    if (loop.orderSearch >= 0)
      launch.order = world.searches.order(loop.orderSearch);
  } else if (loop.kind == abi::Loop::Kind::Box) {
    Box points;
    std::copy_n(box, loop.rank, points.low.begin());
    std::copy_n(box + abi::kMaxRank, loop.rank, points.high.begin());
    launch.count = countIterations(loop, points);
    for (int axis = 0; launch.count > 0 && axis < loop.rank; ++axis) {
      launch.low[axis] = points.low[axis];
      launch.size[axis] = points.size(axis);
    }
  } else if (world.grids[loop.owner].isSparse()) {
    run.blocks = device.blocksFor(world.grids[loop.owner].mostCells());
    return;
  } else {
    launch.count = 1;
    for (const int64_t size : world.description.grids[loop.owner].shape)
      launch.count *= size;
  }
  run.blocks = device.blocksFor(launch.count);
}

void Launcher::execute(Run &run, const int64_t *box) {
  const abi::Loop &loop = run.loop;
  run.launch.status = world.failures.status();
  run.launch.failures = world.failures.slots();
  run.launch.failureWords = run.plan.failureWords;
  run.launch.seed = world.options.seed;
  chooseElements(run, box);
  for (const abi::GpuView &view : run.plan.views)
    if (view.kind == ViewKind::GridBefore)
      world.grids[view.number].keepBefore(std::ranges::count(loop.clears, view.number));
  for (const int grid : loop.clears)
    if (std::ranges::none_of(run.plan.views, [&](const abi::GpuView &view) {
          return view.kind == ViewKind::GridBefore && view.number == grid;
        }))
      world.grids[grid].clear();
  if (run.blocks == 0)
    return;

  if (run.plan.binSide) {
    Bins &ours = bins[loop.owner];
    ours.refresh(world.sets[loop.owner], loop.family, run.plan, device, [&](int32_t *keys) {
      run.launch.keys = keys;
      launch(run, loop.keyFunction, run.blocks, 0);
    });
    run.launch.pieces = ours.pieces();
    run.launch.pieceCount = ours.pieceCount();
    // Only the device knows how many pieces there are.
    run.blocks = std::min(run.launch.count, device.maxBlocks());
  }
  if (!loop.totals.empty()) {
    run.blocks = std::min(run.blocks, kTotalBlocksPerMultiprocessor * device.info().multiprocessors);
    run.launch.totals =
        totals.reserve<gpu::PartialTotal>(device, run.blocks * kBlockWarps * loop.totals.size(), run.purpose);
  }
  const auto mayOverflow = [&](const abi::GpuView &view) {
    return view.kind == ViewKind::Grid && view.written && world.grids[view.number].mayOverflow();
  };
  if (run.plan.logs || std::ranges::any_of(run.plan.views, mayOverflow))
    launchUntilItFits(run);
  else
    launchBody(run);
}

void Launcher::launch(Run &run, const std::string &kernel, int64_t blocks, int64_t sharedBytes) {
  std::vector<uint64_t> words;
  append(words, run.launch);
  words.insert(words.end(), run.captures.begin(), run.captures.end());
  for (const abi::GpuView &view : run.plan.views) {
    if (view.kind == ViewKind::Set)
      append(words, world.sets[view.number].view(view.indexed));
    else if (view.kind == ViewKind::Grid)
      append(words, withOverflowBit(world.grids[view.number].view(view.indexed, view.written), view.number));
    else if (view.kind == ViewKind::GridBefore)
      append(words, world.grids[view.number].viewBefore());
    else
      append(words, world.searches.view(view.number));
  }
  device.launch(kernel, blocks, sharedBytes, words.data());
}

void Launcher::launchBody(Run &run) {
  run.launch.number = world.failures.expectLoop(run.index);
  launch(run, run.loop.function, run.blocks, run.plan.sharedBytes);
}

std::vector<std::span<char>> Launcher::writtenState(const Run &run) {
  std::vector<std::span<char>> parts;
  for (const abi::GpuView &view : run.plan.views) {
    if (view.written && view.kind == ViewKind::Set) {
      DeviceSet &set = world.sets[view.number];
      char *data = set.storage().data;
      parts.emplace_back(data, set.bytesInUse());
    } else if (view.written) {
      // Readying a grid may move it, which must happen before the copy and not at the launch.
      world.grids[view.number].view(view.indexed, /*written=*/false);
      std::ranges::copy(world.grids[view.number].state(), std::back_inserter(parts));
    }
  }
  return parts;
}

/// A kernel cannot allocate. If its log or a sparse grid turns out too small, it is undone and run again.
void Launcher::launchUntilItFits(Run &run) {
  world.failures.check();
  for (uint64_t logWords = kFirstLogWords;;) {
    run.launch.log = log.reserve<uint64_t>(device, logWords, run.purpose);
    run.launch.logCapacity = log.size() / sizeof(uint64_t);
    const std::vector<std::span<char>> parts = writtenState(run);
    ByteCount bytes = 0;
    for (const std::span<char> part : parts)
      bytes += part.size();
    for (char *kept = backup.reserve(device, bytes, run.purpose); const std::span<char> part : parts)
      device.copy(std::exchange(kept, kept + part.size()), part.data(), part.size());

    launchBody(run);
    const gpu::Status status = world.failures.readStatus();
    if (!status.outOfBlocks && status.logWords <= run.launch.logCapacity)
      return replayLog(status);

    world.failures.reset();
    for (char *kept = backup.as(); const std::span<char> part : parts)
      device.copy(part.data(), std::exchange(kept, kept + part.size()), part.size());
    logWords = std::max(logWords, status.logWords);
    for (const abi::GpuView &view : run.plan.views)
      if (view.kind == ViewKind::Grid && view.written && (status.outOfBlocks & overflowBit(view.number)) &&
          world.grids[view.number].mayOverflow())
        world.grids[view.number].grow();
  }
}

void Launcher::replayLog(const gpu::Status &status) {
  using Kind = abi::Event::Kind;
  const std::vector<uint64_t> words = device.download(log.as<uint64_t>(), status.logWords);
  device.fill(&world.failures.status()->logWords, 0, sizeof(uint64_t));
  std::vector<LoggedEvent> events;
  for (size_t first = 0; first < words.size(); first += gpu::kEventHeaderWords + events.back().values.size())
    events.emplace_back(world.description, std::span(words).subspan(first));
  // One thread runs an element, so its events lie in the log in order.
  std::ranges::sort(
      events, {}, [](const LoggedEvent &logged) { return std::pair(logged.moment(), logged.values.data()); });

  const std::optional<Failures::Failure> failure = world.failures.failureOf(status);
  for (const LoggedEvent &logged : events)
    if (!failure || (logged.event->kind == Kind::Print && logged.moment() <= failure->moment))
      world.carryOut(*logged.event, logged.values, /*fromLoop=*/true);
  if (failure)
    throw failure->error;
  for (const LoggedEvent &logged : events)
    if (logged.event->kind == Kind::RemoveParticle)
      world.sets[logged.event->owner].flush();
}

void Launcher::foldTotals(const Run &run, uint64_t *results) {
  const size_t count = run.loop.totals.size();
  if (count == 0)
    return;
  world.failures.check();
  const std::vector<gpu::PartialTotal> partials =
      device.download(run.launch.totals, run.blocks * kBlockWarps * count);
  for (size_t total = 0; total < count; ++total) {
    Partial sum(run.loop.totals[total]);
    for (size_t item = total; item < partials.size(); item += count)
      sum.add(partials[item].bits, partials[item].error);
    store(results + total, sum.result());
  }
}

} // namespace mote::runtime::cuda
