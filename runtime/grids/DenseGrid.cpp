#include "runtime/grids/DenseGrid.h"

namespace mote::runtime {
namespace {

constexpr int64_t kCellsPerTask = 16384;
/// Marking one cell takes about as long as sweeping this many.
constexpr int64_t kCellsPerMark = 16;

} // namespace

DenseGrid::DenseGrid(const abi::Grid &description, abi::GridView &view, Team &team, Ranks &ranks)
    : Grid(description, view, team, ranks),
      memory(Mapping::sharedOut(ByteCount(info.planeCells) * info.record.recordBytes + 2 * kCacheLineBytes,
                                ranks.size(), purpose)),
      touched(rank(), shape) {
  cellStrides = toIndex(info.strides);
  view = {memory.data() + kCacheLineBytes, nullptr, 0, planeOffsets.data()};
}

template <class Visit>
void DenseGrid::forEachRowIn(const Box &cells, int firstColumn, int columnCount, Visit visit) const {
  int64_t first = find(cells.low).position, length = cells.size(rank() - 1);
  for (int column = firstColumn; column < firstColumn + columnCount; ++column)
    forEachRow(rank(), cells, cellStrides, {},
               [&](int64_t row, int64_t) { visit(column, first + row, length); });
}

template <class Visit>
void DenseGrid::forEachWrittenRow(int firstColumn, int columnCount, Visit visit) {
  if (!knowsTouched() && !partition()) {
    team.forRanges(info.planeCells, kCellsPerTask, columnCount, [&](int64_t begin, int64_t end) {
      for (int column = firstColumn; column < firstColumn + columnCount; ++column)
        visit(column, begin, end - begin);
    });
    return;
  }
  const std::span<const Box> runs = knowsTouched() ? touched.runs() : owned;
  const std::span<const int64_t> cellsBefore = knowsTouched() ? touched.cellsBefore() : ownedBefore;
  team.forEach(
      std::ssize(runs), team.isWorthSharing(double(cellsBefore.back()) * columnCount),
      [&](int, int64_t run) { forEachRowIn(runs[run], firstColumn, columnCount, visit); }, cellsBefore);
}

void DenseGrid::zeroRow(int column, int64_t position, int64_t count) const {
  std::memset(address({view.data, position}, column), 0, count * columnSize(column));
}

void DenseGrid::clear() {
  clearColumns(0, int(info.record.columns.size()));
  forgetWrites();
}

void DenseGrid::clearColumns(int first, int count) {
  forEachWrittenRow(first, count,
                    [&](int column, int64_t position, int64_t length) { zeroRow(column, position, length); });
}

void DenseGrid::copyColumns(int source, int target, int count) {
  forEachWrittenRow(source, count, [&](int column, int64_t position, int64_t length) {
    Cell cell{view.data, position};
    std::memcpy(address(cell, column - source + target), address(cell, column), length * columnSize(column));
  });
}

void DenseGrid::swapColumns(int first, int second, int count) {
  std::swap_ranges(&planeOffsets[first], &planeOffsets[first] + count, &planeOffsets[second]);
}

void DenseGrid::forEachWrittenRun(RunVisitor visit) {
  forEachWrittenRow(0, int(info.record.columns.size()), [&](int column, int64_t position, int64_t length) {
    visit(column, {view.data, position}, length);
  });
}

void DenseGrid::beginClear() {
  std::span<const Box> runs = touched.runs();
  runsToClear.assign(runs.begin(), runs.end());
  forgetWrites();
}

void DenseGrid::finishClear(Slab slab) const {
  for (Box run : runsToClear) {
    for (int axis = 0; axis < Slab::kAxes; ++axis) {
      run.low[axis] = std::max(run.low[axis], slab.low[axis]);
      run.high[axis] = std::min(run.high[axis], slab.high[axis]);
    }
    if (run.size(0) > 0 && run.size(1) > 0)
      forEachRowIn(run, 0, int(info.record.columns.size()),
                   [&](int column, int64_t position, int64_t length) { zeroRow(column, position, length); });
  }
}

void DenseGrid::forgetWrites() {
  touched.reset();
  singleTouches = 0;
  view.writtenAnywhere = 0;
}

void DenseGrid::touchCell(int64_t position) {
  if (++singleTouches * kCellsPerMark > info.planeCells) {
    view.writtenAnywhere = 1;
    return;
  }
  Index index = shape.low;
  for (int axis = 0; axis < rank(); ++axis) {
    index[axis] += position / cellStrides[axis];
    position %= cellStrides[axis];
  }
  touched.mark(Box::around(index));
}

WrittenCells DenseGrid::writtenCells() {
  // Where it stopped keeping track may depend on the threads.
  if (!knowsTouched())
    return {owned, true};
  const std::span<const Box> runs = touched.runs();
  return {{runs.begin(), runs.end()}, false, singleTouches};
}

void DenseGrid::include(const WrittenCells &cells) {
  for (const Box &run : cells.touched)
    touched.mark(run);
  view.writtenAnywhere |= cells.writtenAnywhere;
  singleTouches = std::max(singleTouches, cells.singleTouches);
}

void DenseGrid::setPartition(Partition::Pointer partition) {
  Grid::setPartition(std::move(partition));
  memory.discard();
  owned.clear();
  ownedBefore.assign(1, 0);
  bricks().cut(shape, [&](const Box &brick) {
    if (owns(brick.low))
      ownedBefore.push_back(ownedBefore.back() + owned.emplace_back(brick).volume());
  });
}

GridUsage DenseGrid::usage() {
  return {knowsTouched() ? touched.blockCount() : blocksOfDense(info), int64_t(memory.size())};
}

} // namespace mote::runtime
