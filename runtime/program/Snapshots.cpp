#include "runtime/program/Snapshots.h"

#include "runtime/fields/SparseGrid.h"

namespace mote::runtime {
namespace {

Snapshot snapshotOfDense(const Grid &grid, const Fields &fields) {
  const abi::Grid &info = grid.description();
  const Box &cells = grid.bounds();
  std::byte *storage = grid.find(cells.low).storage;
  return copyFields(fields, cells.volume(), [&](auto copy) {
    forEachRow(grid.rank(), cells, toIndex(info.strides), {}, [&](int64_t row, int64_t) {
      for (int64_t position = row; position < row + info.shape.back(); ++position)
        copy([&](int column) { return grid.address({storage, position}, column); });
    });
  });
}

Snapshot snapshotOfSparse(SparseGrid &grid, const Fields &fields) {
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

  const Box nameable = nameableCells(info);
  auto forEachActiveCell = [&](auto visit) {
    int active = info.activeColumn;
    for (auto [index, cell] : rows)
      for (int64_t step = 0; step < side; ++step, ++index[grid.rank() - 1], ++cell.position)
        if (nameable.contains(index) &&
            (active < 0 || loadBits(grid.address(cell, active), grid.columnSize(active))))
          visit(index, cell);
  };
  std::vector<int32_t> indices;
  forEachActiveCell([&](const Index &index, Grid::Cell) {
    indices.insert(indices.end(), index.begin(), index.begin() + grid.rank());
  });
  Snapshot snapshot = copyFields(fields, std::ssize(indices) / grid.rank(), [&](auto copy) {
    forEachActiveCell([&](const Index &, Grid::Cell cell) {
      copy([&](int column) { return grid.address(cell, column); });
    });
  });
  snapshot.indices = std::move(indices);
  return snapshot;
}

/// Copies a field of a chunk's particles to their places.
template <class T>
void copyChunk(const ChunkPool &storage, int32_t firstSlot, std::span<const int32_t> places,
               FieldData &data) {
  const int64_t entries = entryCount(data.field), elementBytes = entries * sizeof(T);
  std::byte *target = data.bytes.data();
  for (int entry = 0; entry < entries; ++entry, target += sizeof(T)) {
    const ColumnView column = storage.column(data.field.firstColumn + entry);
    for (const std::byte *source = column[firstSlot]; const int32_t place : places)
      store(target + place * elementBytes, load<T>(std::exchange(source, source + column.laneBytes)));
  }
}

} // namespace

Fields chooseFields(const abi::Record &record, std::span<const std::string> names) {
  Fields fields;
  std::ranges::copy_if(record.fields, std::back_inserter(fields), [&](const abi::Field &field) {
    return !field.hidden && (names.empty() || std::ranges::count(names, field.name) > 0);
  });
  for (const std::string &name : names)
    if (std::ranges::count(fields, name, &abi::Field::name) == 0)
      throw std::invalid_argument("there is no field `" + name + "`");
  return fields;
}

Snapshot blankSnapshot(const Fields &fields, int64_t count) {
  Snapshot snapshot{count, {}, {}};
  for (const abi::Field &field : fields)
    snapshot.fields.push_back(
        {field, std::vector<std::byte>(count * entryCount(field) * abi::sizeOf(field.type))});
  return snapshot;
}

Snapshot snapshotOfSet(ParticleSet &set, const Fields &fields, Team &team) {
  Snapshot snapshot = blankSnapshot(fields, set.count());
  const ChunkPool &storage = set.storage();
  const ParticleSet::Listing &listing = set.listing();
  std::vector<int32_t> placeOfSlot((std::ranges::max(listing.chunks) + size_t{1}) * abi::kChunkLanes);
  snapshot.indices.reserve(set.count());
  for (const SlotIndex::Entry particle : set.listById()) {
    placeOfSlot[particle.slot] = int32_t(snapshot.indices.size());
    snapshot.indices.push_back(particle.id);
  }
  // In id order each entry would be a cache miss of its own; in storage order only each field is.
  const bool shared = team.isWorthSharing(double(set.count()) * double(storage.columnCount()));
  team.forEach(std::ssize(listing.pieces), shared, [&](int, int64_t number) {
    const ParticleSet::Piece &piece = listing.pieces[number];
    for (int64_t done = 0; done < piece.count; done += abi::kChunkLanes) {
      const int32_t firstSlot = listing.chunks[piece.firstChunk + done / abi::kChunkLanes] * abi::kChunkLanes;
      const std::span places(&placeOfSlot[firstSlot],
                             std::min<int64_t>(abi::kChunkLanes, piece.count - done));
      for (FieldData &data : snapshot.fields)
        (abi::sizeOf(data.field.type) == 4 ? copyChunk<uint32_t> : copyChunk<uint64_t>)(storage, firstSlot,
                                                                                        places, data);
    }
  });
  return snapshot;
}

Snapshot snapshotOfGrid(Grid &grid, const Fields &fields) {
  SparseGrid *sparse = grid.asSparse();
  return sparse ? snapshotOfSparse(*sparse, fields) : snapshotOfDense(grid, fields);
}

Snapshot snapshotOfGlobals(const abi::Record &record, const Fields &fields, const std::byte *globals) {
  return copyFields(fields, 1, [&](auto copy) {
    copy([&](int column) { return globals + record.columns[column].offset; });
  });
}

} // namespace mote::runtime
