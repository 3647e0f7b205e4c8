// The block-local storage analysis: which cells a particle touches, relative to an anchor of its own.
//
// In `g[base + o]` with `base = ifloor(p.x / dx - 0.5)` and `o` in 0..3, the anchor is `base` and the halo is
// 0..2. A second anchor `ifloor(p.x / dx - 1)` has the same `form`, and a bias half a cell lower, so it lies
// at most one cell below the first and can use the same bins.
#pragma once

#include "compiler/analysis/Indices.h"
#include "compiler/dialect/Schema.h"

#include "llvm/ADT/SetVector.h"

namespace mote {

struct AnchorAxis {
  Terms terms;
  /// If the anchor is `ifloor(position * scale + bias)`, however written, the float `position`.
  mlir::Value position;
  double scale = 1, bias = 0;
  /// The halo: the least and greatest offset.
  int64_t low = 0, high = 0;
  /// A factor that is known only at run time, such as a `var dx`, or null. It multiplies or divides `scale`.
  mlir::Value unit{};
  bool dividesByUnit = false;
};

struct AnchoredAccess {
  FieldAccess op;
  llvm::SmallVector<SplitIndex, 3> index;
};

/// The accesses around one anchor.
struct Footprint {
  llvm::SmallVector<AnchorAxis, 3> axes;
  llvm::SmallVector<AnchoredAccess, 4> accesses;
  llvm::SetVector<ColumnAttr> reads, adds;
  /// Equal for anchors that are the same function of a particle's fields, biases aside.
  llvm::hash_code form = 0;
  /// The values from outside the loop that it is computed from. `form` takes them all for equal, since loops
  /// in different kernels have their own.
  llvm::SmallVector<mlir::Value, 2> captures;
};

struct Refusal {
  FieldAccess op;
  std::string reason;
};

struct LoopFootprint {
  /// All have one form. The first is the one to bin by.
  llvm::SmallVector<Footprint, 1> footprints;
  /// The particle's columns that anchors are computed from.
  llvm::SetVector<ColumnAttr> keyColumns;
  /// The grid accesses that stay outside block-local storage.
  llvm::SmallVector<Refusal> refusals;
  /// For the values that the loop stores to its particle, their column. An anchor computed from such a
  /// value, as after a move, is taken to be near the one computed from the column.
  llvm::DenseMap<mlir::Value, ColumnAttr> storedTo;
};

LoopFootprint analyseFootprint(ForParticlesOp loop, const Schema &schema);

/// Such as "halo [0..2, 0..2], reads g.v, adds to g.m".
std::string describe(const Footprint &footprint);

} // namespace mote
