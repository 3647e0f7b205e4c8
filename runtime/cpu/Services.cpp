// The entry points that generated code calls. Each is described in abi/Abi.h.
#include "runtime/cpu/CpuWorker.h"
#include "runtime/grids/DenseGrid.h"
#include "runtime/grids/SparseGrid.h"

namespace mote::runtime {
namespace {

using abi::Row;

CpuWorker &own(abi::Worker *worker) { return *static_cast<CpuWorker *>(worker); }
World &worldOf(abi::Worker *worker) { return *own(worker).world; }
bool isSerial(abi::Worker *worker) { return !own(worker).loop; }

/// Runs something that may run out of memory, and returns whether it finished. In a loop the exception waits
/// for the task's end, which comes soon because no lane is alive.
template <class Action>
bool attempt(abi::Worker *worker, Action action) {
  try {
    if (own(worker).fault)
      return false;
    action();
    return true;
  } catch (...) {
    if (isSerial(worker))
      throw;
    own(worker).fault = std::current_exception();
    worker->failed = 1;
    return false;
  }
}

/// Serial code sees blocks as they are now, and a loop as they were when it began.
SparseGrid &settledGrid(abi::Worker *worker, int32_t index) {
  SparseGrid &grid = *worldOf(worker).grids[index]->asSparse();
  if (isSerial(worker))
    grid.settle();
  return grid;
}

SlotIndex &slotIndex(abi::Worker *worker, int32_t number) {
  ParticleSet &set = *worldOf(worker).sets[number];
  return isSerial(worker) ? set.slotIndex() : set.builtSlotIndex();
}

Id logEvent(abi::Worker *worker, int32_t index, uint32_t mask, const Row *rows) {
  const abi::Event &info = worldOf(worker).description.events[index];
  CpuWorker &self = own(worker);
  attempt(worker, [&] { self.events.record(info, self.loop->rank, mask, rows); });
  worker->failed |= self.events.hasFailed();
  return 0;
}

void drainQueue(abi::Worker *worker, int32_t scatter) {
  CpuWorker &self = own(worker);
  attempt(worker, [&] {
    timeChore(self.timedChores, Chore::Scatter, [&] { self.scatters->drain(self.outbox, scatter); });
  });
  worker->queues[scatter].count = 0;
}

void swapFields(abi::Worker *worker, int32_t grid, int32_t first, int32_t second, int32_t count) {
  worldOf(worker).grids[grid]->asDense()->swapColumns(first, second, count);
}

uint32_t alive(abi::Worker *worker, int32_t phase, const Row *rows) {
  const CpuWorker &self = own(worker);
  return self.fault ? 0 : self.events.alive(phase, self.loop ? self.loop->rank : 0, rows);
}

void locate(abi::Worker *worker, int32_t window, uint32_t mask, const Row *corner, Row *nodes) {
  if (!attempt(worker, [&] { own(worker).currentWindows->locate(window, mask, corner, *nodes); }))
    forEachBit(mask, [&](int lane) { setLane<int32_t>(*nodes, lane, 0); });
}

void findSlots(abi::Worker *worker, int32_t set, uint32_t mask, Row *ids) {
  const SlotIndex &index = slotIndex(worker, set);
  forEachBit(mask, [&](int lane) { setLane<Id>(*ids, lane, index.find(getLane<Id>(*ids, lane))); });
}

void findRoots(abi::Worker *worker, int32_t index, uint32_t mask, const Row *indices, Row *children) {
  const SparseGrid &grid = *worldOf(worker).grids[index]->asSparse();
  forEachBit(mask, [&](int lane) {
    setLane(*children, lane, grid.rootChild(indexInLane<int32_t>(indices, grid.rank(), lane)));
  });
}

void activate(abi::Worker *worker, int32_t index, uint32_t mask, const Row *indices, Row *blocks) {
  SparseGrid &grid = *worldOf(worker).grids[index]->asSparse();
  forEachBit(mask, [&](int lane) {
    Index cell = indexInLane<int32_t>(indices, grid.rank(), lane);
    std::byte *block = grid.junkBlock();
    if (grid.bounds().contains(cell))
      attempt(worker, [&] { block = grid.activate(cell).storage; });
    setLane(*blocks, lane, block);
  });
}

uint32_t activeBlocks(abi::Worker *worker, int32_t index, uint32_t mask, const Row *indices) {
  const SparseGrid &grid = settledGrid(worker, index);
  uint32_t active = 0;
  forEachBit(mask, [&](int lane) {
    active |= uint32_t{grid.isSettled(indexInLane<int32_t>(indices, grid.rank(), lane))} << lane;
  });
  return active;
}

int64_t countCells(abi::Worker *worker, int32_t index) {
  const SparseGrid &grid = settledGrid(worker, index);
  return grid.settledCount() * grid.cellsPerBlock();
}

void nth(abi::Worker *worker, int32_t packed, int64_t position, int64_t *indices) {
  const auto owner = abi::OwnerId::unpack(packed);
  if (owner.isSet()) {
    SlotIndex &index = slotIndex(worker, owner.number);
    index.closeGaps();
    *indices = index.ids()[position];
    return;
  }
  SparseGrid &grid = settledGrid(worker, owner.number);
  Index cell{};
  attempt(worker, [&] {
    cell = grid.cellsOf(grid.settledBlocks()[position / grid.cellsPerBlock()])
               .at(position % grid.cellsPerBlock());
  });
  std::copy_n(cell.begin(), grid.rank(), indices);
}

void findCandidates(abi::Worker *worker, int32_t search, int64_t batch, uint32_t mask, const Row *rows,
                    abi::Candidates *candidates) {
  *candidates = {};
  if (mask)
    attempt(worker, [&] {
      *candidates = worldOf(worker).neighbours.find(own(worker).cursor, search, batch, mask, rows,
                                                    own(worker).timedChores);
    });
  own(worker).pollAfter(double(candidates->count) * abi::kChunkLanes);
}

void poll(abi::Worker *worker) { own(worker).poll(); }

} // namespace

const abi::Services kLoopServices{.swap = swapFields,
                                  .event = logEvent,
                                  .drainQueue = drainQueue,
                                  .alive = alive,
                                  .locate = locate,
                                  .findSlots = findSlots,
                                  .findRoots = findRoots,
                                  .activate = activate,
                                  .activeBlocks = activeBlocks,
                                  .countCells = countCells,
                                  .nth = nth,
                                  .findCandidates = findCandidates,
                                  .poll = poll};

} // namespace mote::runtime
