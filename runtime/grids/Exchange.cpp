// The members of grids that copy cells in and out for the core.
#include "runtime/core/Nans.h"
#include "runtime/grids/DenseGrid.h"
#include "runtime/grids/SparseGrid.h"

namespace mote::runtime {

std::future<Snapshot> DenseGrid::read(const Fields &fields) {
  const Box &cells = bounds();
  Snapshot snapshot = blankSnapshot(fields, cells.volume());
  const Box bricksInIt = bricks().numbersIn(cells);
  team.forRanges(bricksInIt.volume(), 1, cells.volume() / bricksInIt.volume(), [&](int64_t number, int64_t) {
    const Box brick = bricks().partOf(cells, bricksInIt.at(number));
    const int64_t first = find(brick.low).position, start = offsetOf(brick.low, cells.low, cells.strides());
    for (auto &[field, bytes] : snapshot.fields)
      forEachRow(rank(), brick, cellStrides, cells.strides(), [&](int64_t stored, int64_t listed) {
        readRow(field, first + stored, brick.size(rank() - 1),
                bytes.data() + (start + listed) * entryCount(field) * abi::sizeOf(field.type));
      });
  });
  return arrived(std::move(snapshot));
}

void DenseGrid::readRow(const abi::Field &field, int64_t position, int64_t length, std::byte *values) const {
  const int64_t entries = entryCount(field);
  const int size = abi::sizeOf(field.type);
  for (int entry = 0; entry < entries; ++entry) {
    const std::byte *cells = address({view.data, position}, field.firstColumn + entry);
    for (int64_t cell = 0; cell < length; ++cell)
      storeBits(values + (cell * entries + entry) * size, size, loadBits(cells + cell * size, size));
  }
}

std::future<Snapshot> SparseGrid::read(const Fields &fields) {
  // Sorting rows instead of cells keeps the list short.
  struct BlockRow {
    Index start;
    Cell first;
  };
  settle();
  int64_t side = info.levelSides.back();
  std::vector<BlockRow> rows;
  for (const Block &block : settledBlocks())
    for (int64_t position = 0; position < cellsPerBlock() && owns(block.low); position += side)
      rows.push_back({cellsOf(block).at(position), {block.data, position}});
  std::ranges::sort(rows, {}, &BlockRow::start);

  const Box nameable = nameableCells(info);
  auto forEachActiveCell = [&](auto visit) {
    int active = info.activeColumn;
    for (auto [index, cell] : rows)
      for (int64_t step = 0; step < side; ++step, ++index[rank() - 1], ++cell.position)
        if (nameable.contains(index) && (active < 0 || loadBits(address(cell, active), columnSize(active))))
          visit(index, cell);
  };
  std::vector<int64_t> indices;
  forEachActiveCell([&](const Index &index, Cell) {
    indices.insert(indices.end(), index.begin(), index.begin() + rank());
  });
  Snapshot snapshot = copyFields(fields, std::ssize(indices) / rank(), [&](auto copy) {
    forEachActiveCell(
        [&](const Index &, Cell cell) { copy([&](int column) { return address(cell, column); }); });
  });
  snapshot.indices = std::move(indices);
  return arrived(std::move(snapshot));
}

void Grid::writeCell(const Index &index, bool isListed, std::span<const int> columns,
                     FunctionRef<uint64_t(int)> bitsOf) {
  const bool activates = isListed || std::ranges::any_of(columns, bitsOf);
  if (activates)
    touch(Box::around(index));
  const Cell cell = find(index);
  if (activates && info.activeColumn >= 0)
    store(address(cell, info.activeColumn), 1.0F);
  // Untouched pages stay unwritten, and so does the block of zeros.
  for (const int column : columns)
    if (const uint64_t bits = bitsOf(column); bits != loadBits(address(cell, column), columnSize(column)))
      storeBits(address(cell, column), columnSize(column), bits);
}

[[gnu::flatten]] void Grid::write(const Incoming &values) {
  for (int64_t element = 0; element < values.count(); ++element)
    if (const Index index = values.cell(element); owns(index))
      writeCell(index, values.listsCells(), values.columns(),
                [&](int column) { return values.bits(element, column); });
}

bool Grid::mayHoldNan(std::span<const int> columns) {
  std::vector<uint8_t> isScanned(info.record.columns.size());
  for (const int column : columns)
    isScanned[column] = 1;
  std::atomic<bool> found = false;
  forEachWrittenRun([&](int column, Cell first, int64_t count) {
    if (const int size = columnSize(column);
        isScanned[column] && hasNan(address(first, column), count, size, size))
      found.store(true, std::memory_order_relaxed);
  });
  return found;
}

} // namespace mote::runtime
