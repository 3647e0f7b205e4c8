// Decides what the way out puts on the tape: only what the way back reads, and only when it is about to be
// overwritten.
#pragma once

#include "compiler/transforms/derivatives/Segments.h"

namespace mote::derivatives {

/// On the terminators of a block of serial code and of the block that undoes it, the number of the pair.
inline constexpr llvm::StringLiteral kPairAttribute = "mote.pair";

/// A statement that may read or write much of the state. All its ops are placeholders that list nothing yet.
struct Site {
  PushOp push;
  /// On the way back, the code from `begin` to `pop` sees the state after the statement, and that from there
  /// to `end` the state before it.
  PopOp begin, pop, end;
  Columns writes;
  /// Those whose elements or shape it may change.
  llvm::SetVector<mlir::Attribute> owners;
};

struct Sites {
  llvm::MapVector<Operation *, Site> statements;
  /// For each store of serial code, the one that puts the old value back.
  llvm::MapVector<Operation *, StoreOp> stores;
};

/// Whether the way back has a column to itself.
bool belongsToWayBack(ColumnAttr column);

/// Fills in the placeholders, and drops those that are not needed.
void chooseWhatToKeep(ArrayRef<Segment> segments, Sites &sites, Context &context);

/// Hands the values that `wayBack` takes from the segments over through the tape.
void tapeValues(Operation *wayOut, Operation *wayBack, Context &context);

} // namespace mote::derivatives
