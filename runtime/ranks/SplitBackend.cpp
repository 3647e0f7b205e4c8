#include "runtime/ranks/SplitBackend.h"

#include "runtime/cpu/CpuBackend.h"
#include "runtime/ranks/SplitLoops.h"

namespace mote::runtime {
namespace {

using abi::Row;

class SplitBackend final : public CpuBackend, Holdings {
public:
  explicit SplitBackend(Life &life)
      : CpuBackend(life, life.ranks), territories(life.description, life.ranks, world.grids, *this) {
    for (int number = 0; number < std::ssize(world.grids); ++number)
      grids.push_back(wrap(number));
    loops = std::make_unique<SplitLoops>(life, world, workers, scatters, grids, territories);
    addServices();
  }
  ~SplitBackend() override { loops.reset(); }

  StoredGrid &grid(int number) override { return *grids.at(number); }

  void remakeGrid(int number) override {
    static_cast<SplitLoops &>(*loops).forgetNeeds();
    CpuBackend::remakeGrid(number);
    territories.divideEvenly(number);
    grids[number] = wrap(number);
  }

  /// The same on all ranks, so that their gradients take the same steps.
  KeptSize sizeToKeep(const abi::Part &part) override {
    return largestOnAnyRank(world.ranks, CpuBackend::sizeToKeep(part));
  }

  Note keep(const abi::Part &part, std::byte *bytes) override {
    const int number = part.owner.number;
    return std::make_shared<KeptUnder>(CpuBackend::keep(part, bytes),
                                       part.owner.isGrid() ? world.grids[number]->partition()
                                                           : world.sets[number]->partitionOfBins());
  }

  void bringBack(const abi::Part &part, const Note &note, const std::byte *bytes, Return what) override {
    const auto &[inner, partition] = *static_cast<const KeptUnder *>(note.get());
    territories.restore(part.owner, partition);
    if (part.owner.isGrid()) {
      grids[part.owner.number]->conform(partition);
      grids[part.owner.number]->noteAnyChange();
    }
    CpuBackend::bringBack(part, inner, bytes, what);
  }

private:
  static SplitBackend &of(abi::Worker *worker) {
    return static_cast<SplitBackend &>(static_cast<HostWorker *>(worker)->life->backend());
  }

  std::vector<Box> writtenCellsOf(int grid) override { return grids[grid]->ownWrittenCells(); }

  std::vector<Partition::Load> binsOf(int number, const Partition &partition) override {
    std::vector<Partition::Load> loads;
    const ParticleSet &set = *world.sets[number];
    for (const auto &[low, bin] : set.heldBins())
      if (set.isSplit() || partition.gives(world.ranks.rank(), low))
        loads.push_back({low, double(bin.count)});
    return loads;
  }

  std::unique_ptr<SplitGrid> wrap(int number) {
    return std::make_unique<SplitGrid>(*world.grids[number], world.ranks, world.team,
                                       territories.partitionOf(number));
  }

  bool has(int number, Id id) {
    ParticleSet &set = *world.sets[number];
    if (set.count() == set.firstUnusedId())
      return id >= 0 && id < set.count();
    return set.ranks.any(set.findHeld(id) != SlotIndex::kAbsent);
  }

  /// The ids of a split set, in order.
  const std::vector<Id> &idsOf(int number) {
    ParticleSet &set = *world.sets[number];
    auto &[stamp, ids] = listedIds[number];
    if (std::exchange(stamp, set.lastMembershipChange()) != set.lastMembershipChange())
      ids = life.read(abi::OwnerId::set(number), {}).get().indices;
    return ids;
  }

  void accessEntry(abi::OwnerId owner, int column, Row *rows, bool writes) {
    const int size = abi::sizeOf(world.description.view(owner).record->columns[column].type);
    if (owner.isGrid()) {
      SplitGrid &grid = *grids[owner.number];
      const Index index = indexInLane<int32_t>(rows, grid.local.rank(), 0);
      Row &value = rows[grid.local.rank()];
      return writes ? grid.writeEntry(index, column, laneBits(value, 0, size))
                    : setLane(value, 0, grid.readEntry(index, column));
    }
    ParticleSet &set = *world.sets[owner.number];
    const int32_t slot = set.findHeld(getLane<Id>(*rows, 0));
    std::byte *entry = slot == SlotIndex::kAbsent ? nullptr : set.storage().column(column)[slot];
    if (!writes)
      setLane(rows[1], 0, set.ranks.most(entry ? loadBits(entry, size) : 0));
    else if (entry)
      storeBits(entry, size, laneBits(rows[1], 0, size));
  }

  /// They are described in abi/Abi.h.
  void addServices() {
    using abi::Worker;
    serialServices.readEntry = [](Worker *worker, int32_t owner, int32_t column, Row *rows) {
      of(worker).accessEntry(abi::OwnerId::unpack(owner), column, rows, /*writes=*/false);
    };
    serialServices.writeEntry = [](Worker *worker, int32_t owner, int32_t column, const Row *rows) {
      of(worker).accessEntry(abi::OwnerId::unpack(owner), column, const_cast<Row *>(rows), /*writes=*/true);
    };
    serialServices.findSlots = [](Worker *worker, int32_t set, uint32_t, Row *ids) {
      setLane<Id>(*ids, 0, of(worker).has(set, getLane<Id>(*ids, 0)) ? 0 : SlotIndex::kAbsent);
    };
    serialServices.swap = [](Worker *worker, int32_t grid, int32_t first, int32_t second, int32_t count) {
      kLoopServices.swap(worker, grid, first, second, count);
      of(worker).grids[grid]->noteWrite(first, count);
      of(worker).grids[grid]->noteWrite(second, count);
    };
    serialServices.activeBlocks = [](Worker *worker, int32_t number, uint32_t mask, const Row *indices) {
      SplitGrid &grid = *of(worker).grids[number];
      if (mask)
        grid.fetchAround(indexInLane<int32_t>(indices, grid.local.rank(), 0));
      return kLoopServices.activeBlocks(worker, number, mask, indices);
    };
    serialServices.countCells = [](Worker *worker, int32_t grid) {
      of(worker).grids[grid]->fetchAll();
      return kLoopServices.countCells(worker, grid);
    };
    serialServices.nth = [](Worker *worker, int32_t packed, int64_t position, int64_t *indices) {
      const auto owner = abi::OwnerId::unpack(packed);
      if (owner.isGrid())
        of(worker).grids[owner.number]->fetchAll();
      if (owner.isSet() && of(worker).set(owner.number).isSplit())
        *indices = of(worker).idsOf(owner.number)[position];
      else
        kLoopServices.nth(worker, packed, position, indices);
    };
  }

  SplitGrids grids;
  Territories territories;
  std::map<int, std::pair<uint64_t, std::vector<Id>>> listedIds;
};

} // namespace

std::unique_ptr<Backend> startOnRanks(Life &life) { return std::make_unique<SplitBackend>(life); }

} // namespace mote::runtime
