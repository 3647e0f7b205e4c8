// The services that serial code calls are described in abi/Abi.h. With the globals as the owner, `readEntry`
// takes the slot of a total, and `writeEntry` only says that serial code overwrites the column.
#include "runtime/gpu/GpuBackend.h"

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
  world.totals.fetch();
  if (abi::OwnerId::unpack(owner) == abi::OwnerId())
    setLane(*rows, 0, world.failures.total(column).value);
  else if (const Entry entry = findEntry(world, owner, column, rows, /*writes=*/false); entry.address)
    setLane(rows[entry.valueRow], 0, world.device.readBits(entry.address, entry.size));
}

void writeEntry(abi::Worker *worker, int32_t owner, int32_t column, const Row *rows) {
  DeviceWorld &world = worldOf(worker);
  if (abi::OwnerId::unpack(owner) == abi::OwnerId())
    world.totals.forget(column);
  else if (const Entry entry = findEntry(world, owner, column, rows, /*writes=*/true); entry.address)
    world.device.writeBits(entry.address, entry.size, laneBits(rows[entry.valueRow], 0, entry.size));
}

} // namespace

GpuBackend::GpuBackend(Life &life, Device &device)
    : life(life), services(Life::withCoreServices({.findSlots = findSlots,
                                                   .activeBlocks = activeBlocks,
                                                   .countCells = countCells,
                                                   .findCandidates = findCandidates,
                                                   .readEntry = readEntry,
                                                   .writeEntry = writeEntry})),
      world(life, abi::gpuLoopsFromJson(life.setting.require<const char *>(abi::kGpuDescriptionSymbol)),
            device),
      launcher(world) {}

void GpuBackend::runKernel(abi::KernelFunction kernel, const void *arguments, void *results) {
  SerialWorker worker{
      {{.services = &services, .sets = world.setViews.data(), .grids = world.gridViews.data()}}, &world};
  life.connect(worker);
  kernel(&worker, arguments, results);
  collectTimes();
}

KeptSize GpuBackend::sizeToKeep(const abi::Part &part) {
  return part.owner.isSet() ? world.sets[part.owner.number].sizeToKeep(part.columns)
                            : world.grids[part.owner.number].sizeToKeep(part.columns);
}

Note GpuBackend::keep(const abi::Part &part, std::byte *bytes) {
  return part.owner.isSet() ? world.sets[part.owner.number].keep(part.columns, bytes)
                            : world.grids[part.owner.number].keep(part.columns, bytes);
}

void GpuBackend::bringBack(const abi::Part &part, const Note &note, const std::byte *bytes, Return what) {
  part.owner.isSet() ? world.sets[part.owner.number].bringBack(part.columns, note, bytes)
                     : world.grids[part.owner.number].bringBack(part.columns, note, bytes, what);
}

void GpuBackend::time(FunctionRef<void()> work, double &seconds) {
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

void GpuBackend::collectTimes() {
  for (const Timing &timing : std::span(timings).first(std::exchange(timingsInUse, 0)))
    *timing.seconds += world.device.secondsBetween(timing.start.get(), timing.end.get());
}

} // namespace mote::runtime::gpu
