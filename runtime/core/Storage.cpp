#include "runtime/core/Storage.h"

#include <fmt/format.h>

namespace mote::runtime {

void Storage::removeAll(std::span<const Index> elements) {
  for (const Index &element : elements)
    remove(element);
}

StoredSet::StoredSet(const abi::Set &description, abi::SetView &view)
    : info(description), view(view), nextId(info.count), written(info.record.columns.size()),
      writeStamps(written.size()) {
  view.written = written.data();
}

Id StoredSet::takeIds(int64_t count) {
  const abi::Scalar type = info.record.idType();
  if (nextId > abi::idLimitOf(type) - count)
    throw RunError(fmt::format("set `{}` has run out of ids: all {} have been used{}", info.name,
                               abi::idLimitOf(type),
                               type == abi::Scalar::I32 ? "; the option `ids = i64` gives it more" : ""),
                   info.trace);
  return std::exchange(nextId, nextId + count);
}

uint64_t StoredSet::lastWrite(std::span<const int> columns) {
  uint64_t last = 0;
  for (int column : columns) {
    if (std::exchange(written[column], 0))
      writeStamps[column] = ++clock;
    last = std::max(last, writeStamps[column]);
  }
  return last;
}

int64_t blocksOfDense(const abi::Grid &grid) {
  int64_t count = 1;
  for (const int64_t cells : grid.shape)
    count *= ceilDiv(cells, abi::binSide(int(grid.shape.size())));
  return count;
}

std::future<Snapshot> arrived(Snapshot snapshot) {
  std::promise<Snapshot> promise;
  promise.set_value(std::move(snapshot));
  return promise.get_future();
}

} // namespace mote::runtime
