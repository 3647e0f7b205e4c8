#include "runtime/ranks/gpu/SplitGpuBackend.h"

#include "runtime/gpu/GpuBackend.h"
#include "runtime/grids/SparseGrid.h"
#include "runtime/ranks/SharedEvents.h"
#include "runtime/ranks/Territories.h"
#include "runtime/ranks/gpu/SharedLoop.h"

namespace mote::runtime::gpu {
namespace {

using abi::Row;

class SplitGpuBackend final : public GpuBackend, Holdings {
public:
  SplitGpuBackend(Life &life, Device &device)
      : GpuBackend(life, device), hostViews(world.grids.size()), hostGrids(makeHostGrids()),
        territories(life.description, life.ranks, hostGrids, *this), split{world, launcher, life.ranks},
        loops(life.description.loops.size()), binnings(world.sets.size()),
        events(life, [this](int set, auto... emits) { split.sets[set]->emitAll(emits...); }),
        wholeServices(services) {
    for (int set = 0; set < std::ssize(world.sets); ++set)
      split.sets.push_back(abi::whyWhole(life.description, set)
                               ? nullptr
                               : std::make_unique<SplitSet>(world, set, life.ranks));
    for (const abi::Search &search : life.description.searches)
      if (SplitSet *set = split.sets[search.set].get())
        split.neighbourhoods.try_emplace(search.set, world, *set, search);
    for (int grid = 0; grid < std::ssize(hostGrids); ++grid)
      split.grids.push_back(mirror(grid));
    addServices();
  }

  StoredSet &set(int number) override {
    return split.sets.at(number) ? *split.sets[number] : GpuBackend::set(number);
  }
  StoredGrid &grid(int number) override { return *split.grids.at(number); }

  void remakeGrid(int number) override {
    std::ranges::fill(loops, nullptr);
    GpuBackend::remakeGrid(number);
    hostGrids[number].reset();
    hostGrids[number] = makeHostGrid(number);
    territories.divideEvenly(number);
    split.grids[number] = mirror(number);
  }

  void prepareSearch(int search, const double *period) override {
    const int set = life.description.searches[search].set;
    if (split.sets[set])
      return split.neighbourhoods.at(set).setPeriod(period);
    GpuBackend::prepareSearch(search, period);
    checkSearch(split, search);
  }

  void run(const LoopCall &call, Outcome &outcome) override {
    const abi::Loop &loop = call.loop;
    const uint64_t seed = life.setting.options.seed;
    territories.beforeLoop(loop);
    placeGrids(loop);
    for (const std::unique_ptr<SplitSet> &set : split.sets)
      set ? void(set->held()) : void();
    if (loop.family >= 0 && split.sets[loop.owner])
      followBins(call, seed);
    launcher.sortIntoBins(call, seed);

    std::unique_ptr<SharedLoop> &shared = loops[call.index];
    if (!shared)
      shared = std::make_unique<SharedLoop>(split, call.index);
    shared->fetch(call, seed);
    if (const SharedLoop::Tally tally = shared->run(call, seed, outcome); tally.events)
      events.share(outcome.events, tally.failures);
    for (const abi::Access &access : loop.accesses)
      if (access.owner.isGrid() && (access.writesColumns() || access.mode == abi::Mode::Clear)) {
        split.grids[access.owner.number]->onDevice(/*changes=*/true);
        split.grids[access.owner.number]->split.noteAccess(access);
      }
  }

  /// Each loop's failures are known when it returns.
  void wait() override {}

  /// The same on all ranks, so that their gradients take the same steps.
  KeptSize sizeToKeep(const abi::Part &part) override {
    const int number = part.owner.number;
    const KeptSize own = part.owner.isGrid()
                             ? split.grids[number]->onHost(/*changes=*/false).local.sizeToKeep(part.columns)
                         : split.sets[number] ? split.sets[number]->sizeToKeep(part.columns)
                                              : GpuBackend::sizeToKeep(part);
    return largestOnAnyRank(life.ranks, own);
  }

  Note keep(const abi::Part &part, std::byte *bytes) override {
    const int number = part.owner.number;
    if (part.owner.isSet())
      return split.sets[number] ? split.sets[number]->keep(part.columns, bytes)
                                : GpuBackend::keep(part, bytes);
    Grid &grid = split.grids[number]->onHost(/*changes=*/false).local;
    return std::make_shared<KeptUnder>(grid.keep(part.columns, bytes), grid.partition());
  }

  void bringBack(const abi::Part &part, const Note &note, const std::byte *bytes, Return what) override {
    const int number = part.owner.number;
    if (part.owner.isSet())
      return split.sets[number] ? split.sets[number]->bringBack(part.columns, note, bytes)
                                : GpuBackend::bringBack(part, note, bytes, what);
    const auto &[inner, partition] = *static_cast<const KeptUnder *>(note.get());
    territories.restore(part.owner, partition);
    SplitGrid &grid = split.grids[number]->onHost(/*changes=*/true);
    grid.conform(partition);
    grid.noteAnyChange();
    grid.local.bringBack(part.columns, inner, bytes, what);
  }

private:
  /// When a binned set's particles last went to their owners.
  struct Binning {
    Partition::Pointer partition;
    uint64_t move = 0;
    int64_t loopsAgo = 0;
  };

  static SplitGpuBackend &of(abi::Worker *worker) {
    return static_cast<SplitGpuBackend &>(static_cast<HostWorker *>(worker)->life->backend());
  }

  std::unique_ptr<Grid> makeHostGrid(int number) {
    return Grid::create(life.description.grids[number], hostViews[number], life.setting.team, life.ranks);
  }

  std::vector<std::unique_ptr<Grid>> makeHostGrids() {
    std::vector<std::unique_ptr<Grid>> grids;
    while (grids.size() < hostViews.size())
      grids.push_back(makeHostGrid(int(grids.size())));
    return grids;
  }

  std::unique_ptr<MirroredGrid> mirror(int number) {
    return std::make_unique<MirroredGrid>(world, number, *hostGrids[number], life.ranks, life.setting.team,
                                          territories.partitionOf(number));
  }

  std::vector<Box> writtenCellsOf(int grid) override { return split.grids[grid]->ownBoxes(); }

  std::vector<Partition::Load> binsOf(int set, const Partition &) override {
    std::vector<Partition::Load> loads;
    if (split.sets[set])
      for (const auto &[low, count] : split.sets[set]->census.cells())
        loads.push_back({low, double(count)});
    return loads;
  }

  void placeGrids(const abi::Loop &loop) {
    const auto place = [&](int number) {
      split.grids[number]->conform(territories.partitionOf(number));
      split.grids[number]->onDevice(/*changes=*/false);
    };
    if (loop.kind == abi::Loop::Kind::Cells)
      place(loop.owner);
    for (const abi::Access &access : loop.accesses)
      if (access.owner.isGrid())
        place(access.owner.number);
  }

  /// A particle that has strayed to another rank's cells only makes for more ghosts.
  void followBins(const LoopCall &call, uint64_t seed) {
    constexpr int64_t kLoopsPerMigration = 16;
    SplitSet &set = *split.sets[call.loop.owner];
    Binning &last = binnings[call.loop.owner];
    const Partition::Pointer &partition = territories.partitionOfBins(call.loop.owner);
    if (last.partition == partition && last.move == set.lastMove() && ++last.loopsAgo < kLoopsPerMigration)
      return;
    last = {partition, set.lastMove()};
    const int64_t count = set.held().storage().count;
    const int rank = world.loops[call.index].keyRank;
    auto *first = keys.reserve<int32_t>(world.device, ByteCount(count) * rank, set.held().purpose);
    launcher.runAside(call, seed, call.loop.keyFunction, {.count = count}, first);
    set.census.take({first, count, rank, rank}, abi::binSide(rank));
    set.migrate(*partition, 1);
  }

  void accessEntry(abi::Worker *worker, int32_t packed, int column, Row *rows, bool writes) {
    const auto owner = abi::OwnerId::unpack(packed);
    const int size = abi::sizeOf(life.description.view(owner).record->columns[column].type);
    if (owner.isGrid()) {
      MirroredGrid &grid = *split.grids[owner.number];
      const Index index = indexInLane<int32_t>(rows, grid.split.local.rank(), 0);
      Row &value = rows[grid.split.local.rank()];
      return writes ? grid.onHost(/*changes=*/true).writeEntry(index, column, laneBits(value, 0, size))
                    : setLane(value, 0, grid.readEntry(index, column));
    }
    SplitSet *set = split.sets[owner.number].get();
    if (!set)
      return writes ? wholeServices.writeEntry(worker, packed, column, rows)
                    : wholeServices.readEntry(worker, packed, column, rows);
    const auto id = getLane<Id>(*rows, 0);
    writes ? set->writeEntry(id, column, laneBits(rows[1], 0, size))
           : setLane(rows[1], 0, set->readEntry(id, column));
  }

  /// They are described in abi/Abi.h.
  void addServices() {
    using abi::Worker;
    services.readEntry = [](Worker *worker, int32_t owner, int32_t column, Row *rows) {
      of(worker).accessEntry(worker, owner, column, rows, /*writes=*/false);
    };
    services.writeEntry = [](Worker *worker, int32_t owner, int32_t column, const Row *rows) {
      of(worker).accessEntry(worker, owner, column, const_cast<Row *>(rows), /*writes=*/true);
    };
    services.findSlots = [](Worker *worker, int32_t number, uint32_t mask, Row *ids) {
      SplitSet *set = of(worker).split.sets[number].get();
      set ? setLane<Id>(*ids, 0, set->has(getLane<Id>(*ids, 0)) ? 0 : SlotIndex::kAbsent)
          : of(worker).wholeServices.findSlots(worker, number, mask, ids);
    };
    services.activeBlocks = [](Worker *worker, int32_t number, uint32_t mask,
                               const Row *indices) -> uint32_t {
      if (!mask)
        return 0;
      SplitGrid &grid = of(worker).split.grids[number]->onHost(/*changes=*/false);
      const Index index = indexInLane<int32_t>(indices, grid.local.rank(), 0);
      grid.fetchAround(index);
      return grid.local.asSparse()->isActive(index);
    };
    services.countCells = [](Worker *worker, int32_t grid) {
      int64_t cells = 0;
      for (const Box &block : of(worker).split.grids[grid]->ownBoxes())
        cells += block.volume();
      return of(worker).life.ranks.sum(cells);
    };
  }

  std::vector<abi::GridView> hostViews;
  std::vector<std::unique_ptr<Grid>> hostGrids;
  Territories territories;
  SplitWorld split;
  std::vector<std::unique_ptr<SharedLoop>> loops;
  std::vector<Binning> binnings;
  SharedEvents events;
  /// For the sets that every rank holds.
  abi::Services wholeServices;
  DeviceBuffer keys;
};

} // namespace

BackendFactory startOnRanks(const Driver &driver, DeviceInfo info) {
  return startOn<SplitGpuBackend>(driver, std::move(info));
}

} // namespace mote::runtime::gpu
