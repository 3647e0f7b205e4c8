// What is known about integer expressions: their range, and their split into an anchor and a small offset.
#pragma once

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace mote {

/// The values that a loop's induction variable takes: first, first + step, ...
struct Trips {
  int64_t first = 0, step = 1, count = 0;
  int64_t at(int64_t trip) const { return first + trip * step; }
};
std::optional<Trips> constantTrips(mlir::scf::ForOp loop);

/// The loop whose induction variable `value` is, if that loop has constant trips.
mlir::scf::ForOp constantLoopOf(mlir::Value value);

struct Term {
  mlir::Value value;
  int64_t factor = 1;
  bool operator==(const Term &) const = default;
};
using Terms = llvm::SmallVector<Term, 1>;

/// An index as `anchor + offset + constant`, where `offset + constant` lies in `low..high`.
/// With `o` from a loop over 0..3, `base + o - 1` has the anchor `base`, the offset `o` and the range -1..1.
struct SplitIndex {
  Terms anchor, offset;
  int64_t constant = 0, low = 0, high = 0;
};

/// Caches its answers, so it must not outlive a change to the values that it was asked about.
class Indices {
public:
  /// Offsets that span more cells than this are taken for anchors.
  static constexpr int64_t kMaxOffsetSpan = 8;

  /// Also knows the ranges of cells' indices and of other loops' variables. They hold only in the lanes that
  /// have an element, and they would make the index of a small grid an offset, so it is not for `split`.
  static mlir::ConstantIntRanges rangeInLoops(mlir::Value value);
  /// Whether that range lies within `first..last`, both included.
  static bool staysWithin(mlir::Value value, int64_t first, int64_t last);

  mlir::ConstantIntRanges rangeOf(mlir::Value value, unsigned depth = 0);
  SplitIndex split(mlir::Value index);

private:
  void addTerms(SplitIndex &index, mlir::Value value, int64_t factor, unsigned depth);
  mlir::ConstantIntRanges rangeOfVariable(mlir::BlockArgument variable, unsigned depth);

  bool knowsLoops = false;
  llvm::DenseMap<mlir::Value, mlir::ConstantIntRanges> ranges;
};

/// Whether the index is that of the cell in hand, along this axis of a loop over this grid.
bool isOwnIndex(mlir::Value index, llvm::StringRef grid, size_t axis);

bool sameTerms(const Terms &left, const Terms &right);

/// Builds the i32 sum of the terms and a constant.
mlir::Value buildSum(mlir::OpBuilder &builder, mlir::Location loc, const Terms &terms, int64_t constant);

} // namespace mote
