#include "runtime/cpu/TaskPlan.h"

#include "runtime/grids/DenseGrid.h"

namespace mote::runtime {
namespace {

constexpr int64_t kLeastTaskOperations = 1 << 17;
constexpr int64_t kMostBoxPoints = 16384;
constexpr double kMostGuidedPoints = 0x1p40;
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

/// Whether a result may depend on which elements share a task.
bool followsTasks(const abi::Loop &loop) {
  return !loop.scatters.empty() || std::ranges::any_of(loop.totals, abi::isFloat, &abi::Total::type);
}

/// A task spans an axis only if it spans all later ones as far as it may.
Lattice cutWithin(const abi::Loop &loop, Lattice largest) {
  int64_t room = chooseTaskSize(loop, kMostBoxPoints);
  for (int axis = loop.rank - 1; axis >= 0; --axis) {
    largest.sides[axis] = std::min(room, largest.sides[axis]);
    room /= largest.sides[axis];
  }
  return largest;
}

} // namespace

int guideOf(const abi::Loop &loop) {
  for (const abi::Access &access : loop.accesses)
    if (access.owner.isGrid() && access.reach.kind == abi::Reach::Kind::Offsets)
      return access.owner.number;
  return -1;
}

TaskPlan::TaskPlan(World &world, const LoopCall &call) {
  const abi::Loop &loop = call.loop;
  if (loop.kind == abi::Loop::Kind::Particles) {
    planParticles(world, call.index);
  } else if (loop.kind == abi::Loop::Kind::Box) {
    // A box that lies mostly beyond its guide would leave that part to few ranks.
    const Grid *guide = guideOf(loop) < 0 ? nullptr : world.grids[guideOf(loop)].get();
    double cells = 1;
    for (int axis = 0; guide && axis < loop.rank; ++axis)
      cells *= double(guide->bounds().size(axis) + 2);
    const bool follows = guide && double(call.iterations) <= std::min(2 * cells, kMostGuidedPoints) &&
                         std::ranges::min(call.box.low) >= -kIndexLimit &&
                         std::ranges::max(call.box.high) <= kIndexLimit;
    planBox(loop, call.box, call.iterations, follows ? guide : nullptr, world.ranks);
  } else if (Grid &grid = *world.grids[loop.owner]; grid.asSparse()) {
    planBlocks(loop, *grid.asSparse());
  } else {
    for (int other : loop.sweptWith)
      grid.asDense()->touchLike(*world.grids[other]->asDense());
    for (int other : loop.writtenWith)
      world.grids[other]->asDense()->touchLike(*grid.asDense());
    planDense(loop, *grid.asDense());
  }
}

void TaskPlan::keepShare(const Ranks &ranks) {
  if (ranks.isAlone() || taskCount == 0)
    return;
  const Slices shares = Slices::even(taskCount, ranks.size());
  elementCount = int64_t(ByteCount(elementCount) * shares.size(ranks.rank()) / taskCount);
  firstNumber = shares.begin(ranks.rank());
  taskCount = shares.size(ranks.rank());
  work = work.empty() ? work : work.subspan(firstNumber);
}

void TaskPlan::planParticles(World &world, int index) {
  const abi::Loop &loop = world.description.loops[index];
  ParticleSet &particles = *world.sets[loop.owner];
  set = &particles;
  if (loop.orderColumn < 0 && particles.isBinned()) {
    const ParticleSet::Listing &listing = particles.listing();
    source = BinPieces{&listing};
    taskCount = std::ssize(listing.pieces);
    elementCount = particles.held();
    positionCount = listing.chunkCount() * abi::kChunkLanes;
    work = listing.workBefore;
  } else {
    // Ordering it may change how many this rank holds.
    const int32_t *items =
        loop.orderColumn < 0 ? particles.listing().chunks.data() : world.neighbours.orderFor(index).data();
    const int64_t size = chooseTaskSize(loop, ParticleSet::kMaxPieceParticles);
    elementCount = positionCount = particles.held();
    source = ListParts{items, loop.orderColumn < 0 ? abi::kChunkLanes : 1, elementCount, size};
    taskCount = ceilDiv(elementCount, size);
  }
  if (particles.isSplit() || world.ranks.isAlone())
    return;
  if (loop.windows.empty() || taskCount == 0)
    return keepShare(world.ranks);

  const Grid &grid = *world.grids[gridOfWindows(loop)];
  elementCount = 0;
  for (int64_t number = 0; const ParticleSet::Piece &piece : particles.listing().pieces)
    if (++number; grid.partition()->gives(world.ranks.rank(), piece.bin->low)) {
      numbers.push_back(number - 1);
      elementCount += piece.count;
    }
  taskCount = std::ssize(numbers);
  work = {};
}

void TaskPlan::planBlocks(const abi::Loop &loop, SparseGrid &grid) {
  std::span<const SparseGrid::Block> blocks = grid.settledBlocks();
  if (grid.partition()) {
    std::ranges::copy_if(blocks, std::back_inserter(ownBlocks),
                         [&](const auto &block) { return grid.owns(block.low); });
    blocks = ownBlocks;
  }
  source = Blocks{&grid, blocks};
  elementCount = std::ssize(blocks) * grid.cellsPerBlock();
  const int64_t most = ceilDiv(chooseTaskSize(loop, kMostBoxPoints), grid.cellsPerBlock());
  const bool staysInRow = followsTasks(loop);
  const auto rowOf = [&, last = loop.rank - 1](int64_t number) {
    Index row = blocks[number].low;
    row[last] = roundDown(row[last], grid.bricks().sides[last]);
    return row;
  };
  for (int64_t number = 0; number < std::ssize(blocks); ++number)
    if (number == 0 || number - numbers.back() == most || (staysInRow && rowOf(number) != rowOf(number - 1)))
      numbers.push_back(number);
  taskCount = std::ssize(numbers);
  numbers.push_back(std::ssize(blocks));
  work = numbers;
}

void TaskPlan::takeBoxes() {
  source = Boxes{ownBoxes};
  ownWork.assign(1, 0);
  for (const Box &box : ownBoxes)
    ownWork.push_back(ownWork.back() + box.volume());
  work = ownWork;
  taskCount = std::ssize(ownBoxes);
  elementCount = work.back();
}

void TaskPlan::planDense(const abi::Loop &loop, DenseGrid &grid) {
  if (!loop.touchedOnly || !grid.knowsTouched()) {
    if (!grid.partition())
      return planBox(loop, grid.bounds(), grid.bounds().volume(), &grid, Ranks::alone());
    const Lattice parts = cutWithin(loop, grid.bricks());
    for (const Box &brick : grid.ownBricks())
      parts.cut(brick, [&](const Box &part) { ownBoxes.push_back(part); });
  } else if (followsTasks(loop)) {
    planTouchedParts(loop, grid);
  } else if (grid.partition()) {
    std::ranges::copy_if(grid.touchedBlocks().runs(), std::back_inserter(ownBoxes),
                         [&](const Box &run) { return grid.owns(run.low); });
  } else {
    source = Boxes{grid.touchedBlocks().runs()};
    work = grid.touchedBlocks().cellsBefore();
    taskCount = std::ssize(work) - 1;
    elementCount = work.back();
    return;
  }
  takeBoxes();
}

/// Takes the tasks of a whole sweep that have anything to do. Cells that are zero add nothing to a total, so
/// they are left out as far as the others keep their lanes. They do fill queues.
void TaskPlan::planTouchedParts(const abi::Loop &loop, DenseGrid &grid) {
  const Lattice parts = cutWithin(loop, grid.bricks());
  std::vector<std::pair<Index, Box>> pieces;
  for (const Box &run : grid.touchedBlocks().runs())
    if (grid.owns(run.low))
      parts.cut(run, [&](const Box &piece) { pieces.emplace_back(parts.numbersIn(piece).low, piece); });
  std::ranges::sort(pieces, {}, [](const auto &piece) -> const Index & { return piece.first; });
  const int last = loop.rank - 1;
  for (const Index *previous = nullptr; auto &[number, piece] : pieces) {
    const Box whole = parts.partOf(grid.bounds(), number);
    piece.low[last] = whole.low[last] + roundDown(piece.low[last] - whole.low[last], abi::kChunkLanes);
    if (previous && *previous == number)
      ownBoxes.back().include(piece);
    else
      ownBoxes.push_back(loop.scatters.empty() ? piece : whole);
    previous = &number;
  }
}

void TaskPlan::planBox(const abi::Loop &loop, const Box &box, int64_t points, const Grid *guide,
                       const Ranks &ranks) {
  if (points == 0)
    return;
  if (guide && !ranks.isAlone()) {
    const Lattice parts = cutWithin(loop, guide->bricks());
    guide->bricks().cut(box, [&](const Box &brick) {
      if (guide->owns(brick.low))
        parts.cut(brick, [&](const Box &part) { ownBoxes.push_back(part); });
    });
    return takeBoxes();
  }
  isInOrder = !guide || !followsTasks(loop);
  const Lattice parts =
      cutWithin(loop, isInOrder ? Lattice{box.low, {box.size(0), box.size(1), box.size(2), box.size(3)}}
                                : guide->bricks());
  source = BoxParts{box, parts.numbersIn(box), parts};
  taskCount = parts.numbersIn(box).volume();
  elementCount = points;
  keepShare(ranks);
}

TaskKey TaskPlan::keyOf(int64_t task) const {
  constexpr Index kAfterAllBins{std::numeric_limits<int64_t>::max()};
  const int64_t number = numberOf(task);
  if (const auto *binned = std::get_if<BinPieces>(&source)) {
    const ParticleSet::Piece &piece = binned->listing->pieces[number];
    return set->isLoose(*piece.bin) ? TaskKey{kAfterAllBins, set->firstLoose() + piece.firstInBin}
                                    : TaskKey{piece.bin->low, piece.firstInBin};
  }
  return set ? TaskKey{{}, set->firstLoose() + part(number).low[0]} : TaskKey{part(number).low, 0};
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
  return taskOver(lattice.partOf(box, parts.at(task)));
}

abi::Task TaskPlan::Boxes::operator[](int64_t task) const { return taskOver(boxes[task]); }

abi::Task TaskPlan::Blocks::operator[](int64_t task) const {
  abi::Task part = taskOver(grid->cellsOf(blocks[task]), blocks[task].data);
  part.nextData = blocks[std::min(task + 1, std::ssize(blocks) - 1)].data;
  return part;
}

} // namespace mote::runtime
