// A set, a grid or the globals in element order, apart from any layout: what files and host programs
// exchange.
#pragma once

#include "runtime/base/Scalars.h"

#include <cstddef>
#include <span>

namespace mote::runtime {

class Ranks;

/// One field: for each element its row-major entries, each of abi::sizeOf(type) bytes. A bool is 0 or 1.
struct FieldData {
  abi::Field field;
  std::vector<std::byte> bytes;
};

/// A set in id order, or a grid in row-major order.
struct Snapshot {
  int64_t wholeCount() const { return before + count + after; }

  int64_t count = 0;
  /// A set's ids, or a sparse grid's active cells with an entry per axis. Empty for a whole dense grid.
  std::vector<int64_t> indices;
  std::vector<FieldData> fields;
  /// If this is one rank's slice of the elements: how many the ranks before it have, and those after it.
  int64_t before = 0, after = 0;
};

using Fields = std::vector<abi::Field>;

/// Null if there is none.
const FieldData *findField(const Snapshot &snapshot, std::string_view name);

/// One entry of a field, counting through all its elements.
double entryAt(const FieldData &data, int64_t position);

/// The index along one axis of the cell at a position in a grid's snapshot.
int64_t cellIndex(const abi::Grid &grid, const Snapshot &snapshot, int64_t cell, size_t axis);

/// Such as "particle 7" or "cell [2, 0]".
std::string nameElement(const abi::OwnerView &owner, const Snapshot &snapshot, int64_t element);

/// The named fields, or with no names all that are not hidden. Throws std::invalid_argument at an unknown
/// name.
Fields chooseFields(const abi::Record &record, std::span<const std::string> names);

/// Has room for the fields' values, and no indices.
Snapshot blankSnapshot(const Fields &fields, int64_t count);

/// Gives every rank the whole, of which each has a slice.
Snapshot joinSlices(Ranks &ranks, Snapshot slice);
/// This rank's even share of what every rank has.
Snapshot sliceOf(const Ranks &ranks, Snapshot whole);
/// Gives each rank a slice of the elements that all have brought, each in order. `width` indices name one.
Snapshot mergeIntoSlices(Ranks &ranks, Snapshot own, int width);

/// `forEachElement(copy)` must call `copy` for each element in order, with a function from column to address.
template <class ForEachElement>
Snapshot copyFields(const Fields &fields, int64_t count, ForEachElement forEachElement) {
  Snapshot snapshot = blankSnapshot(fields, count);
  for (FieldData &data : snapshot.fields) {
    const int size = abi::sizeOf(data.field.type), first = data.field.firstColumn;
    const int64_t entries = entryCount(data.field);
    std::byte *next = data.bytes.data();
    forEachElement([&](auto addressOf) {
      for (int entry = 0; entry < entries; ++entry, next += size)
        storeBits(next, size, loadBits(addressOf(first + entry), size));
    });
  }
  return snapshot;
}

} // namespace mote::runtime
