// The members of a split grid that turn bricks into slices in row-major order, and back.
#include "runtime/base/Slices.h"
#include "runtime/grids/DenseGrid.h"
#include "runtime/ranks/SplitGrid.h"

namespace mote::runtime {

std::future<Snapshot> SplitGrid::read(const Fields &fields) {
  return arrived(local.asDense() ? readDense(fields)
                                 : mergeIntoSlices(ranks, local.read(fields).get(), local.rank()));
}

Snapshot SplitGrid::readDense(const Fields &fields) {
  const Box &bounds = local.bounds();
  const int last = local.rank() - 1;
  // No brick's row lies in two slices.
  const Slices slices =
      Slices::even(bounds.volume(), ranks.size(), last == 0 ? local.bricks().sides[0] : bounds.size(last));
  Snapshot slice = blankSnapshot(fields, slices.size(ranks.rank()));
  slice.before = slices.begin(ranks.rank());
  slice.after = slices.length() - slices.end(ranks.rank());

  const std::vector<Box> boxes = ownWrittenCells();
  for (auto &[field, bytes] : slice.fields) {
    const int64_t cellBytes = entryCount(field) * abi::sizeOf(field.type);
    Mail mail;
    for (const Box &box : boxes) {
      const int64_t first = local.find(box.low).position;
      const int64_t start = offsetOf(box.low, bounds.low, bounds.strides()), length = box.size(last);
      forEachRow(local.rank(), box, local.strides(), bounds.strides(), [&](int64_t stored, int64_t listed) {
        Message &message = mail[slices.holderOf(start + listed)];
        message.put(std::array{start + listed, length});
        local.asDense()->readRow(field, first + stored, length, message.extend(length * cellBytes));
      });
    }
    for (auto &[from, message] : ranks.exchange(std::move(mail)))
      while (message.hasMore()) {
        const auto [position, length] = message.take<std::array<int64_t, 2>>();
        std::copy_n(message.takeBytes(length * cellBytes), length * cellBytes,
                    bytes.begin() + (position - slice.before) * cellBytes);
      }
  }
  return slice;
}

void SplitGrid::adoptSlices(const Incoming &slice, int64_t) {
  constexpr int64_t kCellsPerRound = 1 << 18;
  const std::span<const int> columns = slice.columns();
  const bool isListed = ranks.any(slice.listsCells());
  std::vector<uint64_t> row(local.description().record.columns.size());
  for (int64_t first = 0, most = ranks.most(slice.count()); first < most; first += kCellsPerRound) {
    Mail mail;
    for (int64_t element = first; element < std::min(first + kCellsPerRound, slice.count()); ++element) {
      if (!isListed && std::ranges::none_of(columns, [&](int column) { return slice.bits(element, column); }))
        continue;
      const Index index = slice.cell(element);
      Message &message = mail[local.ownerOf(index)];
      message.put(index);
      for (const int column : columns)
        message.put(slice.bits(element, column));
    }
    for (auto &[from, message] : ranks.exchange(std::move(mail)))
      while (message.hasMore()) {
        const auto index = message.take<Index>();
        for (const int column : columns)
          row[column] = message.take<uint64_t>();
        local.writeCell(index, isListed, columns, [&](int column) { return row[column]; });
      }
  }
  noteAnyChange();
}

} // namespace mote::runtime
