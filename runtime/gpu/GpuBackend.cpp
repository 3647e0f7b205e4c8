// The services that serial code calls are described in abi/Abi.h.
#include "runtime/gpu/GpuBackend.h"

#include "runtime/gpu/Launcher.h"

namespace mote::runtime::gpu {
namespace {

using abi::Row;

constexpr size_t kMaxTimings = 1024;

struct SerialWorker : HostWorker {
  DeviceWorld *world;
};

DeviceWorld &worldOf(abi::Worker *worker) { return *static_cast<SerialWorker *>(worker)->world; }

void findSlots(abi::Worker *worker, int32_t set, uint32_t, Row *ids) {
  setLane<Id>(*ids, 0, worldOf(worker).sets[set].hostIndex().find(getLane<Id>(*ids, 0)));
}

uint32_t activeBlocks(abi::Worker *worker, int32_t index, uint32_t mask, const Row *indices) {
  DeviceGrid &grid = worldOf(worker).grids[index];
  return mask && grid.findBlock(indexInLane<int32_t>(indices, grid.rank(), 0)) >= 0;
}

int64_t countCells(abi::Worker *worker, int32_t grid) { return worldOf(worker).grids[grid].storedCells(); }

void findCandidates(abi::Worker *worker, int32_t search, int64_t, uint32_t mask, const Row *,
                    abi::Candidates *candidates) {
  *candidates = mask ? worldOf(worker).searches.everyRecord(search) : abi::Candidates{};
}

struct Entry {
  char *address;
  int size, valueRow;
};

Entry findEntry(DeviceWorld &world, int32_t packed, int column, const Row *rows, bool writes) {
  const auto owner = abi::OwnerId::unpack(packed);
  const int size = abi::sizeOf(world.description.view(owner).record->columns[column].type);
  if (owner.isSet())
    return {world.sets[owner.number].find(getLane<Id>(*rows, 0), column), size, 1};
  DeviceGrid &grid = world.grids[owner.number];
  return {grid.find(indexInLane<int32_t>(rows, grid.rank(), 0), column,
                    writes ? world.failures.status() : nullptr),
          size, grid.rank()};
}

void readEntry(abi::Worker *worker, int32_t owner, int32_t column, Row *rows) {
  DeviceWorld &world = worldOf(worker);
  // Serial code must not act on what a failed loop has left behind.
  world.failures.check();
  if (const Entry entry = findEntry(world, owner, column, rows, /*writes=*/false); entry.address)
    setLane(rows[entry.valueRow], 0, world.device.readBits(entry.address, entry.size));
}

void writeEntry(abi::Worker *worker, int32_t owner, int32_t column, const Row *rows) {
  DeviceWorld &world = worldOf(worker);
  if (const Entry entry = findEntry(world, owner, column, rows, /*writes=*/true); entry.address)
    world.device.writeBits(entry.address, entry.size, laneBits(rows[entry.valueRow], 0, entry.size));
}

class GpuBackend final : public Backend {
public:
  GpuBackend(Life &life, Device &device)
      : life(life),
        world(life.description,
              abi::gpuLoopsFromJson(life.setting.require<const char *>(abi::kGpuDescriptionSymbol)), device),
        launcher(world) {}

  StoredSet &set(int number) override { return world.sets.at(number); }
  StoredGrid &grid(int number) override { return world.grids.at(number); }
  void remakeGrid(int number) override { world.grids.at(number).remake(); }

  void runKernel(abi::KernelFunction kernel, const void *arguments, void *results) override {
    SerialWorker worker{
        {{.services = &services, .sets = world.setViews.data(), .grids = world.gridViews.data()}}, &world};
    life.connect(worker);
    kernel(&worker, arguments, results);
    collectTimes();
  }

  void prepareSearch(int search, const double *) override { world.searches.prepare(search); }
  void run(const LoopCall &call, Outcome &outcome) override {
    launcher.run(call, life.setting.options.seed, outcome);
  }
  void wait() override { world.failures.check(); }

  KeptSize sizeToKeep(const abi::Part &part) override {
    return part.owner.isSet() ? world.sets[part.owner.number].sizeToKeep(part.columns)
                              : world.grids[part.owner.number].sizeToKeep(part.columns);
  }

  Note keep(const abi::Part &part, std::byte *bytes) override {
    return part.owner.isSet() ? world.sets[part.owner.number].keep(part.columns, bytes)
                              : world.grids[part.owner.number].keep(part.columns, bytes);
  }

  void bringBack(const abi::Part &part, const Note &note, const std::byte *bytes, Return what) override {
    part.owner.isSet() ? world.sets[part.owner.number].bringBack(part.columns, note, bytes)
                       : world.grids[part.owner.number].bringBack(part.columns, note, bytes, what);
  }

  void time(FunctionRef<void()> work, double &seconds) override {
    if (timingsInUse == kMaxTimings)
      collectTimes();
    if (timingsInUse == timings.size())
      timings.push_back({world.device.createMarker(), world.device.createMarker()});
    Timing &timing = timings[timingsInUse++];
    timing.seconds = &seconds;
    world.device.record(timing.start.get());
    work();
    world.device.record(timing.end.get());
  }

private:
  struct Timing {
    Owned<Marker> start, end;
    double *seconds;
  };

  void collectTimes() {
    for (const Timing &timing : std::span(timings).first(std::exchange(timingsInUse, 0)))
      *timing.seconds += world.device.secondsBetween(timing.start.get(), timing.end.get());
  }

  Life &life;
  const abi::Services services = Life::withCoreServices({.findSlots = findSlots,
                                                         .activeBlocks = activeBlocks,
                                                         .countCells = countCells,
                                                         .findCandidates = findCandidates,
                                                         .readEntry = readEntry,
                                                         .writeEntry = writeEntry});
  DeviceWorld world;
  Launcher launcher;
  std::vector<Timing> timings;
  size_t timingsInUse = 0;
};

} // namespace

BackendFactory startOn(const Driver &driver) {
  return [&driver, device = std::shared_ptr<Device>()](Life &life) mutable {
    if (!device)
      device = std::make_shared<Device>(driver, life.setting.require<const void *>(abi::kGpuImageSymbol));
    return std::make_unique<GpuBackend>(life, *device);
  };
}

} // namespace mote::runtime::gpu
