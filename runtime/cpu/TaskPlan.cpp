#include "runtime/cpu/TaskPlan.h"

#include "runtime/grids/DenseGrid.h"

namespace mote::runtime {
namespace {

constexpr int64_t kLeastTaskOperations = 1 << 17;
constexpr int64_t kMostBoxPoints = 16384;
/// Fuller queues are summed better. The limit keeps them, at some hundred scatters per element, in the
/// caches.
constexpr int64_t kLeastQueuingOperations = 1 << 19, kMostQueuingElements = 2048;

/// A power of two that depends on the loop alone, so the cuts between tasks stay put when elements are added,
/// and a range of `most` elements holds whole tasks of every loop.
int64_t chooseTaskSize(const abi::Loop &loop, int64_t most) {
  const bool queues = !loop.scatters.empty();
  const int64_t size =
      (queues ? kLeastQueuingOperations : kLeastTaskOperations) / std::max<int64_t>(loop.cost, 1);
  return std::clamp<int64_t>(int64_t(std::bit_ceil(uint64_t(size))), abi::kChunkLanes,
                             queues ? kMostQueuingElements : most);
}

abi::Task taskOver(const Box &box, std::byte *data = nullptr) {
  return {nullptr, box.volume(), box.low, box.high, data};
}

} // namespace

TaskPlan::TaskPlan(World &world, const LoopCall &call) {
  const abi::Loop &loop = call.loop;
  if (loop.kind == abi::Loop::Kind::Particles) {
    planParticles(world, call.index);
  } else if (loop.kind == abi::Loop::Kind::Cells) {
    Grid &grid = *world.grids[loop.owner];
    for (int other : loop.sweptWith)
      grid.asDense()->touchLike(*world.grids[other]->asDense());
    for (int other : loop.writtenWith)
      world.grids[other]->asDense()->touchLike(*grid.asDense());
    planCells(loop, grid);
  } else {
    planBox(loop, call.box, call.iterations);
  }
}

void TaskPlan::planParticles(World &world, int index) {
  const abi::Loop &loop = world.description.loops[index];
  ParticleSet &set = *world.sets[loop.owner];
  elementCount = positionCount = set.count();
  if (loop.orderColumn < 0 && set.isBinned()) {
    const ParticleSet::Listing &listing = set.listing();
    source = BinPieces{&listing};
    partCount = std::ssize(listing.pieces);
    positionCount = listing.chunkCount() * abi::kChunkLanes;
    work = listing.workBefore;
    return;
  }
  int64_t size = chooseTaskSize(loop, ParticleSet::kMaxPieceParticles);
  source = loop.orderColumn < 0 ? ListParts{set.listing().chunks.data(), abi::kChunkLanes, elementCount, size}
                                : ListParts{world.neighbours.orderFor(index).data(), 1, elementCount, size};
  partCount = ceilDiv(elementCount, size);
}

void TaskPlan::planCells(const abi::Loop &loop, Grid &grid) {
  if (SparseGrid *sparse = grid.asSparse()) {
    source = Blocks{sparse, sparse->settledBlocks()};
    elementCount = sparse->settledCount() * sparse->cellsPerBlock();
    partsPerTask = ceilDiv(chooseTaskSize(loop, kMostBoxPoints), sparse->cellsPerBlock());
    partCount = sparse->settledCount();
  } else if (DenseGrid *dense = grid.asDense(); loop.touchedOnly && dense->knowsTouched()) {
    source = TouchedRuns{dense->touchedBlocks().runs()};
    work = dense->touchedBlocks().cellsBefore();
    partCount = std::ssize(work) - 1;
    elementCount = work.back();
  } else {
    planBox(loop, grid.bounds(), grid.bounds().volume());
  }
}

void TaskPlan::planBox(const abi::Loop &loop, const Box &box, int64_t points) {
  elementCount = points;
  if (elementCount == 0)
    return;

  // A task spans an axis only if it spans all later ones in full, so its elements are consecutive.
  BoxParts cut{box, {}, {1, 1, 1, 1}};
  int64_t room = chooseTaskSize(loop, kMostBoxPoints);
  for (int axis = loop.rank - 1; axis >= 0; --axis) {
    cut.partSize[axis] = std::min(room, box.size(axis));
    cut.parts.high[axis] = ceilDiv(box.size(axis), cut.partSize[axis]);
    room /= cut.partSize[axis];
  }
  source = cut;
  partCount = cut.parts.volume();
}

abi::Task TaskPlan::part(int64_t number) const {
  return std::visit([&](const auto &parts) { return parts[number]; }, source);
}

abi::Task TaskPlan::BinPieces::operator[](int64_t task) const {
  const ParticleSet::Piece &piece = listing->pieces[task];
  return {&listing->chunks[piece.firstChunk], piece.count, {piece.firstChunk * abi::kChunkLanes}};
}

abi::Task TaskPlan::ListParts::operator[](int64_t task) const {
  int64_t first = task * partSize;
  return {items + first / particlesPerItem, std::min(partSize, particles - first), {first}};
}

abi::Task TaskPlan::BoxParts::operator[](int64_t task) const {
  Index position = parts.at(task);
  Box part;
  for (int axis = 0; axis < abi::kMaxRank; ++axis) {
    part.low[axis] = box.low[axis] + position[axis] * partSize[axis];
    part.high[axis] = part.low[axis] + std::min(partSize[axis], box.high[axis] - part.low[axis]);
  }
  return taskOver(part);
}

abi::Task TaskPlan::TouchedRuns::operator[](int64_t task) const { return taskOver(runs[task]); }

abi::Task TaskPlan::Blocks::operator[](int64_t task) const {
  abi::Task part = taskOver(grid->cellsOf(blocks[task]), blocks[task].data);
  part.nextData = blocks[std::min(task + 1, std::ssize(blocks) - 1)].data;
  return part;
}

} // namespace mote::runtime
