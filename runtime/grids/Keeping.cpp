// The members of grids that set columns aside and bring them back. Only cells that may be nonzero are copied.
#include "runtime/grids/Grid.h"

#include <algorithm>
#include <numeric>

namespace mote::runtime {

static constexpr int64_t kCellsPerTask = 16384;

std::vector<int> Grid::withFlag(std::span<const int> columns) const {
  std::vector<int> all(columns.begin(), columns.end());
  if (info.activeColumn >= 0)
    all.push_back(info.activeColumn);
  return all;
}

size_t Grid::bytesOf(const WrittenCells &cells, std::span<const int> columns) const {
  size_t count = cells.writtenAnywhere && !owners ? info.planeCells : 0, cellBytes = 0;
  for (const Box &box : cells.touched)
    count += box.volume();
  for (const int column : columns)
    cellBytes += columnSize(column);
  return count * cellBytes;
}

void Grid::transfer(const WrittenCells &cells, std::span<const int> columns, std::byte *bytes, bool toBytes) {
  const auto copy = [&](std::byte *&kept, Cell first, int column, int64_t count) {
    std::byte *entries = address(first, column);
    std::memcpy(toBytes ? kept : entries, toBytes ? entries : kept, count * columnSize(column));
    kept += count * columnSize(column);
  };
  int64_t cellBytes = 0;
  for (const int column : columns)
    cellBytes += columnSize(column);
  if (cells.writtenAnywhere && !owners)
    return team.forRanges(info.planeCells, kCellsPerTask, std::ssize(columns),
                          [&](int64_t begin, int64_t end) {
                            std::byte *kept = bytes + begin * cellBytes;
                            for (const int column : columns)
                              copy(kept, {view.data, begin}, column, end - begin);
                          });
  std::vector<int64_t> before{0};
  for (const Box &box : cells.touched)
    before.push_back(before.back() + box.volume());
  const auto copyBox = [&](int, int64_t number) {
    const Box &box = cells.touched[number];
    const Cell first = find(box.low);
    std::byte *kept = bytes + before[number] * cellBytes;
    for (const int column : columns)
      if (blockSide)
        copy(kept, first, column, box.volume());
      else
        forEachRow(rank(), box, cellStrides, {}, [&](int64_t row, int64_t) {
          copy(kept, {first.storage, first.position + row}, column, box.size(rank() - 1));
        });
  };
  team.forEach(std::ssize(cells.touched), team.isWorthSharing(double(before.back()) * double(columns.size())),
               copyBox, before);
}

KeptSize Grid::sizeToKeep(std::span<const int> columns) {
  const WrittenCells cells = writtenCells();
  return {bytesOf(cells, withFlag(columns)), sizeof cells + cells.touched.size() * sizeof(Box)};
}

Note Grid::keep(std::span<const int> columns, std::byte *bytes) {
  const auto cells = std::make_shared<WrittenCells>(writtenCells());
  transfer(*cells, withFlag(columns), bytes, /*toBytes=*/true);
  return cells;
}

void Grid::bringBack(std::span<const int> columns, const Note &note, const std::byte *bytes, Return what) {
  const auto &cells = *static_cast<const WrittenCells *>(note.get());
  const std::vector<int> restored = withFlag(columns);
  const WrittenCells present = writtenCells();
  const bool coversAll =
      cells.writtenAnywhere || (!present.writtenAnywhere && present.touched == cells.touched);
  if (what == Return::Everything && !cells.writtenAnywhere &&
      (!coversAll || present.singleTouches != cells.singleTouches)) {
    std::vector<int> others(info.record.columns.size());
    std::iota(others.begin(), others.end(), 0);
    std::erase_if(others, [&](int column) { return std::ranges::count(restored, column) > 0; });
    std::vector<std::byte> held(bytesOf(cells, others));
    transfer(cells, others, held.data(), /*toBytes=*/true);
    clear();
    include(cells);
    transfer(cells, others, held.data(), /*toBytes=*/false);
  } else {
    for (const int column : coversAll ? std::span<const int>() : restored)
      clearColumns(column, 1);
    include(cells);
  }
  transfer(cells, restored, const_cast<std::byte *>(bytes), /*toBytes=*/false);
}

} // namespace mote::runtime
