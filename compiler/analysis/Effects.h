// Which columns an op reads and writes, and in which way.
#pragma once

#include "compiler/dialect/Schema.h"

#include "llvm/ADT/SetVector.h"

namespace mote {

using Columns = llvm::SetVector<ColumnAttr>;

struct Effects {
  Columns ownReads, ownWrites;
  /// Reads that see the value from before the loop: directly, through a tile, or as a neighbour's.
  Columns otherReads, tileReads, neighbourReads;
  /// Scatters appear when the loop ends, but on a GPU those that bypass tiles may appear at any time before.
  Columns tileAdds, queuedScatters;
  /// Cleared, or replaced by a copy or a file, in every element.
  Columns wiped;
  /// The sets and grids whose elements it adds or removes, and those of which it asks which exist.
  llvm::SmallVector<mlir::FlatSymbolRefAttr, 0> resized, counted;
  bool prints = false, mayFail = false, searches = false;

  bool reads(ColumnAttr column) const { return ownReads.contains(column) || readsOthers(column); }
  bool readsOthers(ColumnAttr column) const {
    return otherReads.contains(column) || tileReads.contains(column) || neighbourReads.contains(column);
  }
  /// Whether a read, other than a neighbour's, could see a change that it must not.
  bool changesUnder(ColumnAttr column, bool isOwn, bool onGpu) const {
    return (onGpu && queuedScatters.contains(column)) || (!isOwn && ownWrites.contains(column));
  }
  Columns writes() const;
  Columns accesses() const;
};

/// The effects of any op, with all that it holds or calls. Serial code's loads and stores count as those of
/// other elements.
Effects effectsOf(mlir::Operation *op, const Schema &schema);

/// Whether an access goes through the enclosing parallel loop's own particle or cell.
bool isThroughElement(FieldAccess access, const Schema &schema);

/// The `near` in a parallel loop whose neighbour an access reaches, or null.
NearOp searchThatFinds(FieldAccess access, const Schema &schema);

} // namespace mote
