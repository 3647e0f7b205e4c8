#include "runtime/program/Nans.h"

#include "runtime/io/Source.h"
#include "runtime/program/Snapshots.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mote::runtime {
namespace {

bool isVisibleFloat(const abi::Field &field) {
  return !field.hidden && (field.type == abi::Scalar::F32 || field.type == abi::Scalar::F64);
}

/// It does not stop at the first, so that it can be vectorized.
template <class T>
bool hasNan(const std::byte *first, int64_t count, int64_t strideBytes) {
  int found = 0;
  for (int64_t index = 0; index < count; ++index)
    found |= std::isnan(load<T>(first + index * strideBytes));
  return found;
}

[[gnu::always_inline]] inline bool hasNan(const std::byte *first, int64_t count, int size,
                                          int64_t strideBytes) {
  if (size == sizeof(float))
    return strideBytes == size ? hasNan<float>(first, count, sizeof(float))
                               : hasNan<float>(first, count, strideBytes);
  return strideBytes == size ? hasNan<double>(first, count, sizeof(double))
                             : hasNan<double>(first, count, strideBytes);
}

/// As in `[2, 0]`, and nothing for a scalar.
std::string spellEntry(const abi::Field &field, int64_t entry) {
  std::vector<int64_t> indices(field.shape.size());
  for (size_t axis = indices.size(); axis-- > 0; entry /= field.shape[axis])
    indices[axis] = entry % field.shape[axis];
  return indices.empty() ? "" : fmt::format("[{}]", fmt::join(indices, ", "));
}

std::string spellElement(const io::Source &source, const Snapshot &snapshot, int64_t element) {
  if (!source.grid)
    return fmt::format("particle {}", snapshot.indices[element]);
  std::vector<int64_t> cell(source.grid->origin.size());
  for (size_t axis = 0; axis < cell.size(); ++axis)
    cell[axis] = io::cellIndex(*source.grid, snapshot, element, axis);
  return fmt::format("cell [{}]", fmt::join(cell, ", "));
}

/// `take` copies one field at a time, which bounds the memory. The globals' source has no name.
std::optional<Nan> nameNan(const io::Source &source, const abi::Trace &declaration,
                           FunctionRef<Snapshot(const Fields &)> take) {
  for (const abi::Field &field : source.record->fields) {
    if (!isVisibleFloat(field))
      continue;
    const Snapshot snapshot = take({field});
    const int64_t entries = entryCount(field);
    for (int64_t position = 0; position < snapshot.count * entries; ++position) {
      if (!std::isnan(io::entryAt(snapshot.fields.front(), position)))
        continue;
      const std::string entry = field.name + spellEntry(field, position % entries);
      return Nan{source.name.empty() ? fmt::format("the global `{}` is NaN", entry)
                                     : fmt::format("`{}.{}` is NaN in {}", source.name, entry,
                                                   spellElement(source, snapshot, position / entries)),
                 declaration};
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<Nan> findNan(Engine &engine) {
  const abi::Description &description = engine.description;
  std::optional<Nan> nan;
  for (int set = 0; !nan && set < std::ssize(description.sets); ++set)
    if (engine.setMayHoldNan(set))
      nan = nameNan(io::sourceOfSet(description, set), description.sets[set].trace,
                    [&](const Fields &fields) { return engine.requestSet(set, fields).get(); });
  for (int grid = 0; !nan && grid < std::ssize(description.grids); ++grid)
    if (engine.gridMayHoldNan(grid))
      nan = nameNan(io::sourceOfGrid(description, grid), description.grids[grid].trace,
                    [&](const Fields &fields) { return engine.requestGrid(grid, fields).get(); });
  return nan ? nan : nameNan({.record = &description.globals}, {}, [&](const Fields &fields) {
    return snapshotOfGlobals(description.globals, fields, engine.globals());
  });
}

std::vector<int> floatColumns(const abi::Record &record) {
  std::vector<int> columns;
  for (const abi::Field &field : record.fields)
    for (int entry = 0; isVisibleFloat(field) && entry < entryCount(field); ++entry)
      columns.push_back(field.firstColumn + entry);
  return columns;
}

bool mayHoldNan(ParticleSet &set, Team &team) {
  const std::vector<int> columns = floatColumns(set.description().record);
  const ParticleSet::Listing &listing = set.listing();
  std::atomic<bool> found = false;
  const bool shared = team.isWorthSharing(double(set.count()) * double(columns.size()));
  team.forEach(std::ssize(listing.pieces), shared, [&](int, int64_t number) {
    const ParticleSet::Piece &piece = listing.pieces[number];
    for (int64_t done = 0; done < piece.count; done += abi::kChunkLanes) {
      const int32_t firstSlot = listing.chunks[piece.firstChunk + done / abi::kChunkLanes] * abi::kChunkLanes;
      const int64_t count = std::min<int64_t>(abi::kChunkLanes, piece.count - done);
      for (const int column : columns)
        if (const ColumnView &view = set.storage().column(column);
            hasNan(view[firstSlot], count, view.size, view.laneBytes))
          found.store(true, std::memory_order_relaxed);
    }
  });
  return found;
}

bool mayHoldNan(Grid &grid) {
  std::vector<uint8_t> isScanned(grid.description().record.columns.size());
  for (const int column : floatColumns(grid.description().record))
    isScanned[column] = 1;
  std::atomic<bool> found = false;
  grid.forEachWrittenRun([&](int column, Grid::Cell first, int64_t count) {
    if (const int size = grid.columnSize(column);
        isScanned[column] && hasNan(grid.address(first, column), count, size, size))
      found.store(true, std::memory_order_relaxed);
  });
  return found;
}

} // namespace mote::runtime
