// How a value in a parallel loop differs between the lanes of a SIMD batch.
//
// Over cells [4, 16] to [4, 31], `i` is uniform, `j` and `j + 1` are consecutive, and `2 * j` varies. A value
// that leaves a branch or loop varies if the lanes may have taken different paths through it.
#pragma once

#include "compiler/dialect/Schema.h"

namespace mote {

enum class Spread : uint8_t { Uniform, Consecutive, Varying };

class Uniformity {
public:
  Uniformity(ParallelLoop loop, const Schema &schema);

  Spread of(mlir::Value value) const { return spreads.lookup(value); }
  bool varies(mlir::Value value) const { return of(value) != Spread::Uniform; }
  /// Whether the lanes may take different paths through an `scf` op.
  bool diverges(mlir::Operation *op) const;

private:
  void raise(mlir::Value value, Spread spread);
  void flow(mlir::ValueRange from, mlir::ValueRange to, bool divergent);
  void visit(mlir::Operation *op);
  void visitControlFlow(mlir::Operation *op);

  llvm::DenseMap<mlir::Value, Spread> spreads;
  llvm::SmallVector<mlir::Operation *> pending;
};

} // namespace mote
