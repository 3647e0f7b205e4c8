// Copies state out in element order. Taking a copy never changes later results.
#pragma once

#include "runtime/program/Program.h"
#include "runtime/program/World.h"

namespace mote::runtime {

/// `forEachElement(copy)` must call `copy` for each element in order, with a function from column to address.
template <class ForEachElement>
Snapshot copyFields(const abi::Record &record, int64_t count, ForEachElement forEachElement) {
  Snapshot snapshot{count, {}, {}};
  for (const abi::Field &field : record.fields) {
    if (field.hidden)
      continue;
    int size = abi::sizeOf(field.type);
    int64_t entries = abi::entryCount(field);
    std::vector<std::byte> bytes(count * entries * size);
    std::byte *next = bytes.data();
    forEachElement([&](auto addressOf) {
      for (int entry = 0; entry < entries; ++entry, next += size)
        storeBits(next, size, loadBits(addressOf(field.firstColumn + entry), size));
    });
    snapshot.fields.push_back({field, std::move(bytes)});
  }
  return snapshot;
}

Snapshot snapshotOfSet(ParticleSet &set);
Snapshot snapshotOfGrid(Grid &grid);
Snapshot snapshotOfGlobals(const abi::Record &record, const std::byte *globals);

} // namespace mote::runtime
