#include "runtime/ranks/SplitLoops.h"
#include "runtime/ranks/Tally.h"

namespace mote::runtime {

namespace {

struct KeyNews {
  Index bin;
  Box seen;
  int64_t drifted;
};

} // namespace

SplitLoops::SplitLoops(Life &life, World &world, std::span<CpuWorker> workers, Scatters &scatters,
                       const SplitGrids &grids, Territories &territories)
    : LoopRunner(life, world, workers, scatters), life(life), grids(grids), territories(territories),
      needsOfLoops(world.description.loops.size()), deliveries(world, scatters),
      events(life, [&world](int set, auto... emits) { world.sets[set]->emitAll(emits...); }),
      replicas(world.sets.size()) {}

void SplitLoops::forgetNeeds() {
  for (std::unique_ptr<LoopNeeds> &needs : needsOfLoops)
    needs.reset();
}

void SplitLoops::conformGrids(const abi::Loop &loop) {
  const auto conform = [&](int grid) { grids[grid]->conform(territories.partitionOf(grid)); };
  if (loop.kind == abi::Loop::Kind::Cells)
    conform(loop.owner);
  for (const abi::Access &access : loop.accesses)
    if (access.owner.isGrid())
      conform(access.owner.number);
}

void SplitLoops::rememberReplicas(const abi::Loop &loop) {
  std::map<int, std::set<int>> stored;
  for (const abi::Access &access : loop.accesses)
    if (access.mode == abi::Mode::Store && access.owner.isSet() &&
        !world.sets[access.owner.number]->isSplit())
      stored[access.owner.number].insert(access.columns.begin(), access.columns.end());
  storedSets.clear();
  for (auto &[set, columns] : stored) {
    // A record's entries lie in the memory of all its columns, even the unused ones.
    for (const abi::Field &field : world.description.sets[set].record.fields)
      for (int entry = 0;
           field.holdsRecords && columns.contains(field.firstColumn) && entry < entryCount(field); ++entry)
        columns.insert(field.firstColumn + entry);
    storedSets.push_back(set);
    replicas[set].remember(*world.sets[set], {columns.begin(), columns.end()}, world.setViews[set].capacity);
  }
}

void SplitLoops::run(const LoopCall &call, Outcome &outcome) {
  const abi::Loop &loop = call.loop;
  Run run = begin(call, outcome);
  timeChore(run.chores, Chore::Balance, [&] {
    territories.beforeLoop(loop);
    if (loop.kind == abi::Loop::Kind::Particles)
      world.sets[loop.owner]->balanceLoose();
    conformGrids(loop);
  });
  const TaskPlan tasks =
      plan(run, outcome, loop.windows.empty() ? nullptr : &territories.partitionOf(gridOfWindows(loop)));
  // Sorting may have replaced the partition.
  timeChore(run.chores, Chore::Balance, [&] { conformGrids(loop); });

  std::unique_ptr<LoopNeeds> &needs = needsOfLoops[call.index];
  if (!needs)
    needs = std::make_unique<LoopNeeds>(life, world, grids, call.index);
  timeChore(run.chores, Chore::Fetch, [&] { needs->fetch(call, tasks); });
  for (SparseGrid *grid : world.sparseGrids)
    grid->settle();
  for (const int grid : loop.writtenAnywhere)
    world.gridViews[grid].writtenAnywhere = 1;
  rememberReplicas(loop);

  afterTask = nullptr;
  beforeFilling = nullptr;
  if (needs->readsTiles()) {
    world.ranks.replyWith([&](Message &question) { return needs->reply(question); });
    afterTask = [this] { world.ranks.answer(); };
    beforeFilling = [&](const abi::Tile &tile, const Box &indices) { needs->require(tile, indices); };
  }
  world.neighbours.beginLoop(tasks.positions());
  scatters.begin(call, tasks.elements(), run.isShared);
  runTasks(run, tasks);
  report(run, outcome);
  if (needs->storesInGhosts() || loop.raises || !loop.totals.empty() || !loop.scatters.empty() ||
      !loop.windows.empty() || !storedSets.empty()) {
    Tally tally{};
    timeChore(run.chores, Chore::Exchange, [&] {
      sendOutputs(run, tasks, *needs);
      tally = exchangeWithTotals(world.ranks, mail,
                                 Tally{uint64_t(countPiledTasks(loop, tasks)), deliveries.parcelCount(),
                                       deliveries.hasItems(), outcome.events.size(),
                                       anyLog(&EventLog::hasFailed), needs->hasMissed()},
                                 run.totals);
      takeMail(loop, *needs);
    });
    if (tally.misses)
      needs->noteMiss();
    if (!tally.failures)
      apply(run, tally);
    if (tally.events)
      events.share(outcome.events, tally.failures);
  } else if (!loop.clears().empty()) {
    apply(run, {});
  }
  mail.clear();
  for (const abi::Access &access : loop.accesses)
    if (access.owner.isGrid())
      grids[access.owner.number]->noteAccess(access);
}

void SplitLoops::runTasks(const Run &run, const TaskPlan &plan) {
  taskOutputs.clear();
  for (int64_t first = 0; first < plan.size(); first += kMaxWaveTasks) {
    const int64_t count = std::min(kMaxWaveTasks, plan.size() - first);
    runWave(run, plan, first, count);
    for (int64_t place = 0; place < count && !(run.loop.windows.empty() && run.loop.scatters.empty());
         ++place)
      taskOutputs.push_back(outputOf(run, first, place));
    if (plan.coversBox() && anyLog(&EventLog::hasFailedInFirstPhase))
      return;
  }
}

Message &SplitLoops::open(int rank, Section section) {
  Message &message = rank == Deliveries::kAllOthers ? toAllOthers : mail[rank];
  message.put(section);
  return message;
}

void SplitLoops::sendOutputs(const Run &run, const TaskPlan &plan, LoopNeeds &needs) {
  needs.sendChanges([&](int owner) -> Message & { return open(owner, Section::Cells); });
  deliveries.begin(run.loop);
  for (int64_t task = 0; const TaskOutput &output : taskOutputs) {
    const TaskKey key = plan.keyOf(task++);
    for (size_t patch = output.firstPatch; patch < output.endPatch; ++patch)
      deliveries.sendPatch(key, output.worker->patches[patch],
                           [&](int rank) -> Message & { return open(rank, Section::Patch); });
    deliveries.sendParcels(key, output.parcels(),
                           [&](int rank) -> Message & { return open(rank, Section::Parcel); });
  }
  for (const int set : storedSets) {
    open(Deliveries::kAllOthers, Section::Particles).put(set);
    replicas[set].putChanges(toAllOthers);
  }
  if (!run.loop.windows.empty() && !world.sets[run.loop.owner]->isSplit())
    for (const CpuWorker &worker : workers)
      for (const CpuWorker::KeyReport &report : worker.keyReports)
        if (worker.loopRun == run.number)
          open(Deliveries::kAllOthers, Section::Keys)
              .put(KeyNews{report.bin->low, report.seen, report.drifted});

  const Message common = std::exchange(toAllOthers, {});
  const auto bytes = std::as_bytes(common.words());
  for (int rank = 0; rank < world.ranks.size() && !bytes.empty(); ++rank)
    if (rank != world.ranks.rank())
      mail[rank].putBytes(bytes);
}

void SplitLoops::takeMail(const abi::Loop &loop, const LoopNeeds &needs) {
  for (auto &[from, message] : mail)
    while (message.hasMore())
      switch (message.take<Section>()) {
      case Section::Patch:
        deliveries.takePatch(message);
        break;
      case Section::Parcel:
        deliveries.takeParcel(message);
        break;
      case Section::Cells:
        needs.takeChanges(message);
        break;
      case Section::Particles:
        replicas[message.take<int>()].takeChanges(message);
        break;
      case Section::Keys: {
        const auto news = message.take<KeyNews>();
        ParticleSet &set = *world.sets[loop.owner];
        set.noteKeys(set.binAt(news.bin), news.seen, news.drifted);
      }
      }
}

void SplitLoops::apply(const Run &run, const Tally &tally) {
  if (!run.loop.scatters.empty()) {
    if (!Scatters::goDirectly(tally.parcels, tally.parcelsWithItems))
      scatters.forbidDirect();
    timeChore(run.chores, Chore::Scatter, [&] { deliveries.applyParcels(); });
    for (CpuWorker &worker : workers)
      worker.outbox.parcels.clear();
  }
  noteKeys(run);
  router.begin(run.index, std::cmp_greater(tally.piledTasks, kMaxPiledTasks), run.isShared);
  if (!run.loop.windows.empty())
    deliveries.routePatches(router);
  finishWindows(run);
}

} // namespace mote::runtime
