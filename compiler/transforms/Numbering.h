// Gives each iteration of a loop a number from 0 up to 2^62, in element order, and its element back from
// that.
#pragma once

#include "compiler/dialect/Schema.h"

#include "mlir/IR/Builders.h"

namespace mote {

class Numbering {
public:
  /// Builds what it needs in front of the loop.
  Numbering(ParallelLoop loop, const Schema &schema);

  /// An `i64`, built in the loop or in a copy of it. `purpose` names what needs it, for a cell that has none.
  mlir::Value numberOf(mlir::ImplicitLocOpBuilder &builder, mlir::ValueRange element,
                       llvm::StringRef purpose) const;
  llvm::SmallVector<mlir::Value> elementOf(mlir::ImplicitLocOpBuilder &builder, mlir::Value number) const;

private:
  /// The first index and the size.
  llvm::SmallVector<std::pair<mlir::Value, mlir::Value>> axes;
  bool isCube = false;
};

} // namespace mote
