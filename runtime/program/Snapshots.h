// Copies state out in element order. Taking a copy never changes later results.
#pragma once

#include "runtime/program/Engine.h"
#include "runtime/program/World.h"

namespace mote::runtime {

/// The named fields, or with no names all that are not hidden. Throws std::invalid_argument at an unknown
/// name.
Fields chooseFields(const abi::Record &record, std::span<const std::string> names);

/// Has room for the fields' values, and no indices.
Snapshot blankSnapshot(const Fields &fields, int64_t count);

/// `addressOf` takes a column.
template <class AddressOf>
void copyElement(FieldData &data, int64_t entries, int64_t element, AddressOf addressOf) {
  const int size = abi::sizeOf(data.field.type);
  std::byte *next = data.bytes.data() + element * entries * size;
  for (int entry = 0; entry < entries; ++entry, next += size)
    storeBits(next, size, loadBits(addressOf(data.field.firstColumn + entry), size));
}

/// `forEachElement(copy)` must call `copy` for each element in order, with a function from column to address.
template <class ForEachElement>
Snapshot copyFields(const Fields &fields, int64_t count, ForEachElement forEachElement) {
  Snapshot snapshot = blankSnapshot(fields, count);
  for (FieldData &data : snapshot.fields) {
    const int64_t entries = entryCount(data.field);
    int64_t element = 0;
    forEachElement([&](auto addressOf) { copyElement(data, entries, element++, addressOf); });
  }
  return snapshot;
}

Snapshot snapshotOfSet(ParticleSet &set, const Fields &fields, Team &team);
Snapshot snapshotOfGrid(Grid &grid, const Fields &fields);
Snapshot snapshotOfGlobals(const abi::Record &record, const Fields &fields, const std::byte *globals);

} // namespace mote::runtime
