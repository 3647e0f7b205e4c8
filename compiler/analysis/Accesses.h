// The table of what a parallel loop reads and changes, and how far from each element. Unlike a footprint,
// which is a guess that spare patches make safe, it holds for every run. runtime/abi/Accesses.h gives the
// terms.
#pragma once

#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Indices.h"
#include "runtime/abi/Accesses.h"

namespace mote {

/// An abi::Access, with symbols in place of numbers.
struct LoopAccess {
  /// Null for the globals.
  mlir::FlatSymbolRefAttr owner;
  abi::Mode mode;
  abi::Reach::Kind reach;
  llvm::SmallVector<int64_t, 4> low, high;
  Columns columns, anchorColumns;
  NearOp search;
  /// With a search: whether its queries could be worked out before the loop, as an anchor can.
  bool isForeseen = false;
  /// As in abi::Search.
  bool isAroundOwnPosition = false;
  bool inTiles = false;
  /// Per axis, with offsets or an anchor.
  llvm::SmallVector<Terms, 3> anchor;
  /// If there are any, only lanes in one of these masks make it. They are as steady as the anchor.
  llvm::SetVector<mlir::Value> guards;
  /// The first op to make it.
  mlir::Operation *op = nullptr;
};

/// Takes a loop at any stage before lowering.
llvm::SmallVector<LoopAccess, 0> accessesOf(ParallelLoop loop, const Schema &schema);

} // namespace mote
