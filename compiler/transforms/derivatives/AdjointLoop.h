// The way back through a parallel loop: another over the same elements, which recomputes each iteration.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"

namespace mote::derivatives {

/// On such a loop, until its scatters have been turned into gathers.
inline constexpr llvm::StringLiteral kAdjointAttribute = "mote.adjoint";

/// Has each particle that the loop emits with a derivative note which `emit` it came from. It leaves
/// variables.
void labelEmitted(ParallelLoop loop, const Activity &activity, Context &context);

/// Has the loop store what its searches sum, which is cheaper to keep than to compute again. `searches`
/// counts them.
void keepSearchResults(ParallelLoop loop, unsigned &searches, Context &context);

class AdjointLoop {
public:
  /// Builds what must see the state after the loop.
  AdjointLoop(Code &code, ParallelLoop loop, const Activity &activity);

  /// Builds the loop, which must see the state before. Takes the totals' adjoints, and gives those of the
  /// values from outside.
  llvm::MapVector<Value, Value> build(ValueRange ofTotals);

private:
  Code &code;
  ParallelLoop loop;
  const Activity &activity;
  /// How many particles it has emitted into each set.
  llvm::MapVector<FlatSymbolRefAttr, Value> emitted;
};

} // namespace mote::derivatives
