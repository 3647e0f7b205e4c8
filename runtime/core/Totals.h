// The reductions of a parallel loop.
#pragma once

#include "runtime/abi/Abi.h"
#include "runtime/abi/Description.h"

namespace mote::runtime {

/// The result so far of one abi::Total. Lanes are folded into their task's and tasks into the loop's, both in
/// order, so the threads have no say in the rounding.
class Partial {
public:
  Partial() = default;
  /// Starts as the identity.
  explicit Partial(abi::Total total);

  /// `rows` are the two of Worker::partials that belong to this total.
  void fillLanes(abi::Row *rows) const;
  void addLanes(const abi::Row *rows);
  void add(const Partial &other) { add(other.bits, other.error); }
  /// Takes what one lane of those rows holds.
  void add(uint64_t otherBits, double otherError);

  uint64_t result() const;

private:
  abi::Total total;
  abi::Scalar heldType{};
  bool compensates = false;
  uint64_t bits = 0;
  double error = 0; ///< What must be added to a float sum to make up for rounding.
};

} // namespace mote::runtime
