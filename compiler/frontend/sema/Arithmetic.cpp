// The language's operators on scalars. Constants take the same route as run-time values, so they agree.
#include "compiler/frontend/sema/Builder.h"

#include <cmath>

namespace mote::frontend {

using enum Operator;

/// Larger powers would lose more than a few bits to repeated multiplication.
static constexpr int kLargestMultipliedPower = 16;

/// The type in which `op` works on operands of `type`.
Type Builder::operandType(Operator op, Type type) const {
  const bool isBitwise = op == And || op == Or || op == Xor;
  const auto expected = [&](llvm::StringRef what) {
    return problem(Diag::Expected, what, fmt::format("`{}`", nameOf(type)));
  };
  if (isFloat(type) && (isBitwise || op == ShiftLeft || op == ShiftRight))
    throw expected("an integer");
  if (type == Type::Bool && !isBitwise && op != Equal && op != NotEqual)
    throw expected("a number").note(cursor.where, Diag::UseCast, "int");
  return op >= Divide ? std::max(type, Type::AnyFloat) : type;
}

Operand Builder::apply(Operator op, Operand a) {
  if (isInteger(a.type()) && op == Abs)
    return apply(Max, a, apply(Negate, a));
  if (isInteger(a.type()) && (op == Floor || op == Ceil || op == Round))
    return a;
  const Type type = operandType(op, a.type());
  return compute(op, type, widen(a, type));
}

Operand Builder::apply(Operator op, Operand a, Operand b) {
  const Type type = operandType(op, common(a.type(), b.type()));
  a = widen(a, type);
  b = widen(b, type);
  if (op == Power)
    return power(a, b);
  if (op == FloorDivide || op == Modulo)
    return isFloat(type) ? divideFloats(op, a, b) : divideIntegers(op, a, b);
  const Operand result = compute(op, isComparison(op) ? Type::Bool : type, {a, b});
  const auto square =
      op == Multiply && a.temporary == b.temporary ? squares.find(a.temporary) : squares.end();
  return square == squares.end() ? result : apply(Follow, result, square->second);
}

Operand Builder::select(Operand condition, Operand a, Operand b) {
  const Type type = common(a.type(), b.type());
  if (condition.isConstant())
    return widen(condition.constant.integer != 0 ? a : b, type);
  const Type result = type == Type::AnyInt ? sized(type, {a, b}) : type;
  return compute(Select, result, {condition, widen(a, result), widen(b, result)});
}

Operand Builder::pick(Operand position, llvm::ArrayRef<Operand> values) {
  Type type = values.front().type();
  for (const Operand &value : values)
    type = std::max(type, value.type() == Type::AnyInt ? sized(Type::AnyInt, value) : value.type());
  Operands operands{position};
  for (const Operand &value : values)
    operands.push_back(widen(value, type));
  return compute(Pick, type, operands);
}

static Operand multiplyOut(Builder &builder, Operand base, int exponent) {
  if (exponent <= 1)
    return exponent == 1 ? base : convertConstant(integer(1), base.type());
  const Operand root = multiplyOut(builder, base, exponent / 2);
  const Operand square = builder.apply(Multiply, root, root);
  return exponent % 2 == 0 ? square : builder.apply(Multiply, square, base);
}

Operand Builder::power(Operand base, Operand exponent) {
  const Type type = base.type();
  if (isInteger(type)) {
    if (exponent.isConstant() && exponent.constant.integer < 0)
      throw problem(Diag::NegativePower);
    check(apply(GreaterEqual, exponent, integer(0)), "an integer cannot be raised to the negative power {}",
          exponent);
  }
  if (exponent.isConstant()) {
    const double value = convertConstant(exponent.constant, Type::F64).number;
    if (value == 0.5)
      return apply(Sqrt, base);
    if (value == std::trunc(value) && std::abs(value) <= kLargestMultipliedPower) {
      const Operand product = multiplyOut(*this, base, int(std::abs(value)));
      return value < 0 ? apply(Divide, integer(1), product) : product;
    }
  }
  return compute(Power, type, {base, exponent});
}

Operand Builder::divideIntegers(Operator op, Operand a, Operand b) {
  if (a.type() == Type::AnyInt && b.constant.integer == 0)
    throw problem(Diag::DivisionByZero);
  check(apply(NotEqual, b, integer(0)), "integer division by zero");
  return compute(op, a.type(), {a, b});
}

Operand Builder::divideFloats(Operator op, Operand a, Operand b) {
  if (b.isConstant() && b.constant.number == 1) {
    const Operand whole = apply(Floor, a);
    return op == Modulo ? apply(Subtract, a, whole) : whole;
  }
  // The remainder is exact, but has the sign of `a`. Where that differs from the sign of `b`, step once.
  const Operand none = integer(0);
  const Operand remainder = apply(Remainder, a, b);
  const Operand isExact = apply(Equal, remainder, none);
  const Operand signsDiffer = apply(Xor, apply(Less, remainder, none), apply(Less, b, none));
  const Operand steps = apply(And, signsDiffer, logicalNot(isExact));
  if (op == Modulo) {
    const Operand signedZero = select(apply(Less, b, none), floating(-0.0), floating(0.0));
    const Operand stepped = select(steps, apply(Add, remainder, b), remainder);
    const Operand result = select(isExact, signedZero, stepped);
    return program.hasDerivatives ? apply(Follow, result, stepped) : result;
  }
  const Operand truncated = apply(Round, apply(Divide, apply(Subtract, a, remainder), b));
  const Operand floored = select(steps, apply(Subtract, truncated, integer(1)), truncated);
  return select(apply(Equal, b, none), apply(Divide, a, b), floored);
}

} // namespace mote::frontend
