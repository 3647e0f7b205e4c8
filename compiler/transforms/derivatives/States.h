// Room on an iteration's stack for earlier states of an inner loop.
#pragma once

#include "compiler/transforms/derivatives/Recomputation.h"

namespace mote::derivatives {

/// Numbered copies of some variables, and of the memory that the code in hand reads.
class States {
public:
  /// Large arrays get fewer slots, but always a power of two.
  States(Code &code, Recomputation &again, ArrayRef<Local> variables, int64_t mostSlots);

  int64_t slots() const { return shelf.slots; }
  Value read(size_t variable, Value slot) const;
  void save(Value slot) const;
  void restore(Value slot) const;

private:
  Code &code;
  Recomputation &again;
  SmallVector<Local> variables;
  Recomputation::Shelf shelf;
  unsigned firstArray;
};

/// Reaches each of a falling sequence of positions from a stack of earlier ones, each about halfway to the
/// goal.
class Bisection {
public:
  /// The present state is that of position 0.
  Bisection(Code &code, Recomputation &again, ArrayRef<Local> variables, int64_t mostSlots);

  /// Each position must be one less than the last.
  void goTo(Value wanted, function_ref<void(Value from, Value to)> advance) const;

private:
  Code &code;
  Local position, top;
  States stack;
};

} // namespace mote::derivatives
