#include "runtime/grids/SparseGrid.h"

namespace mote::runtime {
namespace {

constexpr int64_t kBlocksPerTask = 16;

struct NodeHeader {
  size_t children;     ///< Of a table: how many are present.
  size_t listPosition; ///< Of a block.
};
static_assert(sizeof(NodeHeader) <= NodePool::kHeaderBytes);

NodeHeader &headerOf(std::byte *node) { return *reinterpret_cast<NodeHeader *>(node - kCacheLineBytes); }
std::byte **entriesOf(std::byte *table) { return reinterpret_cast<std::byte **>(table); }
std::byte *follow(std::byte *&entry) { return std::atomic_ref(entry).load(std::memory_order_acquire); }

} // namespace

SparseGrid::SparseGrid(const abi::Grid &description, abi::GridView &view, Team &team, Ranks &ranks)
    : Grid(description, view, team, ranks), rootOrigin(toIndex(info.rootOrigin)) {
  blockSide = info.levelSides.back();
  cellStrides = cellsOf({}).strides();
  for (int64_t side : info.levelSides)
    rootSpan *= side;

  ByteCount blockBytes = ByteCount(info.planeCells) * info.record.recordBytes;
  for (int64_t span = rootSpan; int64_t side : info.levelSides) {
    span /= side;
    ByteCount children = 1;
    for (int axis = 0; axis < rank(); ++axis)
      children *= side;
    ByteCount nodeBytes =
        levels.size() + 1 == info.levelSides.size() ? blockBytes : children * sizeof(void *);
    levels.push_back(
        {side, span, int64_t(children), {nodeBytes, purpose}, {nodeBytes + 2 * kCacheLineBytes, purpose}});
  }
  for (size_t depth = 0; depth + 1 < levels.size(); ++depth)
    fillWithAbsent(levels[depth].empty(), depth);
  junk.grow(blockBytes + 2 * kCacheLineBytes, purpose);

  if (info.rootShape.empty()) {
    hash.emplace(levels.front().empty());
  } else {
    ByteCount entries = 1;
    for (int axis = rank() - 1; axis >= 0; --axis) {
      rootStrides[axis] = int64_t(entries);
      entries *= info.rootShape[axis];
    }
    rootTable.grow(entries * sizeof(void *), purpose);
    std::fill_n(entriesOf(rootTable.data()), size_t(entries), levels.front().empty());
  }
  view = {rootTable.data(), levels.back().empty(), 0};
}

Index SparseGrid::rootPosition(const Index &index) const {
  Index position;
  for (int axis = 0; axis < abi::kMaxRank; ++axis)
    position[axis] = floorDiv(index[axis] - rootOrigin[axis], rootSpan);
  return position;
}

std::byte *SparseGrid::rootChild(const Index &index) const {
  Index position = rootPosition(index);
  return hash ? hash->find(position)
              : follow(entriesOf(rootTable.data())[offsetOf(position, {}, rootStrides)]);
}

std::byte *&SparseGrid::rootEntry(const Index &index) {
  Index position = rootPosition(index);
  return hash ? hash->entry(position) : entriesOf(rootTable.data())[offsetOf(position, {}, rootStrides)];
}

int64_t SparseGrid::positionIn(const Level &level, const Index &index) const {
  int64_t position = 0;
  for (int axis = 0; axis < rank(); ++axis)
    position = position * level.side + floorMod(floorDiv(index[axis], level.childSpan), level.side);
  return position;
}

std::byte *&SparseGrid::entryIn(std::byte *table, size_t depth, const Index &index) const {
  return entriesOf(table)[positionIn(levels[depth], index)];
}

void SparseGrid::fillWithAbsent(std::byte *table, size_t depth) const {
  std::fill_n(entriesOf(table), levels[depth].childCount, levels[depth + 1].empty());
}

Grid::Cell SparseGrid::find(const Index &index) const {
  std::byte *node = rootChild(index);
  for (size_t depth = 0; depth + 1 < levels.size(); ++depth)
    node = follow(entryIn(node, depth, index));
  return {node, positionIn(levels.back(), index)};
}

std::byte *SparseGrid::createNode(size_t depth, const Index &index) {
  std::byte *node = levels[depth].pool.allocate();
  if (depth + 1 < levels.size()) {
    fillWithAbsent(node, depth);
    return node;
  }
  Block block{index, node};
  for (int64_t &coordinate : block.low)
    coordinate = roundDown(coordinate, blockSide);
  headerOf(node).listPosition = blocks.size();
  blocks.push_back(block);
  changed = true;
  return node;
}

Grid::Cell SparseGrid::activate(const Index &index) {
  Cell cell = find(index);
  if (cell.storage != view.zeroBlock)
    return cell;

  std::lock_guard lock(mutex);
  std::byte *node = nullptr;
  for (size_t depth = 0; depth < levels.size(); ++depth) {
    std::byte *&entry = node ? entryIn(node, depth - 1, index) : rootEntry(index);
    if (entry == levels[depth].empty()) {
      std::atomic_ref(entry).store(createNode(depth, index), std::memory_order_release);
      if (node)
        ++headerOf(node).children;
    }
    node = entry;
  }
  return {node, cell.position};
}

void SparseGrid::releaseBranch(std::byte *&entry, size_t depth, const Index &index) {
  if (depth + 1 < levels.size()) {
    std::byte *&child = entryIn(entry, depth, index);
    releaseBranch(child, depth + 1, index);
    if (child != levels[depth + 1].empty() || --headerOf(entry).children)
      return;
  }
  levels[depth].pool.release(std::exchange(entry, levels[depth].empty()));
}

void SparseGrid::touch(const Box &cells) {
  if (isActive(cells.low))
    return;
  activate(cells.low);
  if (info.activeColumn >= 0) {
    const std::lock_guard lock(mutex);
    onlyTouched.push_back(cells.low);
  }
}

void SparseGrid::releaseUnwritten() {
  for (const Index &index : onlyTouched)
    releaseIfInactive(index);
  onlyTouched.clear();
}

void SparseGrid::remove(const Index &index) {
  const Cell cell = find(index);
  if (cell.storage == view.zeroBlock)
    return;
  zeroCell(cell);
  releaseIfInactive(index);
}

void SparseGrid::releaseIfInactive(const Index &index) {
  const Cell cell = find(index);
  const int active = info.activeColumn;
  if (active < 0 || cell.storage == view.zeroBlock ||
      std::memcmp(address({cell.storage, 0}, active), view.zeroBlock, planeBytes(active)) != 0)
    return;
  release(index);
}

void SparseGrid::release(const Index &index) {
  const Cell cell = find(index);
  if (cell.storage == view.zeroBlock)
    return;
  size_t position = headerOf(cell.storage).listPosition;
  blocks[position] = blocks.back();
  headerOf(blocks[position].data).listPosition = position;
  blocks.pop_back();
  changed = true;
  releaseBranch(rootEntry(index), 0, index);
}

void SparseGrid::clear() {
  if (hash)
    hash->clear();
  else
    for (const Block &block : blocks)
      rootEntry(block.low) = levels.front().empty();
  blocks.clear();
  changed = true;
  for (Level &level : levels)
    level.pool.releaseAll(team);
  trim();
}

void SparseGrid::forEachBlock(int columnCount, FunctionRef<void(Cell)> visit) {
  team.forRanges(std::ssize(blocks), kBlocksPerTask, info.planeCells * columnCount,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t block = begin; block < end; ++block)
                     visit({blocks[block].data, 0});
                 });
}

void SparseGrid::clearColumns(int first, int count) {
  forEachBlock(count, [&](Cell start) {
    for (int column = first; column < first + count; ++column)
      std::memset(address(start, column), 0, planeBytes(column));
  });
}

void SparseGrid::forEachWrittenRun(RunVisitor visit) {
  const auto columns = int(info.record.columns.size());
  forEachBlock(columns, [&](Cell block) {
    for (int column = 0; column < columns; ++column)
      visit(column, block, info.planeCells);
  });
}

void SparseGrid::copyColumns(int source, int target, int count) {
  forEachBlock(count, [&](Cell start) {
    for (int column = 0; column < count; ++column)
      std::memcpy(address(start, target + column), address(start, source + column),
                  planeBytes(source + column));
  });
}

void SparseGrid::settle() {
  if (!std::exchange(changed, false))
    return;
  settled = blocks.size();
  sortedIsCurrent.store(false, std::memory_order_relaxed);
  if (hash)
    hash->freeOutgrownTables();
}

bool SparseGrid::isSettled(const Index &index) const {
  if (!shape.contains(index))
    return false;
  std::byte *block = find(index).storage;
  return block != view.zeroBlock && headerOf(block).listPosition < settled;
}

std::span<const SparseGrid::Block> SparseGrid::settledBlocks() {
  if (sortedIsCurrent.load(std::memory_order_acquire))
    return sorted;
  std::lock_guard lock(mutex);
  if (!sortedIsCurrent) {
    sorted.assign(blocks.begin(), blocks.begin() + settledCount());
    std::ranges::sort(sorted, {}, &Block::low);
    sortedIsCurrent = true;
  }
  return sorted;
}

WrittenCells SparseGrid::writtenCells() {
  settle();
  WrittenCells cells;
  for (const Block &block : settledBlocks())
    cells.touched.push_back(cellsOf(block));
  return cells;
}

void SparseGrid::include(const WrittenCells &cells) {
  for (const Box &block : cells.touched)
    activate(block.low);
}

void SparseGrid::trim() {
  for (Level &level : levels)
    level.pool.trim();
}

GridUsage SparseGrid::usage() {
  auto total = int64_t(rootTable.size());
  for (const Level &level : levels)
    total += level.pool.bytes();
  return {std::ssize(blocks), total};
}

} // namespace mote::runtime
