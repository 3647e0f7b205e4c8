#include "runtime/ranks/Cargo.h"

#include "runtime/grids/DenseGrid.h"
#include "runtime/grids/SparseGrid.h"

#include <numeric>

namespace mote::runtime {

static std::vector<int> allColumnsOf(const Grid &grid) {
  std::vector<int> columns(grid.description().record.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

Cargo::Cargo(Grid &grid, Team &team) : Cargo(grid, allColumnsOf(grid), team) {}

Cargo::Cargo(Grid &grid, std::span<const int> columns, Team &team) : grid(grid), team(team) {
  for (const abi::Field &field : grid.description().record.fields) {
    const int64_t entries = entryCount(field), size = abi::sizeOf(field.type);
    for (int column = field.firstColumn; column < field.firstColumn + entries; ++column)
      if (std::ranges::count(columns, column) > 0) {
        cellBytes += strands
                         .emplace_back(field.holdsRecords ? Strand{field.firstColumn, entries * size}
                                                          : Strand{column, size})
                         .cellBytes;
        if (field.holdsRecords)
          break;
      }
  }
}

template <class Visit>
void Cargo::forEachRun(const Box &box, Visit visit) const {
  const Grid::Cell first = grid.find(box.low);
  int64_t offset = 0;
  for (const Strand strand : strands) {
    std::byte *const cells =
        grid.address({first.storage, 0}, strand.column) + first.position * strand.cellBytes;
    const int64_t bytes = box.size(grid.rank() - 1) * strand.cellBytes;
    forEachRow(grid.rank(), box, grid.strides(), {}, [&](int64_t row, int64_t) {
      visit(cells + row * strand.cellBytes, std::exchange(offset, offset + bytes), bytes);
    });
  }
}

bool Cargo::isPresent(const Box &box) const {
  if (DenseGrid *dense = grid.asDense())
    return !dense->knowsTouched() || dense->touchedBlocks().overlaps(box);
  return grid.asSparse()->isActive(box.low);
}

void Cargo::copyOut(const Box &box, std::byte *bytes) const {
  forEachRun(box, [&](const std::byte *cells, int64_t offset, int64_t size) {
    std::memcpy(bytes + offset, cells, size);
  });
}

void Cargo::applyChanges(const Box &box, const std::byte *before, const std::byte *now) const {
  grid.asSparse() ? void(grid.asSparse()->activate(box.low)) : grid.touch(box);
  forEachRun(box, [&](std::byte *cells, int64_t offset, int64_t size) {
    for (int64_t at = 0; at < size; at += sizeof(uint32_t))
      if (const auto word = load<uint32_t>(now + offset + at); word != load<uint32_t>(before + offset + at))
        store(cells + at, word);
  });
}

std::vector<int64_t> Cargo::layOut(std::span<const Box> boxes, std::span<const uint8_t> present) const {
  std::vector<int64_t> starts{0};
  for (size_t number = 0; number < boxes.size(); ++number)
    starts.push_back(starts.back() + (present[number] ? int64_t(bytesOf(boxes[number])) : 0));
  return starts;
}

void Cargo::forEachBox(std::span<const int64_t> starts, FunctionRef<void(int64_t)> visit) const {
  team.forEach(
      std::ssize(starts) - 1, team.isWorthSharing(double(starts.back()) / 4),
      [&](int, int64_t number) { visit(number); }, starts);
}

void Cargo::pack(std::span<const Box> boxes, Message &message) const {
  std::vector<uint8_t> present(boxes.size());
  std::ranges::transform(boxes, present.begin(), [&](const Box &box) { return isPresent(box); });
  message.putAll(present);
  const std::vector<int64_t> starts = layOut(boxes, present);
  std::byte *const bytes = message.extend(starts.back());
  forEachBox(starts, [&](int64_t number) {
    present[number] ? copyOut(boxes[number], bytes + starts[number]) : void();
  });
}

void Cargo::unpack(std::span<const Box> boxes, Message &message) const {
  const std::span<const uint8_t> present = message.takeAll<uint8_t>();
  const std::vector<int64_t> starts = layOut(boxes, present);
  const std::byte *const bytes = message.takeBytes(starts.back());
  SparseGrid *sparse = grid.asSparse();
  for (size_t number = 0; sparse && number < boxes.size(); ++number)
    present[number] ? void(sparse->activate(boxes[number].low)) : sparse->release(boxes[number].low);
  forEachBox(starts, [&](int64_t number) {
    if (present[number] || !sparse)
      forEachRun(boxes[number], [&](std::byte *cells, int64_t offset, int64_t size) {
        present[number] ? std::memcpy(cells, bytes + starts[number] + offset, size)
                        : std::memset(cells, 0, size);
      });
  });
}

void Cargo::unpackGently(std::span<const Box> boxes, Message &message) const {
  const std::span<const uint8_t> present = message.takeAll<uint8_t>();
  const std::vector<int64_t> starts = layOut(boxes, present);
  const std::byte *const bytes = message.takeBytes(starts.back());
  for (size_t number = 0; number < boxes.size(); ++number) {
    if (present[number] && grid.asSparse())
      grid.asSparse()->activate(boxes[number].low);
    forEachRun(boxes[number], [&](std::byte *cells, int64_t offset, int64_t size) {
      for (int64_t at = 0; at < size; at += sizeof(uint32_t))
        if (const uint32_t word = present[number] ? load<uint32_t>(bytes + starts[number] + offset + at) : 0;
            word != load<uint32_t>(cells + at))
          store(cells + at, word);
    });
  }
}

} // namespace mote::runtime
