#include "tests/random/interpreter/Dual.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>
#include <numbers>

namespace mote::oracle {
namespace {

using enum Operator;

Dual of(Operator op, const Dual &a) { return apply(op, Type::F64, a); }
Dual of(Operator op, const Dual &a, const Dual &b) { return apply(op, Type::F64, {a, b}); }
Dual operator-(const Dual &a) { return of(Negate, a); }
Dual operator+(const Dual &a, const Dual &b) { return of(Add, a, b); }
Dual operator-(const Dual &a, const Dual &b) { return of(Subtract, a, b); }
Dual operator*(const Dual &a, const Dual &b) { return of(Multiply, a, b); }
Dual operator/(const Dual &a, const Dual &b) { return of(Divide, a, b); }

/// The derivative by `a`, or else by `b`. An operator with one operand has it as both.
Dual partial(Operator op, bool byFirst, const Dual &a, const Dual &b) {
  const Dual one = real(1);
  switch (op) {
  case Convert:
  case Add:
    return one;
  case Negate:
    return -one;
  case Subtract:
    return byFirst ? one : -one;
  case Multiply:
    return byFirst ? b : a;
  case Divide:
    return byFirst ? one / b : -a / (b * b);
  case Remainder:
    return byFirst ? one : real(-std::trunc(a.number / b.number));
  case Min:
    return real((a.number <= b.number) == byFirst);
  case Max:
    return real((a.number >= b.number) == byFirst);
  case Abs:
    return a.number < 0 ? -one : one;
  case Power:
    return byFirst ? b * of(Power, a, b - one) : of(Power, a, b) * of(Log, a);
  case Atan2:
    return (byFirst ? b : -a) / (a * a + b * b);
  case Sqrt:
    return real(0.5) / of(Sqrt, a);
  case Cbrt:
    return of(Cbrt, a) / (real(3) * a);
  case Exp:
    return of(Exp, a);
  case Log:
    return one / a;
  case Log2:
    return one / (a * real(std::numbers::ln2));
  case Log10:
    return one / (a * real(std::numbers::ln10));
  case Sin:
    return of(Cos, a);
  case Cos:
    return -of(Sin, a);
  case Tan:
    return of(Power, of(Cos, a), real(-2));
  case Asin:
    return one / of(Sqrt, (one - a) * (one + a));
  case Acos:
    return -partial(Asin, true, a, b);
  case Atan:
    return one / (one + a * a);
  case Sinh:
    return of(Cosh, a);
  case Cosh:
    return of(Sinh, a);
  case Tanh:
    return one - of(Tanh, a) * of(Tanh, a);
  case Erf:
    return real(2 / std::sqrt(std::numbers::pi)) / of(Exp, a * a);
  case Erfc:
    return -partial(Erf, true, a, b);
  default:
    throw std::logic_error("an operator has no derivative");
  }
}

} // namespace

Dual Dual::below(size_t level) const {
  Dual lower = *this;
  lower.slopes.resize(std::min(level, slopes.size()));
  return lower;
}

Dual Dual::slope(size_t level) const { return level < slopes.size() ? slopes[level] : real(0); }

void Dual::setSlope(size_t level, const Dual &slope) {
  slopes.resize(std::max(level + 1, slopes.size()), real(0));
  slopes[level] = slope.below(level).as(Type::F64);
}

Dual Dual::as(Type other) const {
  Dual converted = compute(Convert, other, *this);
  converted.slopes = slopes;
  return converted;
}

bool Dual::isZero() const {
  return number == 0 && llvm::all_of(slopes, [](const Dual &slope) { return slope.isZero(); });
}

Dual apply(Operator op, Type result, llvm::ArrayRef<Dual> operands) {
  const Dual &a = operands.front(), &b = operands.back();
  if (op == Select)
    return a.integer != 0 ? operands[1] : b;
  if (op == Pick)
    return operands[a.integer >= 0 && a.integer + 1 < std::ssize(operands) ? a.integer + 1 : 1];
  if (op == Detach || op == Follow) {
    Dual value = a.below(0);
    if (op == Follow)
      value.slopes = b.slopes;
    return value;
  }
  Dual value = compute(op, result, llvm::SmallVector<Constant, 3>(operands.begin(), operands.end()));
  const bool isFlat = !isFloat(result) || op == Floor || op == Ceil || op == Round;
  for (size_t level = 0; !isFlat && level < std::max(a.slopes.size(), b.slopes.size()); ++level) {
    const Dual x = a.below(level).as(Type::F64), y = b.below(level).as(Type::F64);
    Dual slope = real(0);
    for (const auto [position, operand] : llvm::enumerate(operands))
      // A zero stays zero, even where the partial derivative is infinite.
      if (!operand.slope(level).isZero())
        slope = slope + partial(op, position == 0, x, y) * operand.slope(level);
    value.setSlope(level, slope);
  }
  return value;
}

} // namespace mote::oracle
