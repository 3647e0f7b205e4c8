#include "runtime/ranks/Replica.h"

#include "runtime/base/Simd.h"

namespace mote::runtime {

static constexpr size_t kVectorBytes = sizeof(Lanes<uint32_t>);

// It goes through all chunks, since a field of records may lie in those that no particle has.
void Replica::remember(const ParticleSet &set, std::vector<int> columns, int64_t capacity) {
  storage = &set.storage();
  stored = std::move(columns);
  chunks = int32_t(capacity / abi::kChunkLanes);
  before.clear();
  for (int32_t chunk = 0; chunk < chunks; ++chunk)
    for (const int column : stored)
      storage->readLanes(column, chunk,
                         before.extend(size_t{abi::kChunkLanes} * storage->column(column).size));
}

void Replica::putChanges(Message &message) const {
  const std::byte *old = before.data();
  abi::Row now;
  for (int32_t chunk = 0; chunk < chunks; ++chunk)
    for (const int column : stored) {
      const size_t bytes = size_t{abi::kChunkLanes} * storage->column(column).size;
      storage->readLanes(column, chunk, now.bytes.data());
      Change change{chunk, column, 0};
      for (size_t at = 0; at < bytes; at += kVectorBytes, old += kVectorBytes)
        change.words |= uint64_t{maskOf(load<Lanes<uint32_t>>(&now.bytes[at]) != load<Lanes<uint32_t>>(old))}
                        << at / 4;
      if (change.words) {
        message.put(change);
        std::memcpy(message.extend(bytes), now.bytes.data(), bytes);
      }
    }
  message.put(Change{});
}

void Replica::takeChanges(Message &message) const {
  abi::Row lanes;
  for (Change change; (change = message.take<Change>()).words;) {
    const size_t bytes = size_t{abi::kChunkLanes} * storage->column(change.column).size;
    const std::byte *now = message.takeBytes(bytes);
    if (std::cmp_less(std::popcount(change.words), bytes / 4)) {
      storage->readLanes(change.column, change.chunk, lanes.bytes.data());
      forEachBit(change.words, [&](size_t word) { std::memcpy(&lanes.bytes[4 * word], now + 4 * word, 4); });
      now = lanes.bytes.data();
    }
    storage->writeLanes(change.column, change.chunk, now);
  }
}

} // namespace mote::runtime
