#include "runtime/program/Snapshots.h"

#include "runtime/fields/SparseGrid.h"

namespace mote::runtime {
namespace {

Snapshot snapshotOfDense(const Grid &grid) {
  const abi::Grid &info = grid.description();
  const Box &cells = grid.bounds();
  std::byte *storage = grid.find(cells.low).storage;
  return copyFields(info.record, cells.volume(), [&](auto copy) {
    forEachRow(grid.rank(), cells, toIndex(info.strides), {}, [&](int64_t row, int64_t) {
      for (int64_t position = row; position < row + info.shape.back(); ++position)
        copy([&](int column) { return grid.address({storage, position}, column); });
    });
  });
}

Snapshot snapshotOfSparse(SparseGrid &grid) {
  // Sorting rows instead of cells keeps the list short.
  struct BlockRow {
    Index start;
    Grid::Cell first;
  };
  grid.settle();
  const abi::Grid &info = grid.description();
  int64_t side = info.levelSides.back();
  std::vector<BlockRow> rows;
  for (const SparseGrid::Block &block : grid.settledBlocks())
    for (int64_t position = 0; position < grid.cellsPerBlock(); position += side)
      rows.push_back({grid.cellsOf(block).at(position), {block.data, position}});
  std::ranges::sort(rows, {}, &BlockRow::start);

  auto forEachActiveCell = [&](auto visit) {
    int active = info.activeColumn;
    for (auto [index, cell] : rows)
      for (int64_t step = 0; step < side; ++step, ++index[grid.rank() - 1], ++cell.position)
        if (grid.bounds().contains(index) &&
            (active < 0 || loadBits(grid.address(cell, active), grid.columnSize(active))))
          visit(index, cell);
  };
  std::vector<int32_t> indices;
  forEachActiveCell([&](const Index &index, Grid::Cell) {
    indices.insert(indices.end(), index.begin(), index.begin() + grid.rank());
  });
  Snapshot snapshot = copyFields(info.record, std::ssize(indices) / grid.rank(), [&](auto copy) {
    forEachActiveCell([&](const Index &, Grid::Cell cell) {
      copy([&](int column) { return grid.address(cell, column); });
    });
  });
  snapshot.indices = std::move(indices);
  return snapshot;
}

} // namespace

Snapshot snapshotOfSet(ParticleSet &set) {
  std::vector<SlotIndex::Entry> particles = set.listById();
  Snapshot snapshot = copyFields(set.description().record, set.count(), [&](auto copy) {
    for (SlotIndex::Entry particle : particles)
      copy([&](int column) { return set.storage().column(column)[particle.slot]; });
  });
  snapshot.indices.resize(particles.size());
  std::ranges::transform(particles, snapshot.indices.begin(), &SlotIndex::Entry::id);
  return snapshot;
}

Snapshot snapshotOfGrid(Grid &grid) {
  SparseGrid *sparse = grid.asSparse();
  return sparse ? snapshotOfSparse(*sparse) : snapshotOfDense(grid);
}

Snapshot snapshotOfGlobals(const abi::Record &record, const std::byte *globals) {
  return copyFields(record, 1, [&](auto copy) {
    copy([&](int column) { return globals + record.columns[column].offset; });
  });
}

} // namespace mote::runtime
