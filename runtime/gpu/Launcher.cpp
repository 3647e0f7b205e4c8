#include "runtime/gpu/Launcher.h"

namespace mote::runtime::gpu {
namespace {

using ViewKind = abi::GpuView::Kind;

constexpr int64_t kFirstLogWords = 1 << 12;

template <class T>
void append(std::vector<uint64_t> &words, const T &item) {
  static_assert(sizeof item % sizeof(uint64_t) == 0);
  words.resize(words.size() + sizeof item / sizeof(uint64_t));
  store(words.data() + words.size() - sizeof item / sizeof(uint64_t), item);
}

/// Grids that share a bit only grow together.
uint64_t overflowBit(int grid) { return uint64_t{1} << grid % 64; }

GridView withOverflowBit(GridView view, int grid) {
  view.overflowBit = overflowBit(grid);
  return view;
}

} // namespace

void Launcher::run(const LoopCall &call, uint64_t seed, Outcome &outcome, const Share *share) {
  Run run{call, world.loops[call.index], outcome, share, {"this loop", call.loop.trace}};
  if (share) {
    run.launch = share->items;
    run.blocks = device.blocksFor(run.launch.count - run.launch.first);
  } else {
    sortIntoBins(call, seed);
    chooseElements(run);
  }
  run.launch.seed = seed;
  execute(run);
  outcome.elements = run.launch.count - run.launch.first;
  world.totals.fold(call.index, /*hasRun=*/run.blocks > 0);
  if (share && !outcome.totals.empty())
    fetchTotals(run);
}

void Launcher::sortIntoBins(const LoopCall &call, uint64_t seed) {
  const abi::GpuLoop &plan = world.loops[call.index];
  if (!plan.binSide)
    return;
  DeviceSet &set = world.sets[call.loop.owner];
  set.flush();
  Bins &ours = bins.try_emplace(call.loop.owner, set, device).first->second;
  if (set.count() > 0)
    ours.refresh(call.loop.family, plan, [&](int32_t *keys) {
      runAside(call, seed, call.loop.keyFunction, {.count = set.count()}, keys);
    });
}

void Launcher::runAside(const LoopCall &call, uint64_t seed, const std::string &kernel, Launch items,
                        void *results) {
  items.status = world.failures.status();
  items.seed = seed;
  items.keys = static_cast<int32_t *>(results);
  launch(call, items, kernel, {device.blocksFor(items.count - items.first)});
}

void Launcher::chooseElements(Run &run) {
  const abi::Loop &loop = run.loop;
  Launch &launch = run.launch;
  if (loop.kind == abi::Loop::Kind::Particles) {
    world.sets[loop.owner].flush();
    launch.count = world.sets[loop.owner].count();
    if (loop.orderSearch >= 0)
      launch.order = world.searches.order(loop.orderSearch);
  } else if (loop.kind == abi::Loop::Kind::Box) {
    launch.count = run.iterations;
    for (int axis = 0; launch.count > 0 && axis < loop.rank; ++axis) {
      launch.low[axis] = run.box.low[axis];
      launch.size[axis] = run.box.size(axis);
    }
  } else if (world.grids[loop.owner].isSparse()) {
    run.blocks = device.blocksFor(world.grids[loop.owner].mostCells());
    return;
  } else {
    launch.count = abi::entryCount(world.description.grids[loop.owner].shape);
  }
  run.blocks = device.blocksFor(launch.count);
}

void Launcher::execute(Run &run) {
  const abi::Loop &loop = run.loop;
  run.launch.status = world.failures.status();
  run.launch.failures = world.failures.slots();
  run.launch.failureWords = run.plan.failureWords;
  const std::vector<int> clears = loop.clears();
  for (const abi::GpuView &view : run.plan.views)
    if (view.kind == ViewKind::GridBefore)
      world.grids[view.number].keepBefore(std::ranges::count(clears, view.number));
  for (const int grid : clears)
    if (std::ranges::none_of(run.plan.views, [&](const abi::GpuView &view) {
          return view.kind == ViewKind::GridBefore && view.number == grid;
        }))
      world.grids[grid].clear();
  if (run.share)
    run.share->beforeBody();
  if (run.blocks == 0)
    return;

  if (run.plan.binSide) {
    const Bins &ours = bins.at(loop.owner);
    run.launch.strays = ours.strays();
    run.launch.pieces = ours.pieces();
    run.launch.pieceCount = ours.pieceCount();
    // Only the device knows how many pieces there are.
    run.blocks = std::min(run.launch.count, device.maxBlocks());
  }
  if (run.plan.failureWords)
    run.blocks = std::min(run.blocks, world.failures.mostBlocks(run.plan));
  if (!loop.totals.empty())
    run.launch.totals = world.totals.makeRoom(run.index, run.blocks);
  const auto mayOverflow = [&](const abi::GpuView &view) {
    return view.kind == ViewKind::Grid && view.written && world.grids[view.number].mayOverflow();
  };
  if (run.plan.logs || std::ranges::any_of(run.plan.views, mayOverflow))
    return launchUntilItFits(run);
  launchBody(run);
  if (run.share && loop.raises)
    reportEvents(run, world.failures.readStatus());
}

void Launcher::launch(const LoopCall &call, const Launch &settings, const std::string &kernel,
                      Device::Shape shape) {
  const abi::GpuLoop &plan = world.loops[call.index];
  std::vector<uint64_t> words;
  append(words, settings);
  std::copy_n(static_cast<const uint64_t *>(call.captures), plan.captures, std::back_inserter(words));
  for (const abi::GpuView &view : plan.views) {
    if (view.kind == ViewKind::Set)
      append(words, world.sets[view.number].viewForLoop(view.indexed));
    else if (view.kind == ViewKind::Grid)
      append(words, withOverflowBit(world.grids[view.number].view(view.indexed, view.written), view.number));
    else if (view.kind == ViewKind::GridBefore)
      append(words, world.grids[view.number].viewBefore());
    else if (view.kind == ViewKind::Extent)
      append(words, world.description.grids[view.number].extent());
    else
      append(words, world.searches.view(view.number));
  }
  device.launch(kernel, shape, std::as_bytes(std::span(words)));
}

void Launcher::launchBody(Run &run) {
  run.launch.number = world.failures.expectLoop(run.index);
  launch(run, run.launch, run.loop.function, {run.blocks, run.plan.threads, run.plan.sharedBytes});
}

/// A kernel cannot allocate. If its log or a sparse grid turns out too small, it is undone and run again.
void Launcher::launchUntilItFits(Run &run) {
  world.failures.check();
  std::vector<abi::GpuView> written = run.plan.views;
  std::erase_if(written, [](const abi::GpuView &view) { return !view.written; });
  for (const abi::GpuView &view : written)
    view.kind == ViewKind::Set ? world.sets[view.number].backUp()
                               : world.grids[view.number].backUp(view.indexed);
  for (uint64_t logWords = kFirstLogWords;;) {
    run.launch.log = log.reserve<uint64_t>(device, logWords, run.purpose);
    run.launch.logCapacity = log.size() / sizeof(uint64_t);
    launchBody(run);
    const Status status = world.failures.readStatus();
    if (!status.outOfBlocks && status.logWords <= run.launch.logCapacity)
      return reportEvents(run, status);

    world.failures.reset();
    logWords = std::max(logWords, status.logWords);
    for (const abi::GpuView &view : written)
      view.kind == ViewKind::Set
          ? world.sets[view.number].restore()
          : world.grids[view.number].restore(/*grows=*/status.outOfBlocks & overflowBit(view.number));
  }
}

void Launcher::reportEvents(const Run &run, const Status &status) {
  loggedWords.clear();
  if (status.logWords) {
    loggedWords = device.download(log.as<uint64_t>(), status.logWords);
    device.fill(&world.failures.status()->logWords, 0, sizeof(uint64_t));
  }
  // One thread runs an element, so its events lie in the log in order.
  for (size_t first = 0; first < loggedWords.size();) {
    const LoggedEvent logged = *run.outcome.events.extend(1) =
        readEvent(world.description, &loggedWords[first]);
    first += kEventHeaderWords + logged.values().size();
  }
  if (status.failedLaunch)
    world.failures.report(run.index, run.outcome.events);
}

void Launcher::fetchTotals(const Run &run) {
  world.failures.readStatus();
  for (size_t number = 0; LoopTotal &total : run.outcome.totals) {
    const PartialTotal share = world.failures.total(run.plan.totals[number++].slot).share;
    total.add(share.bits, share.error);
  }
}

} // namespace mote::runtime::gpu
