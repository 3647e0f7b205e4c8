// Dual numbers, with rules of differentiation that share no mistake with the compiler's.
#pragma once

#include "tests/random/interpreter/Arithmetic.h"

namespace mote::oracle {

/// A value and its derivatives. Each `tangent` or `derivative` that is under way has a level, the outermost
/// the lowest. The slope at a level has slopes of its own at the levels below, which is how they nest.
struct Dual : Constant {
  Dual(Constant value = {}) : Constant(value) {}

  /// Without the slopes from this level up.
  Dual below(size_t level) const;
  /// An `f64`, whatever the value's type.
  Dual slope(size_t level) const;
  void setSlope(size_t level, const Dual &slope);
  /// The same number and slopes in another float type.
  Dual as(Type other) const;
  /// Whether it and all its slopes are.
  bool isZero() const;

  std::vector<Dual> slopes;
};

inline Dual real(double number) { return Constant{.type = Type::F64, .number = number}; }

Dual apply(Operator op, Type result, llvm::ArrayRef<Dual> operands);

} // namespace mote::oracle
