// The reductions of a parallel loop.
#pragma once

#include "runtime/abi/Abi.h"
#include "runtime/abi/Description.h"
#include "runtime/core/ExactSum.h"

namespace mote::runtime {

/// One task's share of an abi::Total, into which its lanes are folded.
class Partial {
public:
  Partial() = default;
  /// Starts as the identity.
  explicit Partial(abi::Total total);

  /// `rows` are the two of Worker::partials that belong to this total.
  void fillLanes(abi::Row *rows) const;
  void takeLanes(const abi::Row *rows);

private:
  friend class LoopTotal;

  /// For all but a float sum.
  void add(uint64_t otherBits);

  abi::Total total;
  abi::Scalar heldType{};
  bool compensates = false;
  uint64_t bits = 0;
  double error = 0; ///< What must be added to a float sum to make up for rounding.
};

/// A whole loop's abi::Total. Float shares are added exactly, so it does not matter how they are grouped.
class LoopTotal {
public:
  explicit LoopTotal(abi::Total total) : others(total) {}

  void add(const Partial &share) { add(share.bits, share.error); }
  /// Takes a share as one lane of Worker::partials holds it.
  void add(uint64_t bits, double error);
  void add(const LoopTotal &other);
  uint64_t result() const;

private:
  ExactSum floatSum;
  Partial others;
};

} // namespace mote::runtime
