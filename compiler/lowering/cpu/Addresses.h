// From an element's id or indices to the memory of one of its columns.
#pragma once

#include "compiler/lowering/cpu/Function.h"

namespace mote::lowering {

struct Address {
  /// One pointer, or one per lane.
  Value pointer;
  /// Where there is such an element; null means everywhere.
  Value valid;
  /// The lanes lie one after another from a single pointer.
  bool contiguous = false;
  /// The task may read and write all lanes, idle ones too.
  bool exclusive = false;
  /// Where this holds at run time, the lanes are contiguous and exclusive, from `runStart`.
  Value isRun, runStart;
};

/// Reads zero where the address is not valid.
Value loadFrom(Function &f, const Address &address, Type type, Value mask);
void storeTo(Function &f, const Address &address, Value value, Value mask);

/// The batch's own particles.
Address ownParticle(Function &f, const ColumnPlace &place);
/// A chunk's first entry of a column.
Value chunkAddress(Function &f, const ColumnPlace &place, Value chunk);
/// Has the runtime ready the set's id look-up before the loop in hand, if there is one.
void needSlots(Function &f, Owner set);
/// Each id's slot, or -1.
Value findSlots(Function &f, Owner set, Value ids, Value mask);
Address particleAddress(Function &f, const ColumnPlace &place, Value slots);

/// Indices with the grid's boundary applied.
struct Cell {
  Values indices;
  Value valid;
};
Cell applyBoundary(Function &f, const abi::Grid &grid, ValueRange indices);
/// Whether there are cells at the indices as they stand.
Value isInside(Function &f, const abi::Grid &grid, ValueRange indices);
/// A dense cell's i64 position in a column.
Value densePosition(Function &f, const abi::Grid &grid, ValueRange indices);
/// A sparse cell's block, or the block of zeros; anything where the cell is not valid.
Value findBlock(Function &f, Owner owner, const Cell &cell, Value mask);
/// The address of a cell in a dense grid, or in a sparse one's block or the block of zeros.
Address cellAddress(Function &f, const ColumnPlace &place, const Cell &cell, Value mask);
/// The address of a cell in a sparse grid, whose block it activates.
Address activatedAddress(Function &f, const ColumnPlace &place, const Cell &cell, Value mask);
/// The address of cells that follow each other along a row of a dense grid.
Address rowAddress(Function &f, const ColumnPlace &place, const Cell &cell);

} // namespace mote::lowering
