// The services that serial code calls are described in abi/Abi.h and abi/GpuServices.h.
#include "runtime/cuda/CudaEngine.h"

#include "runtime/abi/GpuServices.h"
#include "runtime/program/Format.h"
#include "runtime/program/Nans.h"
#include "runtime/program/Stores.h"
#include "runtime/program/World.h"

namespace mote::runtime::cuda {
namespace {

using abi::Row;

struct Worker : abi::Worker {
  Engine *engine;
  DeviceWorld *world;
  Launcher *launcher;
};

DeviceWorld &worldOf(abi::Worker *worker) { return *static_cast<Worker *>(worker)->world; }

void poll(abi::Worker *worker) { static_cast<Worker *>(worker)->engine->poller.poll(); }

void runLoop(abi::Worker *worker, int32_t loop, const void *captures, const int64_t *box, void *totals) {
  poll(worker);
  static_cast<Worker *>(worker)->launcher->run(loop, captures, box, totals);
}

void clear(abi::Worker *worker, int32_t index, int32_t first, int32_t count) {
  DeviceGrid &grid = worldOf(worker).grids[index];
  if (count)
    grid.clearColumns(first, count);
  else
    grid.clear();
}

void copy(abi::Worker *worker, int32_t isGrid, int32_t owner, int32_t source, int32_t target, int32_t count) {
  if (isGrid)
    worldOf(worker).grids[owner].copyColumns(source, target, count);
  else
    worldOf(worker).sets[owner].copyColumns(source, target, count);
}

int32_t event(abi::Worker *worker, int32_t index, uint32_t mask, const Row *rows) {
  const abi::Event &info = worldOf(worker).description.events[index];
  if (info.transfersFile()) {
    // No file may be touched after a failure.
    worldOf(worker).failures.check();
    static_cast<Worker *>(worker)->engine->transferFile(info, rows);
    return 0;
  }
  std::vector<uint64_t> values(info.values.size());
  readEventValues(info, rows, 0, values.data());
  return mask ? worldOf(worker).carryOut(info, values, /*fromLoop=*/false) : 0;
}

void findSlots(abi::Worker *worker, int32_t set, uint32_t, Row *ids) {
  setLane(*ids, 0, worldOf(worker).sets[set].hostIndex().find(getLane<int32_t>(*ids, 0)));
}

uint32_t activeBlocks(abi::Worker *worker, int32_t index, uint32_t mask, const Row *indices) {
  DeviceGrid &grid = worldOf(worker).grids[index];
  return mask && grid.findBlock(indexInLane<int32_t>(indices, grid.rank(), 0)) >= 0;
}

int64_t countCells(abi::Worker *worker, int32_t grid) { return worldOf(worker).grids[grid].storedCells(); }

void prepareSearch(abi::Worker *worker, int32_t search, const double *period) {
  checkPeriod(worldOf(worker).description.searches[search], period);
  worldOf(worker).searches.prepare(search);
}

void findCandidates(abi::Worker *worker, int32_t search, int64_t, uint32_t mask, const Row *,
                    abi::Candidates *candidates) {
  *candidates = mask ? worldOf(worker).searches.everyRecord(search) : abi::Candidates{};
}

struct Entry {
  char *address;
  int size, valueRow;
};

Entry findEntry(DeviceWorld &world, bool isGrid, int owner, int column, const Row *rows, bool writes) {
  const abi::Record &record =
      isGrid ? world.description.grids[owner].record : world.description.sets[owner].record;
  const int size = abi::sizeOf(record.columns[column].type);
  if (!isGrid)
    return {world.sets[owner].find(getLane<int32_t>(*rows, 0), column), size, 1};
  DeviceGrid &grid = world.grids[owner];
  return {grid.find(indexInLane<int32_t>(rows, grid.rank(), 0), column,
                    writes ? world.failures.status() : nullptr),
          size, grid.rank()};
}

void readEntry(abi::Worker *worker, int32_t isGrid, int32_t owner, int32_t column, Row *rows) {
  DeviceWorld &world = worldOf(worker);
  // Serial code must not act on what a failed loop has left behind.
  world.failures.check();
  if (const Entry entry = findEntry(world, isGrid, owner, column, rows, /*writes=*/false); entry.address)
    setLane(rows[entry.valueRow], 0, world.device.readBits(entry.address, entry.size));
}

void writeEntry(abi::Worker *worker, int32_t isGrid, int32_t owner, int32_t column, const Row *rows) {
  DeviceWorld &world = worldOf(worker);
  if (const Entry entry = findEntry(world, isGrid, owner, column, rows, /*writes=*/true); entry.address)
    world.device.writeBits(entry.address, entry.size, laneBits(rows[entry.valueRow], 0, entry.size));
}

constexpr abi::GpuServices kServices{{.runLoop = runLoop,
                                      .clear = clear,
                                      .copy = copy,
                                      .event = event,
                                      .findSlots = findSlots,
                                      .activeBlocks = activeBlocks,
                                      .countCells = countCells,
                                      .prepareSearch = prepareSearch,
                                      .findCandidates = findCandidates,
                                      .poll = poll},
                                     readEntry,
                                     writeEntry};

} // namespace

CudaEngine::CudaEngine(const abi::Description &description, const abi::GpuLoops &loops, Device &device,
                       const RunOptions &options, std::span<LoopTime> times)
    : Engine(description, options), world(description, loops, device, options), launcher(world, times) {}

void CudaEngine::runKernel(abi::KernelFunction kernel, const void *arguments, void *results) {
  Worker worker{{.services = &kServices.common,
                 .globals = world.globals.data(),
                 .sets = world.setViews.data(),
                 .grids = world.gridViews.data(),
                 .seed = world.options.seed},
                this,
                &world,
                &launcher};
  try {
    kernel(&worker, arguments, results);
  } catch (const RunError &) {
    // The host runs ahead of the device, where something may have failed earlier.
    world.failures.check();
    throw;
  }
  world.failures.check();
  launcher.collectTimes();
}

std::future<Snapshot> CudaEngine::requestSet(int set, const Fields &fields) {
  return world.sets.at(set).snapshot(fields);
}

std::future<Snapshot> CudaEngine::requestGrid(int grid, const Fields &fields) {
  return world.grids.at(grid).snapshot(fields);
}

void CudaEngine::writeSet(int set, const Incoming &values) { world.sets[set].write(values); }

void CudaEngine::replaceSet(int set, const Incoming &particles, int64_t nextId) {
  world.sets[set].replace(particles, nextId);
}

void CudaEngine::writeGrid(int grid, const Incoming &values) {
  world.grids[grid].changeOnHost([&](Grid &copy) { storeInGrid(copy, values); });
}

void CudaEngine::clearGrid(int grid) { world.grids[grid].clear(); }

bool CudaEngine::setMayHoldNan(int set) {
  const gpu::SetStorage storage = world.sets[set].storage();
  return scanForNan(description.sets[set].record, storage.data, storage.count, gpu::kWarpLanes);
}

bool CudaEngine::gridMayHoldNan(int grid) {
  const abi::Grid &info = description.grids[grid];
  const auto [data, blocks] = world.grids[grid].storedBlocks();
  return scanForNan(info.record, data, blocks * info.planeCells, info.planeCells);
}

bool CudaEngine::scanForNan(const abi::Record &record, char *data, int64_t count, int64_t groupElements) {
  const std::vector<gpu::ColumnShape> all = shapesOf(record);
  std::vector<gpu::ColumnShape> floats;
  for (const int column : floatColumns(record))
    floats.push_back(all[column]);
  if (floats.empty() || count == 0)
    return false;
  const Purpose purpose{"the search for NaN", {}};
  auto *found = world.device.upload(nanFlag, std::vector<int32_t>{0}, purpose);
  world.device.run(count, gpu::FlagNan{data, count, groupElements, record.recordBytes,
                                       world.device.upload(scannedColumns, floats, purpose),
                                       std::ssize(floats), found});
  return world.device.download(found, 1).front() != 0;
}

GridUsage CudaEngine::gridUsage(int grid) { return world.grids.at(grid).usage(); }

} // namespace mote::runtime::cuda
