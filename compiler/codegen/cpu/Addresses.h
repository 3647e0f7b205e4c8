// From an element's id or indices to the memory of one of its columns.
#pragma once

#include "compiler/codegen/cpu/CpuFunction.h"

namespace mote::codegen {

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
Value loadFrom(CpuFunction &f, const Address &address, Type type, Value mask);
void storeTo(CpuFunction &f, const Address &address, Value value, Value mask);

/// The batch's own particles.
Address ownParticle(CpuFunction &f, const ColumnPlace &place);
/// A chunk's first entry of a column.
Value chunkAddress(CpuFunction &f, const ColumnPlace &place, Value chunk);
Address particleAddress(CpuFunction &f, const ColumnPlace &place, Value slots);

/// How many bits the byte offsets within a dense grid's column need. A gather is faster with 32.
unsigned offsetBits(const abi::Grid &grid, int64_t entryBytes = sizeof(double));
/// A sparse cell's block, or the block of zeros; anything where the cell is not valid.
Value findBlock(CpuFunction &f, abi::OwnerId owner, const Cell &cell, Value mask);
/// The address of a cell in a dense grid, or in a sparse one's block or the block of zeros.
Address cellAddress(CpuFunction &f, const ColumnPlace &place, const Cell &cell, Value mask);
/// The address of a cell in a sparse grid, whose block it activates.
Address activatedAddress(CpuFunction &f, const ColumnPlace &place, const Cell &cell, Value mask);
/// The constant by which an index differs from that of the loop's own cell or point, if there is one.
std::optional<int64_t> offsetFromElement(CpuFunction &f, size_t axis, Value index);
void prefetch(CpuFunction &f, Value address);
/// The address of cells that follow each other along a row of a dense grid.
Address rowAddress(CpuFunction &f, const ColumnPlace &place, const Cell &cell);

} // namespace mote::codegen
