// The sets and grids that are recorded, and how their snapshots are read.
#pragma once

#include "runtime/fields/Snapshot.h"

namespace mote::io {

/// A set or grid of a description, which must outlive it.
struct Source {
  std::string name;
  int index = 0; ///< Among the description's sets, or its grids.
  const abi::Record *record = nullptr;
  const abi::Grid *grid = nullptr; ///< Null for a set.
  bool written = false, drawn = false;
};

inline Source sourceOfSet(const abi::Description &description, int set) {
  return {.name = description.sets[set].name, .index = set, .record = &description.sets[set].record};
}

inline Source sourceOfGrid(const abi::Description &description, int index) {
  const abi::Grid &grid = description.grids[index];
  return {.name = grid.name, .index = index, .record = &grid.record, .grid = &grid};
}

using abi::entryCount;

/// Whether this is a set's position: a field `x` of 1 to 3 numbers.
bool isPosition(const abi::Field &field);

/// Null if there is none.
const runtime::FieldData *findField(const runtime::Snapshot &snapshot, std::string_view name);

/// One entry of a field, counting through all its elements.
double entryAt(const runtime::FieldData &data, int64_t position);

/// The index along one axis of the cell at a position in a grid's snapshot.
int64_t cellIndex(const abi::Grid &grid, const runtime::Snapshot &snapshot, int64_t cell, size_t axis);

} // namespace mote::io
